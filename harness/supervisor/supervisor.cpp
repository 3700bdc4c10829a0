#include "harness/supervisor/supervisor.h"

#include <algorithm>
#include <unordered_map>

#include "harness/model/corpus.h"
#include "harness/model/errors.h"
#include "harness/model/text.h"
#include "harness/model/verdict.h"
#include "harness/supervisor/case_runner.h"
#include "harness/supervisor/journal.h"
#include "harness/supervisor/operator_runner.h"

namespace conform {
namespace {

/// A fault that waits for its second run.
struct Suspect {
  size_t index = 0;
  std::vector<std::string> ran_after;
};

/// Takes one run through its plan: the first pass, the faults again alone, then the workers' exits.
class Supervisor {
 public:
  Supervisor(const Catalog& catalog, const Plan& plan, const SupervisorOptions& options, Run& run,
             RunObserver& observer)
      : catalog_(catalog), plan_(plan), options_(options), run_(run), observer_(observer) {
    const std::string rerun = shell_command(options.rerun) + " --only ";
    run_.results.clear();
    run_.results.reserve(plan.size());
    for (const PlannedCase& planned : plan) {
      positions_.emplace(planned.definition->id, run_.results.size());
      run_.results.push_back(blank_result(planned));
      const std::string& id = planned.definition->id;
      run_.results.back().rerun = rerun + shell_command({id == kRecordedCallsCase ? "ops" : id});
    }
  }

  void run() {
    try {
      EventLoop loop([this] { observer_.heartbeat(); });
      CaseRunner runner(loop, options_.worker, observer_);
      if (load(runner)) {
        first_pass(runner);
        runner.retire_shared_worker();
        regroup();
        rerun_suspects(runner);
        judge_exits(runner);
      }
      loop.throw_if_interrupted();
    } catch (const Interrupted& interrupted) {
      run_.signal = interrupted.signal;
      stop(Ending::interrupted, "the run was stopped by " + signal_name(interrupted.signal));
    } catch (const StartFailed& failed) {
      stop(Ending::harness_error, "the backend loaded at first, but no longer does: " + failed.failure.cause);
    } catch (const InputError&) {
      throw;
    } catch (const std::exception& error) {
      stop(Ending::harness_error, error.what());
    }
    // Again, for a run that ended early.
    FailureGroups::assign(run_.results);
    run_.unreached = operators_.unreached(run_.results);
    for (Result& result : run_.results) {
      if (result.outcome == Outcome::not_run && result.message.empty()) {
        result.message = why_not_run_;
      }
    }
  }

 private:
  void stop(Ending ending, const std::string& message) {
    run_.ending = ending;
    run_.ending_message = printable(message);
    why_not_run_ = one_line(message);
  }

  bool load(CaseRunner& runner) {
    observer_.activity("loading the backend");
    try {
      runner.load_first();
      const std::vector<std::string> sources = run_.backend.sources;
      run_.backend = runner.factory().backend_info();
      run_.backend.sources = sources;
    } catch (const StartFailed& failed) {
      if (failed.kind == StartFailed::Kind::bad_input) {
        throw InputError(failed.failure.cause + "\n" + failed.failure.next_step);
      }
      run_.ending = Ending::load_failed;
      run_.load_failure = failed.failure;
      why_not_run_ = "the backend did not load";
    }
    run_.host = runner.factory().host_info();
    if (!options_.journal.empty()) {
      journal_.emplace(options_.journal, run_);
    }
    if (run_.load_failure) {
      return false;
    }
    observer_.backend_loaded(run_);
    return true;
  }

  void first_pass(CaseRunner& runner) {
    for (size_t index = 0; index < plan_.size(); ++index) {
      const PlannedCase& planned = plan_[index];
      if (planned.definition->id == kCleanExitCase || settle(index)) {
        continue;
      }
      observer_.activity(planned.definition->id);
      const Briefing briefing{.capabilities = capabilities_of(*planned.definition)};
      Attempt attempt =
          is_operator_case(index) ? operators_.run(runner, planned, briefing) : runner.run(planned, briefing);
      finish(index, std::move(attempt.result));
      const Result& result = run_.results[index];
      if (is_fault(result.outcome)) {
        suspects_.push_back({index, std::move(attempt.ran_after)});
      }
      if (options_.fail_fast && fails_gate(run_, result)) {
        why_not_run_ = "--fail-fast stopped the run at " + result.id;
        return;
      }
      // A device may refuse invalid input by giving up for good.
      if (result.outcome == Outcome::fail || has_invalid_inputs(result.id)) {
        runner.check_health();
      }
    }
  }

  bool is_operator_case(size_t index) const { return !run_.results[index].op.name.empty(); }

