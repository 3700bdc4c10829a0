#include "reference_backend/runtime/capture.h"

#include <atomic>

#include "reference_backend/runtime/scheduler.h"

namespace openreg::runtime {

void Capture::refuse_wait() {
  is_spoilt = true;
  throw Error(ErrorCode::invalid_capture, "the host cannot wait for work that is being captured");
}

std::uint64_t begin_capture(Stream stream) {
  static std::atomic<std::uint64_t> last_id = 0;
  Scheduler scheduler;
  Queue& queue = scheduler.queue(stream);
  if (queue.capture) {
    throw Error(ErrorCode::invalid_capture, "the stream is capturing already");
  }
  queue.capture = std::make_shared<Capture>(Capture{.id = ++last_id, .queues = {&queue}});
  return queue.capture->id;
}

std::vector<Launcher> end_capture(Stream stream) {
  // Outlives the lock, since its tasks may own tensors.
  std::shared_ptr<Capture> capture;
  Scheduler scheduler;
  Queue& origin = scheduler.queue(stream);
  if (!origin.capture || origin.capture->queues.front() != &origin) {
    throw Error(ErrorCode::invalid_capture, "no capture began on this stream");
  }
  capture = origin.capture;
  for (Queue* queue : capture->queues) {
    queue->capture.reset();
  }
  if (capture->is_spoilt) {
    throw Error(ErrorCode::invalid_capture, "the capture was spoilt by an earlier error");
  }
  return std::move(capture->work);
}

std::uint64_t capture_id(Stream stream) {
  Scheduler scheduler;
  const Queue& queue = scheduler.queue(stream);
  return queue.capture ? queue.capture->id : 0;
}

void launch_or_capture(Stream stream, const Launcher& launcher) {
  {
    Scheduler scheduler;
    if (const Queue& queue = scheduler.queue(stream); queue.capture) {
      queue.capture->work.push_back(launcher);
      return;
    }
  }
  launcher(stream);
}

}  // namespace openreg::runtime
