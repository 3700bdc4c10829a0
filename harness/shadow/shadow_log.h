#pragma once

#include <chrono>
#include <filesystem>
#include <map>

#include "harness/base/posix.h"
#include "harness/protocol/shadow_files.h"

namespace conform {

/// The program's end of the files in shadow_files.h. Whatever it is told is there when the call returns.
class ShadowLog {
 public:
  struct Operator {
    size_t number = 0;
    Result result;
    protocol::ShadowPage::Counts& counts;
  };

  /// Throws HarnessError.
  explicit ShadowLog(std::filesystem::path folder);
  ShadowLog(const ShadowLog&) = delete;
  ShadowLog& operator=(const ShadowLog&) = delete;
  ~ShadowLog();

  /// Whether this process is the one that is checked. The first to ask is.
  bool claim();
  bool is_claimed_by_other() const;

  template <typename Message>
  void send(const Message& message) {
    append(protocol::encode(message));
  }
  /// Forgets the operators so far.
  void begin(RunsOn runs_on);
  /// `route` is that of a new one.
  Operator& operator_named(const std::string& name, Route route);
  void add_time(const std::string& name, std::chrono::nanoseconds time);
  /// Call it when its result has changed.
  void save(const Operator& entry) { send(protocol::ShadowedOperator{entry.number, entry.result}); }
  void save(const ShadowSummary& summary) const;
  void save_script_data(const Operator& entry, size_t finding, std::string_view data) const;

  void publish(const CallSite& site, const std::string& call);
  protocol::ShadowPage& page() { return *page_; }

 private:
  void append(const nlohmann::json& message);

  std::filesystem::path folder_;
  Descriptor log_;
  protocol::ShadowPage* page_ = nullptr;
  std::map<std::string, Operator> operators_;
};

}  // namespace conform
