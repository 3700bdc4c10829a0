// The queues behind streams and events. Internal to the runtime.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "reference_backend/runtime/capture.h"

namespace openreg::runtime {

struct Queue;

/// Reached once the first `position` entries of the queue have run.
struct Point {
  Queue* queue = nullptr;
  std::uint64_t position = 0;

  bool is_reached() const;
};

/// A task to run, a point in another queue to wait for, or a time to note.
struct Entry {
  std::function<void()> task;
  std::size_t held_bytes = 0;
  Point after;
  std::shared_ptr<std::int64_t> timestamp;
};

struct Failure {
  std::uint64_t position = 0;
  std::string message;
};

struct Capture {
  std::uint64_t id = 0;
  std::vector<Queue*> queues;  ///< It began on the first.
  std::vector<Launcher> work;
  bool is_spoilt = false;

  [[noreturn]] void refuse_wait();
};

struct Queue {
  std::deque<Entry> entries;
  std::uint64_t submitted = 0;
  std::uint64_t completed = 0;
  std::uint64_t last_used = 0;
  std::uint64_t poll_stride = 1;
  std::size_t held_bytes = 0;
  bool running = false;
  std::optional<Failure> failure;
  std::shared_ptr<Capture> capture;

  Point end() { return {this, submitted}; }
};

/// Exclusive access to all queues, for as long as it lives. The lock is let go while a task runs or
/// another thread's task is awaited, so streams run in parallel on the threads that wait for them.
class Scheduler {
 public:
  Scheduler();

  Queue& queue(Stream stream);
  Stream next_stream(int device);

  /// Returns the point just after the entry.
  Point submit(Queue& queue, Entry entry);

  void run_until(Point point);
  bool poll(Point point);

  /// Runs all work of the device, and returns the end of each queue.
  std::vector<Point> drain(int device);

  /// Throws, and forgets, a failure that happened before the point.
  static void raise_failure(Point point);

 private:
  struct State;
  static State& shared_state();

  void run_front(Queue& queue);
  void retire_markers(Queue& queue);

  State& state_;
  std::unique_lock<std::mutex> lock_;
};

}  // namespace openreg::runtime
