// Each way to wait for a stream, judged by the data that is there afterwards.

#include <ATen/ops/empty.h>
#include <c10/core/Event.h>

#include <thread>

#include "harness/base/errors.h"
#include "harness/device/torch_compat.h"
#include "harness/probe/race.h"

namespace conform {
namespace {

using at::Tensor;

/// The supervisor's deadline ends a poll that never succeeds.
template <typename Pollable>
void poll(const Pollable& pollable) {
  while (!pollable.query()) {
    std::this_thread::yield();
  }
}

/// The wait that the case's `wait` parameter names. Make it before any work is queued.
class Wait {
 public:
  Wait(Probe& probe, Race& race, c10::Stream producer)
      : probe_(probe), name_(probe.text("wait")), producer_(producer), bystander_(producer) {
    if (name_ == "relay" || name_ == "block_then_record") {
      bystander_ = race.new_stream(producer.device());
    }
    if (probe.has_parameter("recorded_before")) {
      event_.record(producer);
      event_.synchronize();
      poll(event_);
    }
  }

  /// Orders what the host or `consumer` does next after what the producer has been given.
  void apply(c10::Stream consumer) {
    if (name_ == "stream_synchronize") {
      producer_.synchronize();
    } else if (name_ == "wait_stream") {
      if (!probe_.is_implemented([&] { wait_stream(consumer, producer_); })) {
        probe_.unsupported("waitStream is not implemented");
      }
    } else if (name_ == "stream_query") {
      poll(producer_);
    } else if (name_ == "device_synchronize") {
      probe_.guard().synchronizeDevice(producer_.device_index());
    } else {
      event_.record(producer_);
      wait_for_event(consumer);
    }
  }

 private:
  void wait_for_event(c10::Stream consumer) {
    if (name_ == "event_synchronize") {
      event_.synchronize();
    } else if (name_ == "event_query") {
      poll(event_);
    } else if (name_ == "block") {
      event_.block(consumer);
    } else if (name_ == "block_then_record") {
      event_.block(consumer);
      event_.record(bystander_);
    } else if (name_ == "block_then_destroy") {
      const c10::Event short_lived = std::move(event_);
      short_lived.block(consumer);
    } else if (name_ == "relay") {
      event_.block(bystander_);
      relayed_.record(bystander_);
      relayed_.block(consumer);
    } else {
      throw HarnessError("no wait is named " + name_);
    }
  }

  Probe& probe_;
  std::string name_;
  c10::Stream producer_;
  c10::Stream bystander_;
  c10::Event event_{device_type()};
  c10::Event relayed_{device_type()};
};

// Neither stream is current at the wait, so a backend that takes the current one for either shows.
void expect_stream_sees(Probe& probe) {
  expect_ordered(probe, "reading on another stream after " + probe.text("wait"), [&](Race& race, bool waits) {
    const c10::Stream producer = race.new_stream(probe.device());
    const c10::Stream consumer = race.new_stream(probe.device());
    const Tensor wanted = race.values();
    const Tensor source = race.settled(wanted);
    const Tensor slot = race.settled(race.values());
    const Tensor seen = race.settled(race.values());
    Wait wait(probe, race, producer);
    {
      const OnStream on_producer(producer);
      race.hold_up(producer);
      slot.copy_(source);
    }
    if (waits) {
      wait.apply(consumer);
    }
    const OnStream on_consumer(consumer);
    return Reading{probe.read_back(seen.copy_(slot)), wanted};
  });
}

// A device with a single queue orders all its streams. Only the host can see that it does not wait.
void expect_host_sees(Probe& probe) {
  expect_ordered(probe, "reading a non-blocking download after " + probe.text("wait"),
                 [&](Race& race, bool waits) {
                   const c10::Stream stream = race.current_stream(probe.device());
                   const Tensor wanted = race.values();
                   const Tensor source = race.settled(wanted);
                   const auto host = at::TensorOptions().pinned_memory(probe.has("pinned_memory"));
                   const Tensor landing = race.keep(at::empty(wanted.sizes(), host).zero_());
                   Wait wait(probe, race, stream);
                   race.hold_up(stream);
                   landing.copy_(source, /*non_blocking=*/true);
                   if (waits) {
                     wait.apply(stream);
                   }
                   return Reading{landing.clone(), wanted};
                 });
}

}  // namespace

CONFORM_PROBE(stream_sees_after_wait) { expect_stream_sees(probe); }

CONFORM_PROBE(host_sees_after_wait) { expect_host_sees(probe); }

// Events with no handle count as absent, which is harmless only if they refuse or nothing is queued.
CONFORM_PROBE(event_waits_or_refuses) {
  const bool by_stream = probe.text("wait") == "block";
  probe.step("recording an event and waiting for it");
  const std::optional<Raised> refusal = probe.attempt([&] {
    const c10::Stream stream = probe.guard().getStream(probe.device());
    c10::Event event(device_type());
    event.record(stream);
    by_stream ? event.block(stream) : event.synchronize();
  });
  if (refusal) {
    probe.expect(!probe.has("events"), "a backend that records events can wait for them", refusal->text());
  } else {
    by_stream ? expect_stream_sees(probe) : expect_host_sees(probe);
  }
}

// The slot is read on its own device, once the consumer has finished: a copy between the devices might
// wait for the producer of its own accord.
CONFORM_PROBE(event_orders_devices) {
  expect_ordered(probe, "waiting for an event of the other device", [&](Race& race, bool waits) {
    const c10::Stream producer = race.new_stream(probe.other_device());
    const c10::Stream consumer = race.new_stream(probe.device());
    const Tensor wanted = race.values();
    const Tensor source = race.settled(wanted, probe.other_device());
    const Tensor slot = race.settled(race.values(), probe.other_device());
    const Tensor from = race.settled(race.values());
    const Tensor to = race.settled(race.values());
    {
      const OnStream on_producer(producer);
      race.hold_up(producer);
      slot.copy_(source);
    }
    c10::Event event(device_type());
    if (waits) {
      event.record(producer);
      event.block(consumer);
    }
    const OnStream on_consumer(consumer);
    probe.read_back(to.copy_(from));
    return Reading{probe.read_back(slot), wanted};
  });
}

}  // namespace conform
