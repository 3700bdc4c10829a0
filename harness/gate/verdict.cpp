#include "harness/gate/verdict.h"

#include <algorithm>
#include <unordered_set>

#include "harness/base/names.h"
#include "harness/base/text.h"
#include "harness/catalog/plan.h"
#include "harness/gate/profiles.h"
#include "harness/gate/ratchet.h"
#include "harness/results/workloads.h"

namespace conform {
namespace {

using Words = std::vector<std::string>;

bool is_unexpected_fault(const Result& result) {
  return is_fault(result.outcome) && !result.expected && !is_about_pytorch(result);
}

bool gates_by_level(const Run& run, const Result& result) {
  return is_unexpected_fault(result) &&
         (run.policy.strict || run.baseline || run.level_of(result) == Level::must);
}

bool is_change(const Run& run, Change change, const Result& result) {
  const BaselineChange* found = run.change_of(result);
  return found != nullptr && found->change == change;
}

bool is_declared(const Run& run, const Result& result) {
  return std::any_of(run.policy.declared.begin(), run.policy.declared.end(), [&](const std::string& name) {
    const auto check = run.capabilities.find(name);
    return check != run.capabilities.end() && check->second == result.id;
  });
}

/// Whatever the level of its requirement: the vendor promised it.
bool breaks_declaration(const Run& run, const Result& result) {
  const bool is_unchecked = result.outcome == Outcome::skipped && result.skip != SkipKind::unchecked &&
                            result.skip != SkipKind::opt_in && result.skip != SkipKind::no_python &&
                            result.skip != SkipKind::budget;
  const bool missing = result.outcome == Outcome::unsupported || is_unchecked || is_unexpected_fault(result);
  return missing && !gates_by_level(run, result) && is_declared(run, result);
}

/// A program on the device shows by ending well that it can do without a call. A baseline asks only that
/// nothing gets worse.
bool stops_program(const Run& run, const Result& result) {
  return run.shadow && result.outcome == Outcome::unsupported && !run.baseline &&
         (run.shadow->runs_on == RunsOn::cpu || run.ending == Ending::program_failed);
}

std::set<std::string> find_gating_warnings(const Run& run) {
  std::unordered_set<std::string_view> blockers;
  for (const Result& result : run.results) {
    if (result.outcome == Outcome::blocked && result.area != kEnvironmentArea &&
        run.level_of(result) == Level::must) {
      blockers.insert(result.cause);
    }
  }
  std::set<std::string> ids;
  for (const Result& result : run.results) {
    if (is_unexpected_fault(result) && !gates_by_level(run, result) && blockers.contains(result.id)) {
      ids.insert(result.id);
    }
  }
  return ids;
}

/// Adds "3 cases failed: a, b and 1 more." for the results that `matches`, if there are any.
template <typename Predicate>
void add_reason(const Run& run, const std::string& what, Predicate matches, Words& reasons) {
  constexpr size_t most_named = 2;
  Words ids;
  for (const Result& result : run.results) {
    if (matches(result)) {
      ids.push_back(result.id);
    }
  }
  if (!ids.empty()) {
    reasons.push_back(counted(ids.size(), "case") + " " + what + ": " + join_first(ids, most_named) + ".");
  }
}

Words reasons_to_fail(const Run& run, const std::set<std::string>& gating_warnings) {
  Words reasons;
  add_reason(
      run, run.baseline ? "newly failed" : "failed",
      [&](const Result& result) {
        return gates_by_level(run, result) && !is_change(run, Change::worse, result) &&
               !is_change(run, Change::lost, result);
      },
      reasons);
  for (const auto& [change, what] : {std::pair{Change::worse, "got worse than the baseline says"},
                                     {Change::fixed, "that the baseline lists no longer failed"},
                                     {Change::lost, "lost support that the baseline records"},
                                     {Change::fell_back, "began to fall back to the CPU"}}) {
    if (fails_gate(change, run.policy)) {
      add_reason(run, what, std::bind_front(is_change, std::cref(run), change), reasons);
    }
  }
  if (std::string unmatched = unmatched_baseline_failure(run); !unmatched.empty()) {
    reasons.push_back(std::move(unmatched));
  }
  add_reason(
      run, "failed a 'should' and so blocked a 'must'",
      [&](const Result& result) { return gating_warnings.contains(result.id); }, reasons);
  add_reason(
      run, "did not find a capability that the config declares",
      [&](const Result& result) { return breaks_declaration(run, result); }, reasons);
  add_reason(
      run, "cannot run on the backend", [&](const Result& result) { return stops_program(run, result); },
      reasons);
  reasons.insert(reasons.end(), {required_profile_failure(run), required_workload_failure(run)});
  std::erase(reasons, "");
  return reasons;
}

Words notes_of(const Run& run) {
  Words notes = run.notes;
  if (run.selection.shard && (run.policy.require || !run.policy.workloads.empty())) {
    notes.push_back(std::string(run.policy.require ? "--require" : "--require-workload") +
                    " was not judged: a shard leaves that to `openreg-conform merge`.");
  }
  add_reason(
      run, "were left when the --budget was spent",
      [](const Result& result) { return result.skip == SkipKind::budget; }, notes);
  add_reason(run, "that passed in the baseline did not run",
             std::bind_front(is_change, std::cref(run), Change::unchecked), notes);
  add_reason(
      run, "did not check a capability that the config declares",
      [&](const Result& result) {
        return (result.outcome == Outcome::skipped || result.outcome == Outcome::blocked) &&
               is_declared(run, result) && !breaks_declaration(run, result);
      },
      notes);
  add_reason(
      run,
      "met a refusal in the backend's own words. Raise NotImplementedError, which programs and PyTorch's "
      "tests understand",
      [](const Result& result) { return result.own_refusal; }, notes);
  for (const OverloadGroup& group : run.overloads) {
    if (group.status == OverloadStatus::no_case && run.selection.only.empty()) {
      notes.push_back("Nothing checks the values of " + counted(group.operators.size(), "operator") +
                      " of the backend's own. Add an entry with calls and a twin to a case file for: " +
                      head(join(group.operators, ", "), 300));
    }
  }
  return notes;
}

Words reasons_incomplete(const Run& run) {
  Words reasons;
  if (run.ending != Ending::finished) {
    const std::string what = run.ending == Ending::interrupted      ? "The run was interrupted"
                             : run.ending == Ending::program_failed ? "The program was not checked to its end"
                                                                    : "The harness could not go on";
    const std::string detail = one_line(run.ending_message, 1000);
    reasons.push_back(what + (detail.empty() ? "" : ": " + detail) + (detail.ends_with('.') ? "" : "."));
  }
  add_reason(
      run, "ended in a harness error", [](const Result& result) { return result.outcome == Outcome::error; },
      reasons);
  add_reason(
      run, "did not run", [](const Result& result) { return result.outcome == Outcome::not_run; }, reasons);
  // A shard's share may be small. The merge judges them all.
  if (reasons.empty() && !run.selection.shard && !judged_something(run)) {
    reasons.emplace_back("No selected case passed or failed.");
  }
  return reasons;
}

std::string unmet_sentence(Profile profile, const std::string& gap) {
  return "--require " + name_of(profile) + " is not met: " + gap + (gap.ends_with('.') ? "" : ".");
}

}  // namespace

bool fails_gate(const Run& run, const Result& result) {
  const BaselineChange* change = run.change_of(result);
  return gates_by_level(run, result) || (change != nullptr && fails_gate(change->change, run.policy)) ||
         breaks_declaration(run, result) || stops_program(run, result) ||
         (is_unexpected_fault(result) && run.verdict.gating_warnings.contains(result.id));
}

bool judged_something(const Run& run) {
  const Words& only = run.selection.only;
  return std::any_of(run.results.begin(), run.results.end(), [&](const Result& result) {
    if ((result.outcome != Outcome::pass && !is_fault(result.outcome)) || result.prerequisite) {
      return false;
    }
    const bool incidental = is_about_pytorch(result) || result.id == kCleanExitCase;
    return !incidental || std::any_of(only.begin(), only.end(), [&](const std::string& pattern) {
      return selects(pattern, result.id);
    });
  });
}

std::string required_profile_failure(const Run& run) {
  if (!run.policy.require || run.selection.shard) {
    return "";
  }
  const ProfileGap gap = profile_gap(run, *run.policy.require, unmet_requirements(run));
  return gap.reason.empty() || gap.undecided ? "" : unmet_sentence(*run.policy.require, gap.reason);
}

std::string required_workload_failure(const Run& run) {
  if (run.policy.workloads.empty() || run.selection.shard || run.ending != Ending::finished) {
    return "";
  }
  const std::vector<WorkloadSummary> summaries = summarize_workloads(run);
  Words unmet;
  for (const auto& [name, cases] : run.workload_cases) {
    if (!is_required_workload(run.policy, name)) {
      continue;
    }
    const auto summary = std::ranges::find(summaries, name, &WorkloadSummary::name);
    if (summary == summaries.end() || summary->cases < cases) {
      unmet.push_back("not all the cases of " + name + " were selected");
    } else if (std::string_view(summary->verdict()) != "runs") {
      unmet.push_back("the verdict on " + name + " is '" + summary->verdict() + "'");
    }
  }
  return unmet.empty() ? "" : "--require-workload is not met: " + join(unmet, "; ") + ".";
}

std::string unmatched_baseline_failure(const Run& run) {
  if (!run.baseline || run.baseline->unmatched.empty()) {
    return "";
  }
  const std::string& first = run.baseline->unmatched.begin()->second;
  return "The baseline has " + counted(run.baseline->unmatched.size(), "pattern") +
         " that no case fits: " + one_line(first, 1000) + (first.ends_with('?') ? "" : ".");
}

Verdict judge(const Run& run) {
  Verdict verdict{.notes = notes_of(run)};
  const std::vector<UnmetRequirement> unmet = unmet_requirements(run);
  for (const Profile profile : {Profile::core, Profile::inference, Profile::training, Profile::full}) {
    const ProfileGap gap = profile_gap(run, profile, unmet);
    verdict.profiles[profile] = gap.reason.empty();
    if (!gap.reason.empty()) {
      verdict.profile_gaps[profile] = gap.reason;
    }
  }
  if (run.ending == Ending::load_failed) {
    const std::string cause = run.load_failure ? one_line(run.load_failure->cause, 1000) : "";
    verdict.gate = Gate::incomplete;
    verdict.reasons = {"The backend did not load" + (cause.empty() ? "." : ": " + cause)};
    return verdict;
  }
  verdict.gating_warnings = find_gating_warnings(run);
  verdict.reasons = reasons_to_fail(run, verdict.gating_warnings);
  const bool failed = !verdict.reasons.empty();
  for (std::string& reason : reasons_incomplete(run)) {
    verdict.reasons.push_back(std::move(reason));
  }
  if (const std::optional<Profile> required = run.policy.require;
      required && !failed && !run.selection.shard && !verdict.profiles.at(*required)) {
    verdict.reasons.push_back(unmet_sentence(*required, verdict.profile_gaps.at(*required)));
  }
  verdict.gate = failed ? Gate::fail : verdict.reasons.empty() ? Gate::pass : Gate::incomplete;
  return verdict;
}

int exit_code(const Run& run) {
  if (run.ending == Ending::interrupted && run.signal > 0) {
    return kExitSignalBase + run.signal;
  }
  if (run.ending == Ending::load_failed) {
    return kExitNotLoaded;
  }
  if (run.verdict.gate == Gate::fail) {
    return kExitFailed;
  }
  return run.verdict.gate == Gate::pass ? kExitPassed : kExitIncomplete;
}

}  // namespace conform
