#pragma once

#include <map>
#include <string>
#include <vector>

#include "harness/results/causes.h"

namespace conform {

/// What a run shows of one requirement. Among its cases, the last standing of this list wins.
enum class Standing {
  not_selected,  ///< It has no case in the run.
  excused,       ///< Skipped for a reason that a profile accepts.
  unsupported,
  met,
  skipped,
  waived,
  incomplete,  ///< A harness error, or an early end.
  blocked,
  warning,  ///< A failure of a `should`, or of PyTorch itself, that does not gate.
  failed,
};

const std::string& standing_name(Standing standing);

struct RequirementTally {
  const Requirement* requirement = nullptr;
  Standing standing = Standing::not_selected;
  size_t cases = 0;
  size_t passed = 0;
};

struct AreaTally {
  std::string area;
  std::vector<RequirementTally> requirements;

  /// Both leave out those that only detect a capability.
  size_t count(Standing standing) const;
  size_t total() const;
};

/// Cases that share an outcome and a reason for it.
struct Group {
  const Result* first = nullptr;
  size_t cases = 0;
};

/// The counts behind every report. It points into the run, which must outlive it.
struct Tally {
  explicit Tally(const Run& run);

  /// Of requirements, leaving out `environment`.
  size_t count(Standing standing) const;
  size_t total() const;

  std::vector<AreaTally> areas;
  std::map<Outcome, size_t> outcomes;
  std::vector<Cause> causes;
  /// Faults and errors: those that fail the gate, then errors, then the tolerated. Within each kind, the
  /// examples of the causes come first, in their order.
  std::vector<const Result*> failures;
  std::vector<const Result*> flaky;
  std::map<std::string, Route> routes;  ///< Each operator that ran, with the worst route of its cases.
  std::vector<Group> blocked;           ///< By cause, the largest first.
  std::vector<Group> not_judged;        ///< Unsupported, skipped and not run, by message, the largest first.
};

}  // namespace conform
