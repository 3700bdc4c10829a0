#pragma once

#include "harness/operators/check/result_check.h"
#include "harness/operators/execute/route.h"
#include "harness/probe/probe.h"

namespace conform {

struct CallOutcome {
  enum class Kind { right, waived, wrong, unsupported, inapplicable };

  Kind kind = Kind::inapplicable;
  Finding finding;
  std::string reason;           ///< Why it is unsupported or does not apply.
  int64_t result_elements = 0;  ///< On the CPU.
};

/// Runs the trials of one case on the CPU and on the device, and judges them.
class CallChecker {
 public:
  /// Throws HarnessError for a twin that is unknown.
  CallChecker(Probe& probe, const c10::OperatorHandle& op, const Policy& policy);

  /// Whatever comes next is published as part of the call with this number.
  void begin(int64_t number);
  /// Without `on_device`, only the CPU runs, and a trial that applies is right.
  CallOutcome check(const Trial& trial, bool on_device = true);
  /// The CPU's results of a call; nothing when it raises.
  std::optional<Observation> on_cpu(const Trial& trial);

  /// Runs a trial on the device alone, and judges nothing. Returns what it raised.
  std::optional<Raised> try_on_device(const Trial& trial);

  const std::optional<c10::OperatorHandle>& twin() const { return twin_; }
  const RouteWatch& watch() const { return watch_; }
  /// The worst so far, of the operator's own forward calls.
  Route route() const { return route_; }
  int64_t checks() const { return checks_; }
  int64_t calls() const { return calls_; }
  double bare_seconds() const { return executor_.bare_seconds(); }

 private:
  c10::Device device_of(const Trial& trial) const;
  std::optional<std::string> dtype_not_held(const Trial& trial, const std::optional<Observation>& cpu) const;
  Observation on_device(const Trial& trial);
  CallOutcome judge_refusal(const Trial& trial);
  CallOutcome judge_exception(const Raised& raised) const;
  CallOutcome judge(const Trial& trial, const Observation& cpu, const Observation& found, bool is_random);
  bool cpu_contradicts_itself(const Trial& trial, const Observation& cpu, const ResultCheck::Terms& terms);
  std::optional<Finding> check_surroundings(const Trial& trial);

  Probe& probe_;
  c10::OperatorHandle op_;
  const Policy& policy_;
  std::optional<c10::OperatorHandle> twin_;
  std::set<at::ScalarType> held_dtypes_;
  Allowance vendor_;
  bool no_fallback_;
  bool has_storage_;
  c10::Device device_;

  Executor executor_;
  ResultCheck::Rerun rerun_;
  RouteWatch watch_;
  std::string cpu_error_;
  int64_t number_ = 0;
  Route route_ = Route::none;
  int64_t checks_ = 0;
  int64_t calls_ = 0;
  int samples_left_ = 3;
};

/// The call with each tensor contiguous, in a storage of its own.
Call packed(const Call& call);

}  // namespace conform
