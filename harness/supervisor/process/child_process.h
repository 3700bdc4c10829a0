#pragma once

#include <nlohmann/json_fwd.hpp>

#include <optional>
#include <string>

#include "harness/protocol/answers.h"
#include "harness/results/result.h"
#include "harness/supervisor/process/event_loop.h"
#include "harness/supervisor/process/processes.h"
#include "harness/supervisor/process/worker_pipes.h"

namespace conform {

/// Thrown when a host died, overran its deadline or spoke nonsense. The process is gone by then.
struct ProcessLost {
  Outcome outcome = Outcome::crash;  ///< Or `timeout`.
  std::string what;                  ///< Completes "the worker ...".
  Evidence evidence;
  bool request_unread = false;  ///< It never saw the last request, which is therefore not the cause.
  ProgramInProgress in_progress;
};

/// Makes the loss the result. `when` ends the message.
void blame(Result& result, const ProcessLost& lost, const std::string& when = "");
/// The loss, laid to the exit of the process unless it has a step.
ProcessLost at_exit(ProcessLost lost);

/// One host process, warm parent or worker, and all that it starts. None of that outlives this object.
/// The calls that wait throw ProcessLost or Interrupted.
class ChildProcess {
 public:
  explicit ChildProcess(EventLoop& loop) : loop_(loop) {}
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  /// Starts `launch` with the protocol's arguments added. A `wrapped` host runs under a launcher.
  void spawn(Launch launch, const std::string& mode, bool wrapped);
  /// Takes charge of a child that the warm parent made for this set of pipes.
  void adopt(pid_t child);
  /// Believes the id that the host gave for itself only if it is one of our descendants.
  void note_own_id(pid_t claimed);

  WorkerPipes& pipes() { return pipes_; }

  template <typename Request>
  void send(const Request& request) {
    pipes_.messages().queue(protocol::encode(request));
  }

  /// The next answer, which must be of this type. Where `may_fail`, a protocol::Failed in its place is
  /// thrown.
  template <typename Answer>
  Answer receive(double seconds, bool may_fail = false) {
    const std::string line = next_line(seconds);
    const nlohmann::json json = parse_answer(line);
    if (std::optional<Answer> answer = read_answer<Answer>(json)) {
      return std::move(*answer);
    }
    if (const auto failed = may_fail ? read_answer<protocol::Failed>(json) : std::nullopt) {
      throw protocol::Failed(*failed);
    }
    reject(line);
  }

  /// A deadline is for lack of progress: each step of the host starts the `seconds` again.
  double seconds_left(double seconds, Clock::time_point start) const;
  /// Whether `receive` would not have to wait.
  bool is_ready() { return pipes_.messages().has_line() || exited(); }
  /// Ends a host that has not done what was `awaited`, such as "answer", in that time.
  [[noreturn]] void lose_to_deadline(const std::string& awaited, double seconds);
  /// Waits for exit code 0.
  void await_clean_exit(double seconds);
  /// Ends a host whose answer made no sense.
  [[noreturn]] void reject(const std::string& answer);

 private:
  std::string next_line(double seconds);
  bool exited();
  void signal_all(int signal) const;
  void request_stacks();
  void end();
  [[noreturn]] void lose_to_exit();
  [[noreturn]] void lose(ProcessLost lost);

  EventLoop& loop_;
  WorkerPipes pipes_;
  pid_t child_ = 0;   ///< The process that we wait for; zero before the start and after the end.
  pid_t own_id_ = 0;  ///< The host proper, which under a launcher may be another process.
  bool wrapped_ = false;
  bool answered_ = false;
  std::optional<ExitStatus> status_;
};

}  // namespace conform
