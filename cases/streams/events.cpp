// Events as objects: their handles, their state and their clocks.

#include <c10/core/Event.h>
#include <malloc.h>

#include <chrono>
#include <cmath>
#include <set>

#include "harness/device/torch_compat.h"
#include "harness/probe/probe.h"

namespace conform {
namespace {

using Clock = std::chrono::steady_clock;

c10::Event recorded(const Probe& probe, c10::EventFlag flag = c10::EventFlag::PYTORCH_DEFAULT) {
  c10::Event event(device_type(), flag);
  event.record(probe.guard().getStream(probe.device()));
  return event;
}

c10::Event timed(const Probe& probe) { return recorded(probe, kTimingFlag); }

double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

int64_t heap_bytes_in_use() {
#if __GLIBC_PREREQ(2, 33)
  return static_cast<int64_t>(mallinfo2().uordblks);
#else
  return mallinfo().uordblks;
#endif
}

}  // namespace

CONFORM_PROBE(has_events) {
  c10::Event event(device_type());
  probe.step("recording an event");
  if (!probe.is_implemented([&] { event.record(probe.guard().getStream(probe.device())); })) {
    probe.absent("record is not implemented");
  }
  if (event.eventId() == nullptr) {
    probe.absent("recording creates no event");
  }
  probe.present();
}

CONFORM_PROBE(events_are_distinct) {
  std::vector<c10::Event> events;
  std::set<void*> handles;
  probe.step("recording 100 events, and keeping them");
  while (events.size() < 100) {
    handles.insert(events.emplace_back(recorded(probe)).eventId());
  }
  handles.erase(nullptr);
  probe.expect_equal(handles.size(), events.size(), "the count of distinct handles");
}

CONFORM_PROBE(event_completes) {
  const at::Tensor source = probe.upload(probe.host_values({64}));
  const at::Tensor copy = source.clone();
  const c10::Event event = probe.step("recording an event behind a copy", [&] { return recorded(probe); });
  if (probe.text("after") == "event") {
    probe.step("synchronizing the event", [&] { event.synchronize(); });
  } else {
    probe.step("synchronizing its stream", [&] { probe.guard().getStream(probe.device()).synchronize(); });
  }
  probe.expect_equal(event.query(), true, "query()");
  probe.expect_equal(event.query(), true, "a second query()");
}

// Handles that never recur may be serial numbers, and a heap that grows may be a cache. A leak shows both.
CONFORM_PROBE(events_are_freed) {
  constexpr int64_t kCount = 4000;
  constexpr int64_t kSmallestLeak = 16;
  std::vector<void*> handles(kCount);
  recorded(probe).synchronize();
  const int64_t before = heap_bytes_in_use();
  probe.step(c10::str("recording, synchronizing and destroying ", kCount, " events"));
  for (void*& handle : handles) {
    const c10::Event event = recorded(probe);
    event.synchronize();
    handle = event.eventId();
  }
  const int64_t growth = heap_bytes_in_use() - before;
  const bool recurs = std::ssize(std::set(handles.begin(), handles.end())) < kCount;
  probe.expect(recurs || growth < kCount * kSmallestLeak, "destroyed events give their memory back",
               c10::str("no handle was used twice, and the heap grew by ", growth, " bytes"));
}

CONFORM_PROBE(has_event_timing) {
  double elapsed = 0;
  probe.step("timing two events");
  const bool is_implemented = probe.is_implemented([&] {
    const c10::Event start = timed(probe);
    const c10::Event end = timed(probe);
    start.synchronize();
    end.synchronize();
    elapsed = start.elapsedTime(end);
  });
  if (!is_implemented) {
    probe.absent("elapsedTime is not implemented");
  }
  probe.expect(std::isfinite(elapsed), "the time is finite", c10::str("it is ", elapsed));
}

CONFORM_PROBE(elapsed_time_is_steady) {
  for (int round = 0; round < 20; ++round) {
    probe.step("timing two events with no work between them, twice");
    const c10::Event start = timed(probe);
    const c10::Event end = timed(probe);
    end.synchronize();
    const double elapsed = start.elapsedTime(end);
    probe.expect(elapsed >= 0, "the time is not negative", c10::str("it is ", elapsed, " ms"));
    probe.expect_equal(start.elapsedTime(end), elapsed, "the time, when asked again");
  }
}

// The host's clock brackets the device's from both sides, however busy the machine is. The margins leave
// room for a coarse clock, or one that stops while the device is idle; a wrong unit is off by 1000.
CONFORM_PROBE(elapsed_time_is_milliseconds) {
  const at::Tensor tensor = probe.upload(probe.host_small({512, 512}));
  probe.step("timing copies between two events");
  const auto before_start = Clock::now();
  const c10::Event start = timed(probe);
  start.synchronize();
  const auto after_start = Clock::now();
  while (milliseconds_since(after_start) < 10) {
    probe.read_back(tensor.clone());
  }
  const double least = milliseconds_since(after_start);
  const c10::Event end = timed(probe);
  end.synchronize();
  const double most = milliseconds_since(before_start);
  const double elapsed = start.elapsedTime(end);
  probe.expect(elapsed > least / 100 && elapsed < most * 10,
               c10::str("the time is near the ", least, " to ", most, " ms that the host measured"),
               c10::str("elapsedTime gives ", elapsed));
}

}  // namespace conform
