#include "harness/supervisor/worker_pool.h"

#include <algorithm>

#include "harness/base/text.h"
#include "harness/results/failure_groups.h"
#include "harness/supervisor/ranks.h"

namespace conform {
namespace {

constexpr size_t kCasesNamed = 10;

std::vector<std::string> last_cases(const Worker& worker, const Case* except = nullptr) {
  const std::vector<const Case*>& history = worker.history();
  const size_t end = history.size() - (!history.empty() && history.back() == except ? 1 : 0);
  std::vector<std::string> ids;
  for (size_t index = end - std::min(end, kCasesNamed); index < end; ++index) {
    ids.push_back(history[index]->id);
  }
  return ids;
}

/// The result, and the loss of the worker if that is what the result is.
std::pair<Result, std::optional<ProcessLost>> run_in(Worker& worker, const PlannedCase& planned,
                                                     const CaseRequest& request) {
  const Clock::time_point start = Clock::now();
  Result result;
  std::optional<ProcessLost> loss;
  try {
    result = worker.run(planned, request);
  } catch (const ProcessLost& lost) {
    result = blank_result(planned);
    blame(result, lost);
    loss = lost;
  }
  result.seconds = seconds_since(start);
  return {std::move(result), std::move(loss)};
}

/// How often a worker is tried in all. Once the backend has loaded, a refusal may be a device that is not yet
/// free of its last owner.
int attempts_allowed(StartFailed::Kind kind, bool loaded_once) {
  switch (kind) {
    case StartFailed::Kind::died:
      return 3;
    case StartFailed::Kind::hung:
      return 2;
    default:
      return loaded_once ? 3 : 1;
  }
}

}  // namespace

void ExitRecord::add(const ExitRecord& other) {
  seen += other.seen;
  orderly += other.orderly;
  if (!bad) {
    bad = other.bad;
  }
}

std::unique_ptr<Worker> WorkerPool::start(WorkerKind kind) {
  for (int attempt = 1;; ++attempt) {
    try {
      return factory_.start(kind);
    } catch (const StartFailed& failed) {
      if (attempt >= attempts_allowed(failed.kind, loaded_once_)) {
        throw;
      }
      notice_(one_line(failed.failure.cause) + "; trying again");
    }
  }
}

void WorkerPool::load_first() {
  shared_ = start(WorkerKind::shared);
  loaded_once_ = true;
}

Attempt WorkerPool::run(const PlannedCase& planned, const CaseRequest& request) {
  if (planned.definition->worker != WorkerKind::shared) {
    return {.result = run_alone(planned, request)};
  }
  // Twice at most: a backend that kills every worker between cases must not hold up the run.
  for (bool last_try = false;; last_try = true) {
    if (!shared_) {
      shared_ = start(WorkerKind::shared);
    }
    auto [result, loss] = run_in(*shared_, planned, request);
    if (loss && loss->request_unread && !last_try) {
      note_bad_exit(*shared_, *loss);
      shared_.reset();
      continue;
    }
    Attempt attempt{.result = std::move(result)};
    if (is_fault(attempt.result.outcome)) {
      attempt.ran_after = last_cases(*shared_, planned.definition);
    }
    if (loss) {
      attempt.lost_in = std::move(loss->in_progress);
    }
    // The backend may have written over the harness's own memory, and every later case would meet that too.
    if (loss || attempt.result.outcome == Outcome::error) {
      shared_.reset();
    }
    return attempt;
  }
}

Result WorkerPool::run_as_ranks(const PlannedCase& planned, const CaseRequest& request) {
  Ranks ranks{start(WorkerKind::ranks)};
  try {
    ranks.back() = factory_.start(WorkerKind::ranks);
  } catch (const StartFailed& failed) {
    // The backend loads alone, so this is the case's failure, and the run goes on.
    Result result = blank_result(planned);
    result.outcome = Outcome::fail;
    result.evidence = failed.failure.evidence;
    result.evidence.found = "rank 1 did not load beside rank 0: " + printable(failed.failure.cause);
    result.message = one_line(result.evidence.found);
    return result;
  }
  return run_on_ranks(loop_, ranks, planned, request);
}

Result WorkerPool::run_alone(const PlannedCase& planned, const CaseRequest& request) {
  retire_shared_worker();
  if (planned.definition->worker == WorkerKind::ranks) {
    return run_as_ranks(planned, request);
  }
  for (bool last_try = false;; last_try = true) {
    std::unique_ptr<Worker> worker = start(planned.definition->worker);
    auto [result, loss] = run_in(*worker, planned, request);
    if (loss && loss->request_unread && !last_try) {
      note_bad_exit(*worker, *loss);
      continue;
    }
    if (loss) {
      result.op.script = request.traces ? printable(loss->in_progress.program) : "";
      return std::move(result);
    }
    if (!planned.definition->judges_exit) {
      retire(std::move(worker), /*orderly=*/false);
    } else if (const std::optional<ProcessLost> bad = worker->quit(/*orderly=*/true);
               bad && !is_fault(result.outcome)) {
      blame(result, at_exit(*bad), " at exit");
    }
    return std::move(result);
  }
}

bool WorkerPool::is_lost_without_backend(const PlannedCase& planned, const CaseRequest& request) {
  if (!can_go_without_backend_) {
    return false;
  }
  retire_shared_worker();
  return run_in(*start(WorkerKind::unloaded), planned, request).second.has_value();
}

bool WorkerPool::can_run_scripts() const {
  return can_go_without_backend_ && !factory_.host_info().python_version.empty();
}

bool WorkerPool::passes_in_new_process(const std::string& script) {
  if (!can_run_scripts()) {
    return false;
  }
  retire_shared_worker();
  const std::unique_ptr<Worker> worker = start(WorkerKind::unloaded);
  try {
    const bool passes = worker->passes(script);
    worker->quit(/*orderly=*/false);
    return passes;
  } catch (const ProcessLost&) {
    return false;
  }
}

std::optional<KnownOverloads> WorkerPool::kernels() {
  if (!shared_) {
    shared_ = start(WorkerKind::shared);
  }
  try {
    return shared_->kernels();
  } catch (ProcessLost& lost) {
    // The question never comes to the backend, so this is a loss between cases.
    lost.request_unread = true;
    note_bad_exit(*shared_, lost);
    shared_.reset();
    return std::nullopt;
  }
}

void WorkerPool::check_health(const Result& result) {
  // A device may refuse a call by giving up for good. The operator engine sees to that itself.
  const bool was_refused =
      result.outcome == Outcome::unsupported && result.op.name.empty() && result.cause.empty();
  if ((result.outcome == Outcome::fail || was_refused || has_invalid_inputs(result.id)) && shared_ &&
      !shared_->healthy()) {
    shared_.reset();
  }
}

void WorkerPool::retire_shared_worker() {
  if (shared_) {
    retire(std::move(shared_), /*orderly=*/true);
  }
}

void WorkerPool::retire(std::unique_ptr<Worker> worker, bool orderly) {
  if (const std::optional<ProcessLost> bad = worker->quit(orderly)) {
    note_bad_exit(*worker, *bad);
    return;
  }
  ++exits_.seen;
  exits_.orderly += orderly ? 1 : 0;
}

void WorkerPool::note_bad_exit(const Worker& worker, const ProcessLost& lost) {
  ++exits_.seen;
  if (exits_.bad) {
    return;
  }
  const std::vector<const Case*>& history = worker.history();
  BadExit bad{.lost = at_exit(lost), .message = "a worker " + lost.what};
  if (lost.request_unread) {
    bad.message += " between cases";
    bad.lost.evidence.step = "waiting for the next case";
  } else {
    bad.message += " at exit";
    if (history.size() <= kCasesNamed) {
      bad.cases = last_cases(worker);
    }
  }
  if (!history.empty()) {
    bad.message += ", after " + history.back()->id;
  }
  if (history.size() > 1) {
    bad.message += " and " + counted(history.size() - 1, "earlier case");
  }
  exits_.bad = std::move(bad);
}

ExitRecord WorkerPool::review_exits() {
  retire_shared_worker();
  const bool decided = exits_.bad ? exits_.bad->cases && exits_.bad->cases->empty() : exits_.orderly > 0;
  if (decided) {
    return exits_;
  }
  // If this exit is bad too, it is the simpler one to show.
  std::optional<BadExit> earlier = std::exchange(exits_.bad, std::nullopt);
  retire(start(WorkerKind::shared), /*orderly=*/true);
  if (!exits_.bad && earlier) {
    earlier->lost.evidence.hint = "a worker that only loads the backend exits cleanly";
    exits_.bad = std::move(earlier);
  }
  return exits_;
}

}  // namespace conform
