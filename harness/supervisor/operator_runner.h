#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/model/failure_groups.h"
#include "harness/model/repro_names.h"
#include "harness/supervisor/case_runner.h"

namespace conform {

/// What operator cases need beyond other cases: a lost worker is pinned on a call, and the cost of a badly
/// broken backend is capped.
class OperatorRunner {
 public:
  /// The result of a case that must not run because its operator has hung.
  std::optional<Result> settle(const PlannedCase& planned) const;

  /// Throws as CaseRunner does.
  Attempt run(CaseRunner& runner, const PlannedCase& planned, const Briefing& briefing);

  /// For the second run of a failure, if it is to have one. Each answer counts against the limits.
  std::optional<Briefing> brief_rerun(const Result& failure, Briefing briefing);

  std::optional<std::vector<std::string>> unreached(const std::vector<Result>& results) const;

 private:
  Attempt run_past_host_faults(CaseRunner& runner, const PlannedCase& planned, Briefing briefing);
  void describe_loss(CaseRunner& runner, const PlannedCase& planned, Briefing briefing, Result& result) const;
  void add_avoided(const std::string& id, Briefing& briefing) const;

  std::optional<std::vector<std::string>> kernels_;
  int questions_left_ = 2;
  std::map<std::string, std::set<int64_t>>
      avoided_;                                 ///< By case: the calls in which the CPU's kernel is lost.
  std::map<std::string, std::string> hung_in_;  ///< By operator: its case that timed out.
  size_t failures_ = 0;
  size_t reruns_ = 0;
  std::map<std::string, size_t> reruns_by_group_;
  FailureGroups groups_;
  ReproNames repro_names_;
};

}  // namespace conform
