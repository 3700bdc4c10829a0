#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/supervisor/worker.h"

namespace conform {

struct Attempt {
  Result result;
  std::vector<std::string> ran_after;  ///< For a fault: the last cases that its worker ran before it.
  std::set<int64_t> avoided;           ///< Of an operator case: the calls in which the CPU's kernel is lost.
  ProgramInProgress lost_in;
};

/// A worker that ended badly outside any case.
struct BadExit {
  ProcessLost lost;
  std::string message;
  /// The cases that lead to it, when they are known and few. Otherwise it takes the whole run.
  std::optional<std::vector<std::string>> cases;
};

/// The exits that are no single case's result.
struct ExitRecord {
  int64_t seen = 0;
  int64_t orderly = 0;
  std::optional<BadExit> bad;  ///< The first.

  void add(const ExitRecord& other);
};

/// Gives each case the worker that it asks for, with never more than one alive, but for the ranks of a case.
/// The calls throw StartFailed when no worker can be had, and Interrupted.
class WorkerPool {
 public:
  using Notice = std::function<void(const std::string&)>;

  /// `loaded_once` says that the backend is known to load.
  WorkerPool(EventLoop& loop, const WorkerOptions& options, Notice notice, bool loaded_once = false)
      : loop_(loop),
        factory_(loop, options),
        notice_(std::move(notice)),
        loaded_once_(loaded_once),
        can_go_without_backend_(options.import_first.empty()) {}

  const WorkerFactory& factory() const { return factory_; }

  /// Starts the first shared worker.
  void load_first();

  Attempt run(const PlannedCase& planned, const CaseRequest& request);
  /// In a new worker that runs nothing else.
  Result run_alone(const PlannedCase& planned, const CaseRequest& request);
  /// Whether a worker is lost in the case even with no backend loaded.
  bool is_lost_without_backend(const PlannedCase& planned, const CaseRequest& request);
  bool can_run_scripts() const;
  /// Whether a script that loads the backend itself is seen to exit with 0.
  bool passes_in_new_process(const std::string& script);

  /// The overloads that need a backend kernel; nothing when the shared worker is lost over the question.
  std::optional<KnownOverloads> kernels();

  /// After a result that may have harmed the device, drops the shared worker if that no longer works.
  void check_health(const Result& result);
  void retire_shared_worker();
  /// Ends it without judging its exit.
  void discard_shared_worker() { shared_.reset(); }

  ExitRecord& exits() { return exits_; }
  /// The exits so far. It tries a worker that runs no case, if none has yet exited in order or to narrow
  /// down a bad exit.
  ExitRecord review_exits();

 private:
  std::unique_ptr<Worker> start(WorkerKind kind);
  Result run_as_ranks(const PlannedCase& planned, const CaseRequest& request);
  void retire(std::unique_ptr<Worker> worker, bool orderly);
  void note_bad_exit(const Worker& worker, const ProcessLost& lost);

  EventLoop& loop_;
  WorkerFactory factory_;
  Notice notice_;
  bool loaded_once_;
  bool can_go_without_backend_;
  std::unique_ptr<Worker> shared_;
  ExitRecord exits_;
};

}  // namespace conform
