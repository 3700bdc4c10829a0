#include "reference_backend/runtime/trace.h"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <utility>

namespace openreg::runtime {
namespace {

std::atomic<bool> tracing{false};
thread_local std::vector<std::uint64_t> correlations;

struct Trace {
  std::mutex mutex;
  std::vector<std::shared_ptr<Activity>> activities;
};

Trace& trace() {
  // Never destroyed: other threads may launch during exit.
  static auto* const instance = new Trace;
  return *instance;
}

std::vector<std::shared_ptr<Activity>> take_activities() {
  const std::scoped_lock lock(trace().mutex);
  return std::exchange(trace().activities, {});
}

std::int64_t now() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace

void start_tracing() {
  take_activities();
  tracing = true;
}

std::vector<Activity> stop_tracing() {
  tracing = false;
  std::vector<Activity> finished;
  std::uint32_t drained = 0;
  for (const std::shared_ptr<Activity>& activity : take_activities()) {
    if (const std::uint32_t bit = 1U << activity->stream.device; (drained & bit) == 0) {
      drain_device(activity->stream.device);
      drained |= bit;
    }
    // A task that threw has no end.
    if (activity->ended != 0) {
      finished.push_back(*activity);
    }
  }
  return finished;
}

void push_correlation(std::uint64_t id) { correlations.push_back(id); }

void pop_correlation() {
  if (!correlations.empty()) {
    correlations.pop_back();
  }
}

std::function<void()> traced(Stream stream, TaskKind kind, std::function<void()> task) {
  if (!tracing) {
    return task;
  }
  auto activity =
      std::make_shared<Activity>(Activity{.stream = stream,
                                          .kind = kind,
                                          .correlation = correlations.empty() ? 0 : correlations.back(),
                                          .thread = gettid(),
                                          .launched = now()});
  const std::scoped_lock lock(trace().mutex);
  trace().activities.push_back(activity);
  return [activity, task = std::move(task)] {
    activity->started = now();
    task();
    activity->ended = now();
  };
}

}  // namespace openreg::runtime
