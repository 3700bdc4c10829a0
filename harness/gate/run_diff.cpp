#include "harness/gate/run_diff.h"

#include <algorithm>
#include <unordered_map>

#include "harness/gate/baseline.h"
#include "harness/gate/verdict.h"

namespace conform {
namespace {

bool regressed(const Result& before, const Result& after) {
  if (after.area == kEnvironmentArea) {
    return false;
  }
  if (is_fault(after.outcome)) {
    return before.outcome == Outcome::pass || before.outcome == Outcome::unsupported ||
           is_worse(after.outcome, before.outcome);
  }
  return before.outcome == Outcome::pass && after.outcome == Outcome::unsupported;
}

DiffKind diff_between(const Result& before, const Result& after) {
  if (regressed(before, after)) {
    return DiffKind::regression;
  }
  if (after.outcome == Outcome::pass &&
      (is_fault(before.outcome) || before.outcome == Outcome::unsupported)) {
    return DiffKind::fix;
  }
  if (before.outcome != after.outcome || before.waived != after.waived) {
    return DiffKind::other;
  }
  const bool both_ran = before.op.route != Route::none && after.op.route != Route::none;
  return both_ran && before.op.route != after.op.route ? DiffKind::route : DiffKind::same;
}

}  // namespace

RunDiff::RunDiff(const Run& old_run, const Run& new_run) : before(old_run), after(new_run) {
  std::unordered_map<std::string_view, const Result*> unpaired;
  for (const Result& result : before.results) {
    unpaired.emplace(result.id, &result);
  }
  for (const Result& result : after.results) {
    const auto pair = unpaired.extract(result.id);
    cases.push_back(pair ? ComparedCase{pair.mapped(), &result, diff_between(*pair.mapped(), result)}
                         : ComparedCase{nullptr, &result, DiffKind::added});
  }
  for (const Result& result : before.results) {
    if (unpaired.contains(result.id)) {
      cases.push_back({&result, nullptr, DiffKind::removed});
    }
  }
}

size_t RunDiff::count(DiffKind kind) const { return std::ranges::count(cases, kind, &ComparedCase::kind); }

bool RunDiff::is_incomplete() const {
  return after.ending != Ending::finished || std::ranges::any_of(after.results, [](const Result& result) {
           return result.outcome == Outcome::error || result.outcome == Outcome::not_run;
         });
}

int RunDiff::exit_code() const {
  return count(DiffKind::regression) > 0 ? kExitFailed : is_incomplete() ? kExitIncomplete : kExitPassed;
}

}  // namespace conform
