#include "harness/supervisor/result_store.h"

#include <algorithm>
#include <fstream>

#include "harness/base/json_fields.h"
#include "harness/base/text.h"
#include "harness/catalog/operators/sample_sets.h"
#include "harness/gate/baseline_review.h"
#include "harness/gate/verdict.h"
#include "harness/results/findings.h"

namespace conform {
namespace {

/// What went wrong with the harness is tried again, and so are the workers' exits unless one was bad.
bool is_final(const Result& result) {
  return result.id == kCleanExitCase
             ? is_fault(result.outcome)
             : result.outcome != Outcome::error && result.outcome != Outcome::not_run &&
                   result.skip != SkipKind::budget;
}

}  // namespace

ResultStore::ResultStore(const Catalog& catalog, const Plan& plan, const SupervisorOptions& options, Run& run,
                         RunObserver& observer)
    : catalog_(catalog),
      plan_(plan),
      options_(options),
      run_(run),
      observer_(observer),
      done_(plan.size(), false) {
  const std::string rerun = shell_command(options.rerun) + " ";
  run_.results.clear();
  run_.results.reserve(plan.size());
  for (const PlannedCase& planned : plan) {
    const std::string& id = planned.definition->id;
    positions_.emplace(id, run_.results.size());
    run_.results.push_back(blank_result(planned));
    run_.results.back().rerun = rerun + shell_command({"--only", id == kRecordedCallsCase ? "ops" : id});
  }
}

void ResultStore::open(bool resumes) {
  settings_ = call_settings(run_);
  if (options_.reviewer != nullptr && !run_.load_failure) {
    options_.reviewer->note_settings(settings_, run_);
  }
  if (options_.journal.empty()) {
    return;
  }
  if (!resumes) {
    journal_.emplace(options_.journal, run_);
    return;
  }
  // Straight into their places, since they may take most of the memory.
  std::ifstream file(options_.journal, std::ios::binary);
  const EarlierTry earlier = read_journal(file, options_.journal, [&](Result result) {
    if (const std::optional<size_t> index = index_of(result.id)) {
      place(*index, is_final(result) ? std::move(result) : blank_result(plan_[*index]));
    }
  });
  journal_.emplace(options_.journal, earlier.length);
  for (size_t index = 0; index < plan_.size(); ++index) {
    if (is_final(run_.results[index])) {
      ++run_.resumed;
      run_.seconds += run_.results[index].seconds;
      enter(index, {}, {});
      observer_.case_finished(run_, run_.results[index]);
    }
  }
}

std::optional<size_t> ResultStore::index_of(std::string_view id) const {
  const auto found = positions_.find(id);
  return found == positions_.end() ? std::nullopt : std::optional(found->second);
}

bool ResultStore::is_ready(size_t index) const {
  const Case& point = *plan_[index].definition;
  // The needs of an opt-in case that was not asked for are not planned.
  const auto has_result = [&](const std::string& id) {
    const std::optional<size_t> other = index_of(id);
    return !other || done_[*other];
  };
  return std::ranges::all_of(point.needs, has_result) && std::ranges::all_of(point.uses, has_result);
}

bool ResultStore::is_budget_spent() const {
  return run_.selection.budget > 0 && seconds_since(start_) > run_.selection.budget;
}

bool ResultStore::finish_without_running(size_t index) {
  std::optional<Result> decided =
      result_without_running(plan_[index], run_.selection, run_.backend, run_.host,
                             [this](const std::string& id) -> const Result& { return result_of(id); });
  if (!decided && plan_[index].definition->worker == WorkerKind::unloaded &&
      !options_.worker.import_first.empty()) {
    decided = blank_result(plan_[index]);
    decided->outcome = Outcome::skipped;
    decided->skip = SkipKind::not_applicable;
    decided->message = "needs a process with no backend, and the config imports it before PyTorch";
  }
  if (!decided && is_operator_case(index)) {
    decided = operators_.blocked_by_known_fault(plan_[index]);
  }
  if (!decided && is_budget_spent() && plan_[index].definition->id != kCleanExitCase) {
    decided = blank_result(plan_[index]);
    decided->outcome = Outcome::skipped;
    decided->skip = SkipKind::budget;
    decided->message = "the --budget was spent";
  }
  if (decided) {
    finish(index, {.result = std::move(*decided)});
  }
  return decided.has_value();
}

CaseRequest ResultStore::request(size_t index) const {
  // It is told of those that it uses, and those that it needs, directly or through another need.
  const Case& definition = *plan_[index].definition;
  std::set<std::string_view> seen(definition.uses.begin(), definition.uses.end());
  std::vector<const Case*> open{&definition};
  for (size_t next = 0; next < open.size(); ++next) {
    for (const std::string& id : open[next]->needs) {
      if (seen.insert(id).second) {
        open.push_back(catalog_.find(id));
      }
    }
  }
  std::map<std::string, bool> capabilities;
  for (const std::string_view id : seen) {
    const Case& check = *catalog_.find(id);
    if (!check.provides.empty() || std::ranges::find(definition.uses, id) != definition.uses.end()) {
      capabilities[check.provides.empty() ? check.id : check.provides] =
          result_of(check.id).outcome == Outcome::pass;
    }
  }
  CaseRequest request{.capabilities = std::move(capabilities)};
  if (is_operator_case(index)) {
    operators_.apply_to(request);
  }
  return request;
}

void ResultStore::place(size_t index, Result result) {
  Result& slot = run_.results[index];
  if (result.rerun.empty() || slot.id != kCleanExitCase) {
    result.rerun = std::move(slot.rerun);
  }
  // As report.json has it, so that reports rendered from that are the same.
  result.seconds = json_fields::rounded_seconds(result.seconds);
  slot = std::move(result);
}

void ResultStore::enter(size_t index, std::vector<std::string> ran_after, std::set<int64_t> avoided) {
  Result& slot = run_.results[index];
  done_[index] = true;
  operators_.note(slot);
  slot.expected = false;
  if (options_.reviewer != nullptr) {
    options_.reviewer->review(slot, settings_, run_);
  }
  if (is_fault(slot.outcome) && !slot.flaky && slot.id != kCleanExitCase) {
    pending_reruns_.push_back({index, std::move(ran_after), std::move(avoided)});
  }
  if (options_.fail_fast && stopper_.empty() && fails_gate(run_, slot)) {
    stopper_ = slot.id;
  }
}

void ResultStore::finish(size_t index, Attempt attempt) {
  excuse_pytorch(attempt.result, *plan_[index].definition, run_.backend);
  add_sole_finding(attempt.result);
  place(index, std::move(attempt.result));
  enter(index, std::move(attempt.ran_after), std::move(attempt.avoided));
  record(run_.results[index]);
  observer_.case_finished(run_, run_.results[index]);
}

void ResultStore::record(const Result& result) {
  if (journal_) {
    journal_->append(result);
  }
}

void ResultStore::regroup() {
  std::vector<std::string> before;
  before.reserve(pending_reruns_.size());
  for (const PendingRerun& pending : pending_reruns_) {
    before.push_back(run_.results[pending.index].op.group);
  }
  FailureGroups::assign(run_.results);
  for (size_t place = 0; place < pending_reruns_.size(); ++place) {
    if (const Result& result = run_.results[pending_reruns_[place].index]; result.op.group != before[place]) {
      record(result);
    }
  }
}

}  // namespace conform
