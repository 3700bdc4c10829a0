#pragma once

#include <ATen/record_function.h>
#include <nlohmann/json.hpp>

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <unordered_set>

#include "harness/operators/program/call_format.h"

namespace conform {

/// A call that would take more than this is not recorded.
inline constexpr size_t kMostRecordedBytes = size_t{256} << 10U;

struct ObservedCall {
  std::string name;  ///< As "aten::add.Tensor".
  nlohmann::json record;
  bool raised = false;
};

/// Sees, while it lives, the ATen calls of every thread that no other ATen call made. One at a time.
class CallObserver {
 public:
  using Sink = std::function<void(ObservedCall)>;

  /// `sink` gets each call that data can hold when it has ended, from one thread at a time.
  CallObserver(KeepValues keep_values, Sink sink);
  CallObserver(const CallObserver&) = delete;
  CallObserver& operator=(const CallObserver&) = delete;
  ~CallObserver();

 private:
  static std::unique_ptr<at::ObserverContext> on_enter(const at::RecordFunction& function);
  static void on_leave(const at::RecordFunction& function, at::ObserverContext* context);
  std::optional<nlohmann::json> encode(const at::RecordFunction& function) const;

  KeepValues keep_values_;
  Sink sink_;
  std::mutex sink_mutex_;
  at::CallbackHandle callback_ = 0;
};

/// The first call of each signature, which is its record without the data.
class DistinctCalls {
 public:
  void add(ObservedCall call);

  /// Each operator's list of records.
  const std::map<std::string, nlohmann::json>& by_operator() const { return calls_; }

 private:
  std::unordered_set<std::string> signatures_;
  std::map<std::string, nlohmann::json> calls_;
};

/// Whether a tensor or a dtype among a record's arguments has this dtype.
bool has_dtype(const nlohmann::json& record, const std::string& dtype);

}  // namespace conform
