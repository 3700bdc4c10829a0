#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/model/failure_groups.h"
#include "harness/model/repro_names.h"
#include "harness/supervisor/case_runner.h"

namespace conform {

/// What a run remembers across its operator cases, so that a badly broken backend costs little.
class OperatorLedger {
 public:
  /// Asks which overloads need a kernel, unless that is known. Throws as CaseRunner does.
  void learn_kernels(CaseRunner& runner);

  /// The result of a case that must not run because its operator has hung.
  std::optional<Result> settle(const PlannedCase& planned) const;
  void brief(Briefing& briefing) const;
  /// Gives a failure its group and the name of its script.
  void note(Result& result);
  /// Whether the failure is to have a second run. Each yes counts against the limits.
  bool allows_rerun(const Result& failure);

  std::optional<std::vector<std::string>> unreached(const std::vector<Result>& results) const;

 private:
  std::optional<std::vector<std::string>> kernels_;
  int questions_left_ = 2;
  std::map<std::string, std::string> hung_in_;  ///< By operator: its case that timed out.
  size_t failures_ = 0;
  std::map<Outcome, size_t> reruns_;
  std::map<std::string, size_t> reruns_by_group_;
  FailureGroups groups_;
  ReproNames repro_names_;
};

}  // namespace conform
