#include <c10/core/Event.h>
#include <c10/core/StreamGuard.h>

#include "cases/streams/race.h"

namespace conform {

CONFORM_PROBE(has_streams) {
  std::optional<c10::Stream> stream;
  probe.step("creating a stream");
  if (!probe.is_implemented([&] { stream = probe.guard().getNewStream(probe.device()); })) {
    probe.absent("getNewStream is not implemented");
  }
  if (stream->id() == probe.guard().getStream(probe.device()).id()) {
    probe.absent("a new stream is the current stream");
  }
  probe.expect_equal(stream->device_type(), c10::kPrivateUse1, "the new stream's device type");
}

CONFORM_PROBE(has_events) {
  c10::Event event(c10::kPrivateUse1);
  probe.step("recording an event");
  if (!probe.is_implemented([&] { event.record(probe.guard().getStream(probe.device())); })) {
    probe.absent("record is not implemented");
  }
  if (event.eventId() == nullptr) {
    probe.absent("recording creates no event");
  }
  probe.expect(event.was_marked_for_recording(), "the event counts as recorded");
}

CONFORM_PROBE(exchange_stream) {
  const c10::Stream before = probe.guard().getStream(probe.device());
  const c10::Stream stream = probe.guard().getNewStream(probe.device());
  probe.step("exchangeStream");
  probe.expect_equal(probe.guard().exchangeStream(stream), before, "the stream that it returns");
  probe.expect_equal(probe.guard().getStream(probe.device()), stream, "the current stream");
  probe.expect_equal(probe.guard().exchangeStream(before), stream,
                     "the stream that the next exchange returns");
}

CONFORM_PROBE(idle_after_synchronize) {
  const at::Tensor source = probe.upload(probe.host_values({64}));
  const at::Tensor destination = probe.upload(probe.host_values({64}));
  const c10::Stream stream = probe.guard().getNewStream(probe.device());
  const c10::StreamGuard on_stream(stream);
  probe.step("queueing a copy", [&] { destination.copy_(source); });
  probe.step("synchronizing the stream", [&] { stream.synchronize(); });
  probe.expect_equal(stream.query(), true, "query()");
}

CONFORM_PROBE(stream_synchronize_waits) {
  expect_ordered(
      probe, "synchronizing the producer's stream",
      [](const c10::Stream& producer, const c10::Stream& /*consumer*/) { producer.synchronize(); });
}

CONFORM_PROBE(event_orders_streams) {
  c10::Event event(c10::kPrivateUse1);
  expect_ordered(probe, "making the consumer wait for the producer's event",
                 [&](const c10::Stream& producer, const c10::Stream& consumer) {
                   event.record(producer);
                   event.block(consumer);
                 });
}

CONFORM_PROBE(event_synchronize_waits) {
  c10::Event event(c10::kPrivateUse1);
  expect_ordered(probe, "synchronizing the producer's event",
                 [&](const c10::Stream& producer, const c10::Stream& /*consumer*/) {
                   event.record(producer);
                   event.synchronize();
                 });
}

}  // namespace conform
