#pragma once

#include <nlohmann/json.hpp>

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "harness/operators/execute/call_observer.h"

namespace conform {

/// Gathers the distinct calls of one sample set, a sample at a time.
class OpInfoRecorder : private CallObserver::Listener {
 public:
  explicit OpInfoRecorder(std::string sample_set) : sample_set_(std::move(sample_set)) {}

  /// Runs the action and notes its outermost ATen calls, also when it raises.
  void observe(const std::function<void()>& action);
  /// Keeps those last noted that have the set's dtype and did not raise; of error inputs, the last if it did.
  /// With `wanted`, only the calls of the operators for which it holds.
  void keep(const std::function<bool(const std::string&)>& wanted);
  /// Derives calls for the overloads that have none, and take a number where a recorded one takes a tensor.
  void add_siblings();

  std::set<std::string> operators() const;
  void write(const std::string& folder, const std::vector<std::string>& sources) const;

 private:
  struct ObservedCall {
    std::string name;
    nlohmann::json record;
    bool raised = false;
  };

  bool takes(const at::RecordFunction& call) override;
  CallObserver::OnEnd begin(const at::RecordFunction& call) override;
  /// Only the first of each signature, which is its record without the data.
  void add(ObservedCall call);

  std::string sample_set_;
  std::mutex latest_mutex_;
  std::vector<ObservedCall> latest_;
  std::unordered_set<std::string> signatures_;
  std::map<std::string, nlohmann::json> calls_;
};

}  // namespace conform
