#pragma once

#include <nlohmann/json_fwd.hpp>

#include <optional>
#include <string>

#include "harness/model/result.h"
#include "harness/supervisor/channel.h"
#include "harness/supervisor/event_loop.h"
#include "harness/supervisor/processes.h"

namespace conform {

/// Thrown when a host died, overran its deadline or spoke nonsense. The process is gone by then.
struct HostLost {
  Outcome outcome = Outcome::crash;  ///< Or `timeout`.
  std::string what;                  ///< Completes "the worker ...".
  Evidence evidence;
  bool request_unread = false;  ///< It never saw the last request, which is therefore not the cause.
};

/// Makes the loss the result. `when` ends the message.
void blame(Result& result, const HostLost& lost, const std::string& when = "");
/// The loss, laid to the exit of the process unless it has a step.
HostLost at_exit(HostLost lost);

/// One host process, warm parent or worker, and all that it starts. None of that outlives this object.
/// The calls that wait throw HostLost or Interrupted.
class Host {
 public:
  explicit Host(EventLoop& loop) : loop_(loop) {}
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  ~Host();

  /// Starts `launch` with the protocol's arguments added. A `wrapped` host runs under a launcher.
  void spawn(Launch launch, const std::string& mode, bool wrapped);
  /// Takes charge of a child that the warm parent made for this channel.
  void adopt(pid_t child);
  /// Believes the id that the host gave for itself only if it is one of our descendants.
  void note_own_id(pid_t claimed);

  Channel& channel() { return channel_; }

  void send(const nlohmann::json& request);
  /// The next answer, whose type must be `type` or, where `may_fail`, "failed".
  nlohmann::json receive(const std::string& type, double seconds, bool may_fail = false);
  /// Whether `receive` would not have to wait.
  bool is_ready() { return channel_.has_line() || exited(); }
  /// Ends a host that has not done what was `awaited`, such as "answer", in that time.
  [[noreturn]] void lose_to_deadline(const std::string& awaited, double seconds);
  /// Waits for exit code 0.
  void await_clean_exit(double seconds);
  /// Ends a host whose answer made no sense.
  [[noreturn]] void reject(const std::string& answer);

 private:
  bool exited();
  void signal_all(int signal) const;
  void request_stacks();
  void end();
  [[noreturn]] void lose_to_exit();
  [[noreturn]] void lose(HostLost lost);

  EventLoop& loop_;
  Channel channel_;
  pid_t child_ = 0;   ///< The process that we wait for; zero before the start and after the end.
  pid_t own_id_ = 0;  ///< The host proper, which under a launcher may be another process.
  bool wrapped_ = false;
  bool answered_ = false;
  std::optional<ExitStatus> status_;
};

}  // namespace conform
