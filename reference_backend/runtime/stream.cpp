#include "reference_backend/runtime/stream.h"

#include <atomic>

#include "reference_backend/runtime/scheduler.h"
#include "reference_backend/runtime/trace.h"

namespace openreg::runtime {
namespace {

std::atomic<bool> launch_blocking{false};

void wait_for(Scheduler& scheduler, Point point) {
  scheduler.run_until(point);
  Scheduler::raise_failure(point);
}

void check_not_captured(const std::shared_ptr<Capture>& capture) {
  if (capture) {
    capture->refuse_wait();
  }
}

}  // namespace

Stream next_stream(int device) { return Scheduler().next_stream(device); }

void* native_handle(Stream stream) { return &Scheduler().queue(stream); }

void launch(Stream stream, std::function<void()> task, std::size_t held_bytes, TaskKind kind) {
  Scheduler scheduler;
  Queue& queue = scheduler.queue(stream);
  if (queue.capture) {
    queue.capture->work.emplace_back([task = std::move(task), held_bytes, kind](Stream replaying) {
      launch(replaying, task, held_bytes, kind);
    });
    return;
  }
  const Point done =
      scheduler.submit(queue, {.task = traced(stream, kind, std::move(task)), .held_bytes = held_bytes});
  if (launch_blocking) {
    wait_for(scheduler, done);
  }
}

void set_launch_blocking(bool blocking) noexcept { launch_blocking = blocking; }

bool query(Stream stream) {
  Scheduler scheduler;
  check_not_captured(scheduler.queue(stream).capture);
  return scheduler.poll(scheduler.queue(stream).end());
}

void synchronize(Stream stream) {
  Scheduler scheduler;
  check_not_captured(scheduler.queue(stream).capture);
  wait_for(scheduler, scheduler.queue(stream).end());
}

void synchronize_device(int device) {
  Scheduler scheduler;
  for (int id = 0; id < streams_per_device; ++id) {
    check_not_captured(scheduler.queue({device, id}).capture);
  }
  for (const Point end : scheduler.drain(device)) {
    Scheduler::raise_failure(end);
  }
}

void drain_device(int device) { Scheduler().drain(device); }

void Event::record(Stream stream) {
  Scheduler scheduler;
  Queue& queue = scheduler.queue(stream);
  auto timestamp = timing_ ? std::make_shared<std::int64_t>() : nullptr;
  const Point point = timing_ ? scheduler.submit(queue, {.timestamp = timestamp}) : queue.end();
  stream_ = stream;
  position_ = point.position;
  nanoseconds_ = std::move(timestamp);
  capture_ = queue.capture;
}

void Event::block(Stream stream) const {
  Scheduler scheduler;
  Queue& waiting = scheduler.queue(stream);
  if (const std::shared_ptr<Capture> capture = capture_.lock(); capture && waiting.capture != capture) {
    check_not_captured(waiting.capture);
    waiting.capture = capture;
    capture->queues.push_back(&waiting);
  } else if (!capture && stream != stream_) {
    scheduler.submit(waiting, {.after = {&scheduler.queue(stream_), position_}});
  }
}

bool Event::query() const {
  Scheduler scheduler;
  check_not_captured(capture_.lock());
  return scheduler.poll({&scheduler.queue(stream_), position_});
}

bool Event::is_reached() const {
  Scheduler scheduler;
  return Point{&scheduler.queue(stream_), position_}.is_reached();
}

void Event::synchronize() const {
  Scheduler scheduler;
  check_not_captured(capture_.lock());
  wait_for(scheduler, {&scheduler.queue(stream_), position_});
}

double Event::milliseconds_until(const Event& end) const {
  Scheduler scheduler;
  for (const Event* event : {this, &end}) {
    if (!event->nanoseconds_) {
      throw Error(ErrorCode::invalid_event, "elapsed time needs two recorded events with timing enabled");
    }
    if (!Point{&scheduler.queue(event->stream_), event->position_}.is_reached()) {
      throw Error(ErrorCode::not_ready, "elapsed time needs two completed events; synchronize them first");
    }
  }
  return static_cast<double>(*end.nanoseconds_ - *nanoseconds_) / 1e6;
}

}  // namespace openreg::runtime
