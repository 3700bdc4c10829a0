#include "reference_backend/runtime/scheduler.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

#include "reference_backend/runtime/device.h"

namespace openreg::runtime {
namespace {

struct DeviceQueues {
  std::array<Queue, streams_per_device> queues;
  int last_handed_out = 0;
};

std::int64_t now_in_nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// Takes the task by value, so that what it holds is released here too, outside the lock.
// NOLINTNEXTLINE(performance-unnecessary-value-param)
std::optional<std::string> run_task(std::function<void()> task) {
  try {
    task();
    return std::nullopt;
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "unknown exception";
  }
}

std::optional<std::string> take_failure(Point point) {
  if (point.queue == nullptr || !point.queue->failure || point.queue->failure->position > point.position) {
    return std::nullopt;
  }
  return std::exchange(point.queue->failure, std::nullopt)->message;
}

}  // namespace

struct Scheduler::State {
  std::mutex mutex;
  std::condition_variable progress;
  std::vector<DeviceQueues> devices = std::vector<DeviceQueues>(config().device_count);
  std::uint64_t submissions = 0;
};

bool Point::is_reached() const { return queue == nullptr || queue->completed >= position; }

Scheduler::State& Scheduler::shared_state() {
  initialize();
  // Never destroyed: other threads and static destructors may use the device during exit.
  static auto* const state = new State;
  return *state;
}

Scheduler::Scheduler() : state_(shared_state()), lock_(state_.mutex) {}

Queue& Scheduler::queue(Stream stream) {
  check_device(stream.device);
  if (stream.id < 0 || stream.id >= streams_per_device) {
    throw Error(ErrorCode::invalid_stream, "there is no stream " + std::to_string(stream.id));
  }
  return state_.devices[stream.device].queues[stream.id];
}

Stream Scheduler::next_stream(int device) {
  check_device(device);
  int& id = state_.devices[device].last_handed_out;
  id = id % (streams_per_device - 1) + 1;
  return {device, id};
}

Point Scheduler::submit(Queue& queue, Entry entry) {
  queue.held_bytes += entry.held_bytes;
  queue.entries.push_back(std::move(entry));
  queue.last_used = ++state_.submissions;
  const Point point{&queue, ++queue.submitted};
  retire_markers(queue);
  while (queue.entries.size() > max_queued_tasks ||
         (queue.held_bytes > max_queued_bytes && queue.entries.size() > 1)) {
    run_until({&queue, queue.completed + 1});
  }
  return point;
}

void Scheduler::run_until(Point point) {
  while (!point.is_reached()) {
    Queue& queue = *point.queue;
    if (queue.running) {
      state_.progress.wait(lock_);
    } else if (const Point after = queue.entries.front().after; !after.is_reached()) {
      // An entry only waits for older ones, so this recurses at most once for each queue.
      run_until(after);
    } else {
      run_front(queue);
    }
  }
}

bool Scheduler::poll(Point point) {
  Queue& queue = *point.queue;
  retire_markers(queue);
  if (point.is_reached()) {
    return true;
  }
  if (!queue.running) {
    const std::uint64_t stride = queue.poll_stride;
    queue.poll_stride = std::min<std::uint64_t>(2 * stride, max_queued_tasks);
    run_until({&queue, std::min(point.position, queue.completed + stride)});
  }
  return false;
}

std::vector<Point> Scheduler::drain(int device) {
  check_device(device);
  std::vector<Point> ends;
  for (Queue& queue : state_.devices[device].queues) {
    if (queue.submitted > 0) {
      ends.push_back(queue.end());
    }
  }
  std::ranges::sort(ends, std::greater(), [](Point end) { return end.queue->last_used; });
  for (const Point end : ends) {
    run_until(end);
  }
  return ends;
}

void Scheduler::raise_failure(Point point) {
  if (const auto message = take_failure(point)) {
    throw Error(ErrorCode::task_failed, "work queued earlier failed: " + *message);
  }
}

void Scheduler::run_front(Queue& queue) {
  Entry entry = std::move(queue.entries.front());
  queue.entries.pop_front();
  queue.held_bytes -= entry.held_bytes;

  // A failure travels with the wait, to whoever would consume the bad data.
  std::optional<std::string> failure = queue.failure ? std::nullopt : take_failure(entry.after);
  if (entry.task) {
    queue.running = true;
    lock_.unlock();
    failure = run_task(std::move(entry.task));
    lock_.lock();
    queue.running = false;
    state_.progress.notify_all();
  }
  if (entry.timestamp) {
    *entry.timestamp = now_in_nanoseconds();
  }

  ++queue.completed;
  if (failure && !queue.failure) {
    queue.failure = Failure{queue.completed, std::move(*failure)};
  }
  if (queue.entries.empty()) {
    queue.poll_stride = 1;
  }
}

// Timestamps and satisfied waits are not work, and do not make a stream busy.
void Scheduler::retire_markers(Queue& queue) {
  while (!queue.running && !queue.entries.empty() && !queue.entries.front().task &&
         queue.entries.front().after.is_reached()) {
    run_front(queue);
  }
}

}  // namespace openreg::runtime
