#include "harness/supervisor/supervisor.h"

#include <algorithm>
#include <list>

#include "harness/base/errors.h"
#include "harness/base/text.h"
#include "harness/results/findings.h"
#include "harness/supervisor/fault_review.h"
#include "harness/supervisor/jobs.h"
#include "harness/supervisor/operator_runner.h"
#include "harness/supervisor/result_store.h"

namespace conform {
namespace {

/// Throws InputError unless the results of the earlier try can stand beside this one's.
void require_same_backend(const EarlierTry& earlier, const Run& run) {
  const auto require = [](const char* what, const std::string& before, const std::string& now) {
    if (before != now) {
      throw InputError(std::string("cannot resume: the ") + what + " changed, from " + in_quotes(before) +
                       " to " + in_quotes(now) + "\nRun without --resume to start again.");
    }
  };
  require("backend", earlier.backend.name, run.backend.name);
  require("PyTorch", earlier.host.torch_version, run.host.torch_version);
  require("backend's files have", earlier.backend.fingerprint, run.backend.fingerprint);
}

/// Takes one run through its plan: the first pass, the faults again alone, then the workers' exits.
class Supervisor {
 public:
  Supervisor(const Catalog& catalog, const Plan& plan, const SupervisorOptions& options, Run& run,
             RunObserver& observer)
      : catalog_(catalog),
        plan_(plan),
        options_(options),
        run_(run),
        observer_(observer),
        notice_([&observer](const std::string& text) { observer.notice(text); }),
        store_(catalog, plan, options, run, observer),
        exit_index_(store_.index_of(kCleanExitCase)) {}

