#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/results/cause_finder.h"
#include "harness/results/failure_groups.h"
#include "harness/results/repro_names.h"
#include "harness/supervisor/worker_pool.h"

namespace conform {

/// What a run remembers across its operator cases, so that a badly broken backend costs little.
class OperatorLimits {
 public:
  /// Asks which overloads need a kernel, unless that is known. Throws as WorkerPool does.
  void learn_kernels(WorkerPool& pool);

  /// The result of a case that must not run because its operator has hung, or because a kernel that every
  /// call needs is missing.
  std::optional<Result> blocked_by_known_fault(const PlannedCase& planned) const;
  void apply_to(CaseRequest& request) const;
  /// Gives a failure its group and the name of its script.
  void note(Result& result);
  void name_scripts(Result& result) { repro_names_.assign(result); }
  /// Whether the failure is to have a second run. Each yes counts against the limits.
  bool allows_rerun(const Result& failure);

  const std::optional<KnownOverloads>& kernels() const { return kernels_; }

 private:
  std::optional<KnownOverloads> kernels_;
  int questions_left_ = 2;
  std::map<std::string, std::string> hung_in_;  ///< By operator: its case that timed out.
  std::string missing_kernel_in_;               ///< The case that found so.
  size_t failures_ = 0;                         ///< Those that were shrunk.
  size_t failures_from_copies_ = 0;
  CauseFinder copy_causes_;
  std::map<Outcome, size_t> reruns_;
  std::map<std::string, size_t> reruns_by_group_;
  FailureGroups groups_;
  ReproNames repro_names_;
};

}  // namespace conform
