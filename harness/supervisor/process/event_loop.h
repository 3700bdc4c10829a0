#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <map>
#include <set>
#include <vector>

#include "harness/supervisor/process/worker_pipes.h"

namespace conform {

using Clock = std::chrono::steady_clock;

Clock::time_point after_seconds(double seconds);
double seconds_since(Clock::time_point start);

/// Thrown when the user or the system asks the run to stop.
struct Interrupted {
  int signal = 0;
};

/// The one place where the supervisor waits: for the pipes of every host, for children and for signals.
/// It makes this process a subreaper. SIGINT, SIGTERM and SIGHUP stay blocked after it is gone, so that a
/// second one cannot cut the reports short.
class EventLoop {
 public:
  /// `heartbeat` is called at least a few times a second during a wait.
  explicit EventLoop(std::function<void()> heartbeat);

  /// Serves `pipes`, whose host is the child `pid`. Call it again when that changes.
  void watch(WorkerPipes& pipes, pid_t pid) { children_[&pipes] = pid; }
  void forget(WorkerPipes& pipes) { children_.erase(&pipes); }

  /// Serves every set of pipes until `done` holds, and says whether it does. After the deadline it still
  /// looks once: the supervisor itself may have been stopped meanwhile. It also looks whenever one of
  /// `descriptors` can be read; `done` must then read it.
  bool wait_until(Clock::time_point deadline, const std::function<bool()>& done,
                  const std::vector<int>& descriptors = {});

  bool interrupted() const { return interrupt_ != 0; }
  void throw_if_interrupted() const;

  /// Children that are no watched host's: what ended hosts left behind.
  std::vector<pid_t> strays() const;
  /// Kills and collects them, and then the orphans that this makes.
  void end_strays();

 private:
  void serve(Clock::time_point deadline, const std::vector<int>& descriptors);
  void read_signals();

  std::function<void()> heartbeat_;
  Descriptor signals_;
  int interrupt_ = 0;
  std::map<WorkerPipes*, pid_t> children_;
  /// Children from before our exec, such as the `tee` of a shell's redirection, and any that outlived
  /// SIGKILL.
  std::set<pid_t> spared_;
};

}  // namespace conform
