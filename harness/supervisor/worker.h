#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harness/catalog/plan.h"
#include "harness/results/skip_rules.h"
#include "harness/supervisor/options.h"
#include "harness/supervisor/process/child_process.h"

namespace conform {

/// Thrown when a worker could not be brought to the point of running cases.
struct StartFailed {
  enum class Kind { refused, bad_input, died, hung };

  Kind kind = Kind::refused;
  LoadFailure failure;
};

/// The host's command, without the protocol's arguments, and its environment.
Launch launch_for(const WorkerOptions& options);

/// What a worker is told of a case besides its definition.
struct CaseRequest {
  std::map<std::string, bool> capabilities;
  nlohmann::json more_parameters = nlohmann::json::object();
  protocol::OperatorSearch search;
  std::string program;  ///< For `search.has_program`.
  bool traces = false;
};

/// A configured worker, seen as the requests that it serves.
class Worker {
 public:
  Worker(std::unique_ptr<ChildProcess> process, const Deadlines& deadlines)
      : process_(std::move(process)), deadlines_(deadlines) {}

  /// Throws ProcessLost.
  Result run(const PlannedCase& planned, const CaseRequest& request);
  /// The halves of `run`, for workers that run a case together.
  void begin(const PlannedCase& planned, const CaseRequest& request);
  Result finish(const PlannedCase& planned);
  double seconds_allowed(const Case& definition) const;
  /// The overloads that need a backend kernel. Throws ProcessLost.
  KnownOverloads kernels();
  /// Whether the Python exits with 0. Throws ProcessLost.
  bool passes(const std::string& script);
  /// Whether the device still does a small round trip. A worker that does not is of no further use.
  bool healthy();
  /// Asks the worker to exit, and returns what was wrong with how it did.
  std::optional<ProcessLost> quit(bool orderly);
  /// The halves of `quit`.
  void ask_to_quit(bool orderly);
  std::optional<ProcessLost> await_exit();

  ChildProcess& process() { return *process_; }
  /// The cases that it has finished, in order.
  const std::vector<const Case*>& history() const { return history_; }

 private:
  std::unique_ptr<ChildProcess> process_;
  Deadlines deadlines_;
  std::vector<const Case*> history_;
};

/// Starts workers: forks of a warm parent, which it keeps alive, or a new program each.
class WorkerFactory {
 public:
  WorkerFactory(EventLoop& loop, const WorkerOptions& options);

  /// Throws StartFailed.
  std::unique_ptr<Worker> start(WorkerKind kind);

  /// What the latest host, and the latest load, said of themselves.
  const RuntimeInfo& host_info() const { return host_info_; }
  const BackendInfo& backend_info() const { return backend_info_; }
  /// The files that made up the backend at its first load.
  const std::vector<std::string>& backend_files() const { return *backend_files_; }

 private:
  std::unique_ptr<ChildProcess> spawn(const std::string& mode);
  std::unique_ptr<ChildProcess> fork_worker();
  std::unique_ptr<ChildProcess> fork_from_parent();
  void greet(ChildProcess& process);
  void load(ChildProcess& process, bool initialize);

  EventLoop& loop_;
  const WorkerOptions& options_;
  Launch launch_;
  std::unique_ptr<ChildProcess> parent_;
  RuntimeInfo host_info_;
  BackendInfo backend_info_;
  std::optional<std::vector<std::string>> backend_files_;
};

}  // namespace conform
