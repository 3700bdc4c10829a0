#include "harness/supervisor/fault_review.h"

#include "harness/results/causes.h"
#include "harness/results/error_words.h"

namespace conform {
namespace {

// Each of these costs a worker, and the script of a hang costs a deadline too.
constexpr size_t kMostTraced = 20;
constexpr int kMostScriptsTried = 60;
constexpr size_t kMostCasesOfCauseTried = 4;
constexpr int kMostHangsTried = 2;

constexpr const char* kRightByItself =
    "; it has no script, since the call was right by itself in a new process";

}  // namespace

bool FaultReview::passes(const Result& failure, const std::string& script) {
  observer_.activity("the script of " + failure.id);
  return pool_.passes_in_new_process(options_.script_opening(run_.backend) + script);
}

bool FaultReview::is_worth_tracing(const Case& definition, const Result& failure) const {
  const bool may_be_in_a_call =
      failure.outcome == Outcome::crash || has_raised(failure) || !failure.evidence.first.empty();
  return may_be_in_a_call && pool_.can_run_scripts() && failure.area != "ops" && !is_about_pytorch(failure) &&
         (definition.worker == WorkerKind::shared || definition.worker == WorkerKind::fresh) &&
         traced_requirements_.size() < kMostTraced && !traced_requirements_.contains(failure.requirement);
}

bool FaultReview::trace(const PlannedCase& planned, CaseRequest request, Result& failure) {
  traced_requirements_.insert(failure.requirement);
  request.traces = true;
  Result again = pool_.run_alone(planned, request);
  const bool is_alike = again.outcome == failure.outcome && has_raised(again) == has_raised(failure) &&
                        again.evidence.signal == failure.evidence.signal;
  if (is_alike && !again.op.script.empty() && !passes(failure, again.op.script)) {
    failure.op.script = std::move(again.op.script);
    store_.operators().name_scripts(failure);
    store_.record(failure);
  }
  return is_alike;
}

void FaultReview::rerun(ResultStore::PendingRerun& pending) {
  const PlannedCase& planned = plan_[pending.index];
  Result& result = run_.results[pending.index];
  const bool is_operator_case = store_.is_operator_case(pending.index);
  if (store_.is_budget_spent() || (is_operator_case && !store_.operators().allows_rerun(result))) {
    return;
  }
  CaseRequest request = store_.request(pending.index);
  observer_.activity("again, alone: " + planned.definition->id);
  if (is_operator_case) {
    // Only its outcome is wanted.
    request.search = {.shrink = false, .avoid = pending.avoided};
  } else if (is_worth_tracing(*planned.definition, result) && trace(planned, request, result)) {
    return;
  }
  if (pool_.run_alone(planned, request).outcome != Outcome::pass) {
    return;
  }
  result.flaky = true;
  result.ran_after = std::move(pending.ran_after);
  result.message += "; it passed alone in a new worker, so it is flaky";
  if (!result.ran_after.empty()) {
    result.message += " or depends on the cases before it";
  }
  store_.record(result);
}

void FaultReview::try_scripts() {
  // The example of each cause comes first, since that is the script that a reader runs.
  std::vector<std::pair<size_t, size_t>> turns_and_results;
  for (Cause& cause : find_causes(run_)) {
    std::ranges::stable_partition(cause.cases, [&](const Result* result) { return result == cause.example; });
    std::erase_if(cause.cases, [](const Result* result) { return result->op.name.empty(); });
    for (size_t turn = 0; turn < std::min(cause.cases.size(), kMostCasesOfCauseTried); ++turn) {
      turns_and_results.emplace_back(turn, cause.cases[turn] - run_.results.data());
    }
  }
  std::ranges::stable_sort(turns_and_results, {}, &std::pair<size_t, size_t>::first);
  int scripts_left = kMostScriptsTried;
  int hangs_left = kMostHangsTried;
  for (const auto& [turn, index] : turns_and_results) {
    Result& result = run_.results[index];
    bool has_changed = false;
    for (CaseFinding& finding : result.findings) {
      const bool is_first = &finding == &result.findings.front();
      std::string& script = is_first ? result.op.script : finding.script;
      int& left = finding.key.starts_with(name_of(Outcome::timeout)) ? hangs_left : scripts_left;
      if (script.empty() || --left < 0 || store_.is_budget_spent() || !passes(result, script)) {
        continue;
      }
      script.clear();
      finding.repro.clear();
      finding.message += kRightByItself;
      result.op.repro = is_first ? "" : result.op.repro;
      result.message += is_first ? kRightByItself : "";
      has_changed = true;
    }
    if (has_changed) {
      store_.record(result);
    }
  }
}

}  // namespace conform
