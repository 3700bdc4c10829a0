#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "harness/supervisor/case_runner.h"

namespace conform {

/// Runs several cases at once, for --jobs.
///
/// Each lane is a fork of the supervisor with workers of its own, and is their reaper: what one worker leaves
/// behind can then be killed without touching another's. Lane i takes the devices in an order that starts at
/// the i-th. No lane outlives this object, and the supervisor must start no worker while it exists.
class Lanes {
 public:
  Lanes(EventLoop& loop, const Plan& plan, const WorkerOptions& options, size_t count,
        CaseRunner::Notice notice);
  Lanes(const Lanes&) = delete;
  Lanes& operator=(const Lanes&) = delete;
  ~Lanes();

  size_t idle() const;
  bool all_idle() const { return idle() == lanes_.size(); }

  /// Gives the case at this index of the plan to an idle lane.
  void start(size_t index, const Briefing& briefing);
  /// The next case to end, and its index. Throws StartFailed, Interrupted and HarnessError.
  std::pair<size_t, Attempt> wait();
  /// Has the workers of idle lanes exit in order.
  void retire();

  /// Of all lanes, as they last reported.
  ExitRecord exits() const;

 private:
  struct Lane;

  std::pair<Lane*, nlohmann::json> receive();
  void end_all() noexcept;

  EventLoop& loop_;
  CaseRunner::Notice notice_;
  std::vector<std::unique_ptr<Lane>> lanes_;
};

}  // namespace conform
