#include "cases/streams/race.h"

#include <ATen/ops/empty.h>
#include <c10/core/StreamGuard.h>

namespace conform {
namespace {

struct Reading {
  at::Tensor seen;
  at::Tensor written;
};

/// The producer first makes `delay` large copies, which hold real hardware up.
Reading race(Probe& probe, int delay, const Ordering& ordering) {
  const c10::Stream producer = probe.guard().getNewStream(probe.device());
  const c10::Stream consumer = probe.guard().getNewStream(probe.device());
  const at::Tensor written = probe.host_values({256});
  const at::Tensor fresh = probe.upload(written);
  const at::Tensor slot = probe.upload(probe.host_values({256}));
  const at::Tensor seen = probe.upload(probe.host_values({256}));
  const at::Tensor ballast = at::empty({2, delay == 0 ? 1 : int64_t{1} << 20}, probe.options());
  // A blocking read settles the uploads without relying on what is being tested.
  probe.read_back(seen);

  // Reading on each stream in turn waits for it, again without synchronize.
  Reading reading = {.written = written};
  const c10::StreamGuard on_producer(producer);
  for (int round = 0; round < delay; ++round) {
    ballast[0].copy_(ballast[1]);
  }
  slot.copy_(fresh);
  {
    const c10::StreamGuard on_consumer(consumer);
    ordering(producer, consumer);
    seen.copy_(slot);
    reading.seen = probe.read_back(seen);
  }
  probe.read_back(slot);
  return reading;
}

}  // namespace

void expect_ordered(Probe& probe, const std::string& label, const Ordering& ordering) {
  for (const int delay : {0, 32}) {
    probe.step("the control, with no wait");
    const Reading control = race(probe, delay, [](auto&, auto&) {});
    probe.step(label);
    const Reading reading = race(probe, delay, ordering);
    probe.expect_same(reading.seen, reading.written, "what the consumer stream read");
    if (!control.seen.equal(control.written)) {
      return;
    }
  }
  probe.skip(SkipKind::inconclusive, "the consumer saw the new data even with no wait");
}

}  // namespace conform