  /// A failure's first group could not know of those after it.
  void regroup() {
    std::vector<std::string> before;
    before.reserve(suspects_.size());
    for (const Suspect& suspect : suspects_) {
      before.push_back(run_.results[suspect.index].op.group);
    }
    FailureGroups::assign(run_.results);
    for (size_t place = 0; place < suspects_.size(); ++place) {
      if (const Result& result = run_.results[suspects_[place].index]; result.op.group != before[place]) {
        record(result);
      }
    }
  }

  void rerun_suspects(CaseRunner& runner) {
    for (Suspect& suspect : suspects_) {
      const PlannedCase& planned = plan_[suspect.index];
      Result& result = run_.results[suspect.index];
      std::optional<Briefing> briefing = Briefing{.capabilities = capabilities_of(*planned.definition)};
      if (is_operator_case(suspect.index)) {
        briefing = operators_.brief_rerun(result, *briefing);
      }
      if (!briefing) {
        continue;
      }
      observer_.activity("again, alone: " + planned.definition->id);
      if (runner.run_alone(planned, *briefing).outcome != Outcome::pass) {
        continue;
      }
      result.flaky = true;
      result.ran_after = std::move(suspect.ran_after);
      result.message += "; it passed alone in a new worker, so it is flaky";
      if (!result.ran_after.empty()) {
        result.message += " or depends on the cases before it";
      }
      record(result);
    }
  }

  void judge_exits(CaseRunner& runner) {
    const auto position = positions_.find(kCleanExitCase);
    if (position == positions_.end() || settle(position->second)) {
      return;
    }
    const size_t index = position->second;
    observer_.activity(std::string(kCleanExitCase));
    const Clock::time_point start = Clock::now();
    Result result = blank_result(plan_[index]);
    const ExitRecord exits = runner.review_exits();
    result.checks = exits.seen;
    result.outcome = Outcome::pass;
    if (exits.bad) {
      result.outcome = exits.bad->lost.outcome;
      result.message = exits.bad->message;
      result.evidence = exits.bad->lost.evidence;
      run_.results[index].rerun = command_to_repeat(*exits.bad);
    }
    result.seconds = seconds_since(start);
    finish(index, std::move(result));
  }

  /// A bad exit comes of what its worker ran, so the command must run that again.
  std::string command_to_repeat(const BadExit& bad) const {
    std::vector<std::string> words = options_.rerun;
    const auto add = [&](const char* flag, const std::vector<std::string>& values) {
      for (const std::string& value : values) {
        words.insert(words.end(), {flag, value});
      }
    };
    if (bad.cases) {
      add("--only", *bad.cases);
      add("--only", {std::string(kCleanExitCase)});
    } else {
      add("--only", run_.selection.only);
      add("--skip", run_.selection.skip);
    }
    return shell_command(words);
  }

  const Result& result_of(const std::string& id) const { return run_.results[positions_.at(id)]; }

  /// Those that the case uses, and those that it needs, directly or through another need.
  std::map<std::string, bool> capabilities_of(const Case& definition) const {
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
    return capabilities;
  }

  /// Finishes a case that must not run, and says whether it was one.
  bool settle(size_t index) {
    std::optional<Result> settled =
        settle_without_running(plan_[index], run_.selection, run_.backend, run_.host,
                               [this](const std::string& id) -> const Result& { return result_of(id); });
    if (!settled && plan_[index].definition->worker == WorkerKind::unloaded &&
        !options_.worker.import_first.empty()) {
      settled = blank_result(plan_[index]);
      settled->outcome = Outcome::skipped;
      settled->skip = SkipKind::not_applicable;
      settled->message = "needs a process with no backend, and the config imports it before PyTorch";
    }
    if (!settled && is_operator_case(index)) {
      settled = operators_.settle(plan_[index]);
    }
    if (settled) {
      finish(index, std::move(*settled));
    }
    return settled.has_value();
  }

  void finish(size_t index, Result result) {
    Result& slot = run_.results[index];
    result.rerun = std::move(slot.rerun);
    slot = std::move(result);
    record(slot);
    observer_.case_finished(run_, slot);
  }

  void record(const Result& result) {
    if (journal_) {
      journal_->append(result);
    }
  }

  const Catalog& catalog_;
  const Plan& plan_;
  const SupervisorOptions& options_;
  Run& run_;
  RunObserver& observer_;

  std::unordered_map<std::string_view, size_t> positions_;
  std::optional<Journal> journal_;
  OperatorRunner operators_;
  std::vector<Suspect> suspects_;
  std::string why_not_run_;
};

}  // namespace

void supervise(const Catalog& catalog, const Plan& plan, const SupervisorOptions& options, Run& run,
               RunObserver& observer) {
  Supervisor(catalog, plan, options, run, observer).run();
}

}  // namespace conform
