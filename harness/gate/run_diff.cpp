#include "harness/gate/run_diff.h"

#include <algorithm>
#include <unordered_map>

#include "harness/gate/ratchet.h"
#include "harness/gate/verdict.h"

namespace conform {
namespace {

DiffKind diff_between(const Result& before, const Result& after) {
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

/// Whether the newer run would have had each case of the older, had its catalog not lost any.
bool asks_for_the_same(const Run& before, const Run& after) {
  const Selection& left = before.selection;
  const Selection& right = after.selection;
  const bool narrows = (!right.only.empty() && right.only != left.only) ||
                       (!right.skip.empty() && right.skip != left.skip) || right.shard;
  // --only may have named cases of a greater depth.
  const bool widens = !left.only.empty() && right.only.empty();
  return !narrows && !widens && call_settings(after).depth >= call_settings(before).depth &&
         call_settings(after).torch == call_settings(before).torch;
}

}  // namespace

RunDiff::RunDiff(const Run& old_run, const Run& new_run) : before(old_run), after(new_run) {
  const CallSettings old_settings = call_settings(before);
  const CallSettings new_settings = call_settings(after);
  std::unordered_map<std::string_view, const Result*> unpaired;
  OperatorFindings findings;
  for (const Result& result : before.results) {
    unpaired.emplace(result.id, &result);
    findings.add(result.id, shown_by(result, old_settings));
  }
  for (const Result& result : after.results) {
    const auto pair = unpaired.extract(result.id);
    ComparedCase& entry =
        cases.emplace_back(pair ? ComparedCase{pair.mapped(), &result, diff_between(*pair.mapped(), result)}
                                : ComparedCase{nullptr, &result, DiffKind::added});
    const Shown shown =
        pair && !is_about_pytorch(*entry.before) ? shown_by(*entry.before, old_settings) : Shown();
    if (const auto change = worsening(shown, old_settings, result, new_settings, findings);
        change && fails_gate(change->change, after.policy)) {
      entry.kind = DiffKind::regression;
      entry.why = is_fault(result.outcome) && change->change == Change::new_failure ? "" : change->message;
    }
  }
  const bool is_owed = asks_for_the_same(before, after);
  for (const Result& result : before.results) {
    if (unpaired.contains(result.id)) {
      const bool is_lost = is_owed && !result.prerequisite && !is_about_pytorch(result) &&
                           shown_by(result, old_settings).worked;
      cases.push_back(
          is_lost ? ComparedCase{&result, nullptr, DiffKind::regression, "the catalog no longer has it"}
                  : ComparedCase{&result, nullptr, DiffKind::removed});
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