  void run(const EarlierTry& earlier) {
    try {
      EventLoop loop([this] { observer_.heartbeat(); });
      WorkerPool pool(loop, options_.worker, notice_);
      if (load(pool, earlier)) {
        if (options_.jobs > 1) {
          parallel_pass(loop, pool);
        }
        serial_pass(pool);
        pool.retire_shared_worker();
        store_.regroup();
        FaultReview review(plan_, options_, run_, store_, pool, observer_);
        for (ResultStore::PendingRerun& pending : store_.pending_reruns()) {
          journal_bad_exit(pool.exits());
          review.rerun(pending);
        }
        review.try_scripts();
        judge_exits(pool);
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
    if (std::ranges::any_of(run_.results, [](const Result& result) { return !result.op.script.empty(); })) {
      run_.script_opening = options_.script_opening(run_.backend);
    }
    if (const std::optional<KnownOverloads>& known = store_.operators().kernels()) {
      run_.overloads = overloads_of(*known, run_.results, catalog_);
      run_.unreached = unreached_in(run_.overloads);
    }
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

  bool load(WorkerPool& pool, const EarlierTry& earlier) {
    observer_.activity("loading the backend");
    try {
      pool.load_first();
      const std::vector<std::string> sources = run_.backend.sources;
      run_.backend = pool.factory().backend_info();
      run_.backend.sources = sources;
      run_.backend.fingerprint = fingerprint_of_files(pool.factory().backend_files());
    } catch (const StartFailed& failed) {
      if (failed.kind == StartFailed::Kind::bad_input) {
        throw InputError(failed.failure.cause + "\n" + failed.failure.next_step);
      }
      run_.ending = Ending::load_failed;
      run_.load_failure = failed.failure;
      why_not_run_ = "the backend did not load";
    }
    run_.host = pool.factory().host_info();
    const bool resumes = earlier.results > 0;
    if (run_.load_failure) {
      // An earlier journal is left for the next try.
      if (!resumes) {
        store_.open(/*resumes=*/false);
      }
      return false;
    }
    if (resumes) {
      require_same_backend(earlier, run_);
    }
    observer_.backend_loaded(run_);
    store_.open(resumes);
    if ((resumes || options_.jobs > 1) &&
        std::ranges::any_of(run_.results, [](const Result& result) { return !result.op.name.empty(); })) {
      store_.operators().learn_kernels(pool);
    }
    return true;
  }

  bool is_open(size_t index) const { return !store_.is_done(index) && index != exit_index_; }

  /// It leaves the cases that must be alone, and those that wait for them.
  void parallel_pass(EventLoop& loop, WorkerPool& pool) {
    pool.retire_shared_worker();
    std::list<size_t> waiting;
    for (size_t index = 0; index < plan_.size(); ++index) {
      if (is_open(index)) {
        waiting.push_back(index);
      }
    }
    Jobs jobs(loop, plan_, options_.worker, std::min(options_.jobs, waiting.size()), notice_);
    std::set<std::string> busy_operators;
    while (true) {
      start_ready_cases(jobs, waiting, busy_operators);
      if (jobs.all_idle()) {
        break;
      }
      auto [index, attempt] = jobs.wait();
      busy_operators.erase(attempt.result.op.name);
      store_.finish(index, std::move(attempt));
      journal_bad_exit(jobs.exits());
    }
    jobs.retire();
    pool.exits().add(jobs.exits());
  }

  void start_ready_cases(Jobs& jobs, std::list<size_t>& waiting, std::set<std::string>& busy_operators) {
    // While other jobs work, a long stretch of cases that wait for them is not worth scanning each time.
    constexpr size_t most_passed_over = 256;
    size_t passed_over = 0;
    for (auto next = waiting.begin(); next != waiting.end() && jobs.idle() > 0 && store_.stopper().empty() &&
                                      (passed_over < most_passed_over || jobs.all_idle());) {
      const size_t index = *next;
      // An operator's cases take turns, since a hang in one decides those after it.
      const std::string name = run_.results[index].op.name;
      if (!store_.is_ready(index) || busy_operators.contains(name)) {
        ++next;
        ++passed_over;
        continue;
      }
      next = waiting.erase(next);
      if (!store_.finish_without_running(index) && !plan_[index].definition->alone) {
        observer_.activity(plan_[index].definition->id);
        jobs.start(index, store_.request(index));
        if (!name.empty()) {
          busy_operators.insert(name);
        }
      }
    }
  }

  void serial_pass(WorkerPool& pool) {
    for (size_t index = 0; index < plan_.size() && store_.stopper().empty(); ++index) {
      if (!is_open(index) || store_.finish_without_running(index)) {
        continue;
      }
      observer_.activity(plan_[index].definition->id);
      if (store_.is_operator_case(index)) {
        store_.operators().learn_kernels(pool);
      }
      store_.finish(index, run_case(pool, plan_[index], store_.request(index)));
      journal_bad_exit(pool.exits());
      if (store_.stopper().empty()) {
        pool.check_health(run_.results[index]);
      }
    }
    if (!store_.stopper().empty()) {
      why_not_run_ = "--fail-fast stopped the run at " + store_.stopper();
    }
  }

  Result result_of_exits(const ExitRecord& exits) const {
    Result result = blank_result(plan_[*exit_index_]);
    result.checks = exits.seen;
    result.outcome = Outcome::pass;
    if (exits.bad) {
      result.outcome = exits.bad->lost.outcome;
      result.message = exits.bad->message;
      result.evidence = exits.bad->lost.evidence;
      result.rerun = command_to_repeat(*exits.bad);
      add_sole_finding(result);
    }
    return result;
  }

  /// At once, so that a run which is killed and resumed does not forget it.
  void journal_bad_exit(const ExitRecord& exits) {
    if (exits.bad && exit_index_ && plan_[*exit_index_].definition->skipped_because.empty() &&
        !std::exchange(bad_exit_journalled_, true)) {
      store_.record(result_of_exits(exits));
    }
  }

  void judge_exits(WorkerPool& pool) {
    if (!exit_index_ || store_.is_done(*exit_index_) || store_.finish_without_running(*exit_index_)) {
      return;
    }
    observer_.activity(std::string(kCleanExitCase));
    const Clock::time_point start = Clock::now();
    Result result = result_of_exits(pool.review_exits());
    result.seconds = seconds_since(start);
    store_.finish(*exit_index_, {.result = std::move(result)});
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
      if (run_.selection.shard) {
        add("--shard", {run_.selection.shard->text()});
      }
    }
    return shell_command(words);
  }

  const Catalog& catalog_;
  const Plan& plan_;
  const SupervisorOptions& options_;
  Run& run_;
  RunObserver& observer_;

  WorkerPool::Notice notice_;
  ResultStore store_;
  std::optional<size_t> exit_index_;
  bool bad_exit_journalled_ = false;
  std::string why_not_run_;
};

}  // namespace

void supervise(const Catalog& catalog, const Plan& plan, const SupervisorOptions& options, Run& run,
               RunObserver& observer, const EarlierTry& earlier) {
  Supervisor(catalog, plan, options, run, observer).run(earlier);
}

}  // namespace conform
