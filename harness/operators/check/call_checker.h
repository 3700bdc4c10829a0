#pragma once

#include <map>

#include "harness/catalog/operators/parameters.h"
#include "harness/catalog/operators/vendor_tolerance.h"
#include "harness/operators/check/result_check.h"
#include "harness/operators/execute/route.h"
#include "harness/operators/program/target.h"

namespace conform {

struct CallOutcome {
  /// `lost` did not run, since it or its like cost an earlier worker.
  enum class Kind { right, waived, wrong, lost, unsupported, inapplicable };

  Kind kind = Kind::inapplicable;
  Finding finding;
  std::string reason;        ///< Why it is unsupported or does not apply, or waived with no bound.
  bool is_runnable = false;  ///< It does not apply only because it cannot be judged.
  /// The kind under which a refusal is counted, when it says nothing of the operator.
  const char* refused_as = nullptr;
  bool poisons = false;         ///< The device no longer works.
  int64_t result_elements = 0;  ///< On the CPU.
};

/// Runs the invocations of one case on the CPU and on the device, and judges them.
class CallChecker {
 public:
  /// Throws HarnessError for a twin that is unknown.
  CallChecker(const Target& target, const c10::OperatorHandle& op, const Policy& policy,
              const OperatorParameters& parameters, const VendorTolerance* tolerance);

  /// They show whether the operator takes the case's dtype at all.
  void set_samples(std::vector<Call> samples) { samples_ = std::move(samples); }

  /// Whatever comes next is published as part of the call with this number.
  void begin(int64_t number);
  /// Without the device, any call that applies is right.
  CallOutcome check(const Invocation& invocation, bool uses_device = true);
  /// Judges a call that a running program has made on the device. `observe` changes the CPU's observation
  /// into the device's, and `products` are those that the device made in it.
  CallOutcome check_observed(const Invocation& invocation, const std::function<void(Observation&)>& observe,
                             std::set<Product> products);
  /// For a call that is one of many. Its random numbers are not sampled.
  void skip_sampling() { samples_left_ = 0; }
  /// For an operator that is known to be wrong: a large call takes seconds to make again in float64.
  void trust_cpu_in_large_calls() { most_doubted_ = int64_t{1} << 20; }
  /// Makes the further calls on the CPU that a wrong result would lead to.
  void run_references(const Invocation& invocation);
  /// The CPU's results of a call; nothing when it raises.
  std::optional<Observation> on_cpu(const Invocation& invocation);

  /// Runs an invocation on the device alone, and judges nothing. Returns what it raised.
  std::optional<Raised> try_on_device(const Invocation& invocation);

  /// Every operator that the invocation lacks. To get past each, the CPU's kernel stands in for it until the
  /// end.
  std::set<std::string> missing_operators(const Invocation& invocation);

  const Twin* twin() const { return twin_ ? &*twin_ : nullptr; }
  /// Whether the device is only compared with itself.
  bool lacks_oracle() const { return twin_ && !twin_->op; }
  const RouteWatch& watch() const { return watch_; }
  /// The worst so far, of the operator's own forward calls.
  Route route() const { return route_; }
  int64_t checks() const { return checks_; }
  double tolerance_used() const { return tolerance_used_; }
  double bare_seconds() const { return executor_.bare_seconds(); }

 private:
  c10::Device device_of(const Invocation& invocation) const;
  std::optional<std::string> unsupported_dtype(const Invocation& invocation,
                                               const std::optional<Observation>& cpu);
  bool holds(at::ScalarType dtype);
  /// Whether a fallback only met a limit of the CPU's kernel, which the twin does not have.
  bool is_cpu_kernels_error(const Invocation& invocation, const Raised& raised);
  /// Whether an error in words that are not known means only that the operator lacks this dtype.
  bool refuses_dtype(const Invocation& invocation, const Raised& raised);
  bool refuses_every_sample_as(at::ScalarType dtype);
  /// `cpu` picks the worst among repeats, or among the periods of a tiled call.
  Observation on_device(const Invocation& invocation, const Observation* cpu = nullptr);
  /// Why a call that the CPU has made says nothing of a device.
  std::optional<std::string> why_not_comparable(const Invocation& invocation, const Observation& cpu);
  /// Whether the CPU's own results at this length are those of the small call.
  bool cpu_tiles(const Invocation& invocation, const Observation& cpu, int64_t length);
  CallOutcome judge_refusal(const Invocation& invocation);
  CallOutcome judge_exception(const Invocation& invocation, const Raised& raised);
  /// Nothing unless the device takes the call with float32 tensors for its statistics.
  std::optional<CallOutcome> judge_wider_statistics(const Invocation& invocation, const Observation& cpu);
  /// At the precision that is declared, and failing that at the one that is measured.
  CallOutcome judge_results(const Invocation& invocation, const Observation& cpu, const Observation& found,
                            ResultCheck::Terms terms, std::set<Product> products);
  /// Whether its out= form gives other results than its functional one.
  bool cpu_forms_disagree(const Invocation& invocation, const Observation& cpu,
                          const ResultCheck::Terms& terms);
  /// Whether the oracle does, as that of a random operator which is not tagged so.
  bool differs_each_time(const Invocation& invocation, const Observation& cpu,
                         const ResultCheck::Terms& terms);
  /// Whether the CPU's kernel would corrupt the heap, so that some later call dies.
  bool would_harm_cpu(const Call& call) const;
  bool is_cpu_known_wrong(const Invocation& invocation, const Observation& cpu) const;
  /// For a call that the CPU gets wrong, or takes although it is invalid.
  std::optional<std::string> why_cpu_is_no_oracle(const Invocation& invocation, const Observation& cpu) const;
  bool cpu_reads_undefined_memory(const Invocation& invocation, const ResultCheck::Terms& terms);
  bool is_poisoned() const;
  CallOutcome judge(const Invocation& invocation, const Observation& cpu, const Observation& found,
                    bool is_random);
  bool cpu_contradicts_itself(const Invocation& invocation, const Observation& cpu,
                              const ResultCheck::Terms& terms);
  std::optional<Finding> check_current_device();
  std::optional<Finding> check_route() const;

  const Target& target_;
  c10::OperatorHandle op_;
  const Policy& policy_;
  std::optional<Twin> twin_;
  Allowance vendor_;
  bool no_fallback_;
  at::ScalarType dtype_;

  Executor executor_;
  ResultCheck::Rerun rerun_;
  RouteWatch watch_;
  std::vector<Call> samples_;
  std::map<at::ScalarType, bool> refuses_every_sample_;
  std::map<at::ScalarType, bool> other_dtypes_;  ///< Whether it holds each that has no capability.
  std::string cpu_error_;
  int64_t number_ = 0;
  Route route_ = Route::none;
  int64_t checks_ = 0;
  double tolerance_used_ = 0;
  int samples_left_ = 3;
  int64_t most_doubted_ = INT64_MAX;
};

}  // namespace conform
