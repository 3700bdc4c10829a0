#include "harness/model/comparison.h"

#include <algorithm>
#include <unordered_map>

#include "harness/model/baseline.h"
#include "harness/model/verdict.h"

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

Shift shift_between(const Result& before, const Result& after) {
  if (regressed(before, after)) {
    return Shift::regression;
  }
  if (after.outcome == Outcome::pass &&
      (is_fault(before.outcome) || before.outcome == Outcome::unsupported)) {
    return Shift::fix;
  }
  if (before.outcome != after.outcome || before.waived != after.waived) {
    return Shift::other;
  }
  const bool both_ran = before.op.route != Route::none && after.op.route != Route::none;
  return both_ran && before.op.route != after.op.route ? Shift::route : Shift::same;
}

}  // namespace

RunComparison::RunComparison(const Run& old_run, const Run& new_run) : before(old_run), after(new_run) {
  std::unordered_map<std::string_view, const Result*> unpaired;
  for (const Result& result : before.results) {
    unpaired.emplace(result.id, &result);
  }
  for (const Result& result : after.results) {
    const auto pair = unpaired.extract(result.id);
    cases.push_back(pair ? ComparedCase{pair.mapped(), &result, shift_between(*pair.mapped(), result)}
                         : ComparedCase{nullptr, &result, Shift::added});
  }
  for (const Result& result : before.results) {
    if (unpaired.contains(result.id)) {
      cases.push_back({&result, nullptr, Shift::removed});
    }
  }
}

size_t RunComparison::count(Shift shift) const {
  return std::ranges::count(cases, shift, &ComparedCase::shift);
}

bool RunComparison::is_incomplete() const {
  return after.ending != Ending::finished || std::ranges::any_of(after.results, [](const Result& result) {
           return result.outcome == Outcome::error || result.outcome == Outcome::not_run;
         });
}

int RunComparison::exit_code() const {
  return count(Shift::regression) > 0 ? kExitFailed : is_incomplete() ? kExitIncomplete : kExitPassed;
}

}  // namespace conform
