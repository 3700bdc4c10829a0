// Records when queued work ran, as a hardware tracing library does. Off, it costs a launch one atomic load.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "reference_backend/runtime/stream.h"

namespace openreg::runtime {

/// Times are nanoseconds since the Unix epoch.
struct Activity {
  Stream stream;
  TaskKind kind = TaskKind::kernel;
  std::uint64_t correlation = 0;  ///< The launching thread's innermost; 0 when it had none.
  int thread = 0;                 ///< The system's id of that thread.
  std::int64_t launched = 0;
  std::int64_t started = 0;
  std::int64_t ended = 0;
};

/// Neither initialises the device.
void start_tracing();
/// Runs the work that was launched since the start, and returns it in the order of its launch.
std::vector<Activity> stop_tracing();

/// Each thread has a stack of ids, by which a caller can tell what it launched.
void push_correlation(std::uint64_t id);
void pop_correlation();

/// For launch(): the task, made to record itself if tracing is on.
std::function<void()> traced(Stream stream, TaskKind kind, std::function<void()> task);

}  // namespace openreg::runtime
