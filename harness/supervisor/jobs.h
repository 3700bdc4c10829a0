#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "harness/supervisor/worker_pool.h"

namespace conform {

/// Runs several cases at once, for --jobs.
///
/// Each job is a fork of the supervisor with workers of its own, and is their reaper: what one worker leaves
/// behind can then be killed without touching another's. Job i takes the devices in an order that starts at
/// the i-th. No job outlives this object, and the supervisor must start no worker while it exists.
class Jobs {
 public:
  Jobs(EventLoop& loop, const Plan& plan, const WorkerOptions& options, size_t count,
       WorkerPool::Notice notice);
  Jobs(const Jobs&) = delete;
  Jobs& operator=(const Jobs&) = delete;
  ~Jobs();

  size_t idle() const;
  bool all_idle() const { return idle() == jobs_.size(); }

  /// Gives the case at this index of the plan to an idle job.
  void start(size_t index, const CaseRequest& request);
  /// The next case to end, and its index. Throws StartFailed, Interrupted and HarnessError.
  std::pair<size_t, Attempt> wait();
  /// Has the workers of idle jobs exit in order.
  void retire();

  /// Of all jobs, as they last reported.
  ExitRecord exits() const;

 private:
  struct Job;

  std::pair<Job*, nlohmann::json> receive();
  void end_all() noexcept;

  EventLoop& loop_;
  WorkerPool::Notice notice_;
  std::vector<std::unique_ptr<Job>> jobs_;
};

}  // namespace conform
