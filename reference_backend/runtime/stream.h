// Streams and events.
//
// The device has no thread of its own. Queued work stays queued until something waits for it, and then
// the waiting thread runs exactly the work that it depends on. A missing wait therefore gives stale
// data on every run, not on one in a thousand. Work still queued at exit is dropped.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

#include "reference_backend/runtime/error.h"

namespace openreg::runtime {

/// Stream 0 is a device's default stream. It does not synchronise with the others.
inline constexpr int streams_per_device = 65;

/// Beyond either limit, launching on a stream first runs its oldest work.
inline constexpr std::size_t max_queued_tasks = 4096;
inline constexpr std::size_t max_queued_bytes = std::size_t{256} << 20;

/// Names a queue that lasts as long as the process.
struct Stream {
  int device = 0;
  int id = 0;

  friend bool operator==(const Stream&, const Stream&) = default;
};

/// Hands out the streams other than the default one, in turn.
Stream next_stream(int device);

/// An address that identifies the stream, and must not be freed.
void* native_handle(Stream stream);

/// What a trace calls a task.
enum class TaskKind { kernel, copy };

/// Queues `task`, which must not launch or wait. `held_bytes` is the host memory that it keeps alive.
/// If it throws, later work still runs, and the first synchronize() that covers it throws once.
void launch(Stream stream, std::function<void()> task, std::size_t held_bytes = 0,
            TaskKind kind = TaskKind::kernel);

/// Makes every launch wait for its task, so that an error surfaces at the call that caused it.
void set_launch_blocking(bool blocking) noexcept;

/// Whether all queued work was done at the call. Each "no" lets the stream advance, twice as far as the
/// last did, so a polling loop ends soon.
bool query(Stream stream);
void synchronize(Stream stream);

/// Runs every stream of the device, the one used last first: the order that best exposes a missing wait.
void synchronize_device(int device);

/// As synchronize_device(), but leaves errors from queued work for the next synchronize().
void drain_device(int device);

struct Capture;

/// A point in a stream's work. One that was never recorded counts as reached.
class Event {
 public:
  explicit Event(bool timing = false) : timing_(timing) {}

  /// Moves the event to the present end of `stream`. Earlier calls to block() keep the old point.
  void record(Stream stream);

  /// Makes work queued on `stream` from now on wait for the event. The caller does not wait.
  void block(Stream stream) const;

  /// Polls, as query(Stream) does.
  bool query() const;

  /// Like query(), but never lets work advance. For bookkeeping that must not hide a race.
  bool is_reached() const;

  void synchronize() const;

  /// Both events must have timing, and be recorded and reached.
  double milliseconds_until(const Event& end) const;

 private:
  bool timing_;
  Stream stream_;
  std::uint64_t position_ = 0;
  std::shared_ptr<std::int64_t> nanoseconds_;
  std::weak_ptr<Capture> capture_;  ///< Of the stream, when the event was recorded.
};

}  // namespace openreg::runtime
