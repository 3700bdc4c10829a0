// Making streams, and which one is current.

#include <c10/core/DeviceGuard.h>
#include <c10/core/Event.h>

#include "harness/device/device.h"
#include "harness/device/torch_compat.h"
#include "harness/probe/race.h"
#include "harness/probe/threads.h"

namespace conform {
namespace {

/// The stream that the case's `kind` parameter names.
c10::Stream stream_of_kind(const Probe& probe) {
  const std::string kind = probe.text("kind");
  const auto& guard = probe.guard();
  if (kind == "current") {
    return guard.getStream(probe.device());
  }
  if (kind == "default") {
    return guard.getDefaultStream(probe.device());
  }
  return kind == "new" ? guard.getNewStream(probe.device())
                       : guard.getStreamFromGlobalPool(probe.device(), kind == "high_priority");
}

void expect_carries_work(Probe& probe, c10::Stream stream) {
  const at::Tensor host = probe.host_values({64});
  const OnStream on_stream(stream);
  probe.expect_same(probe.upload(host).clone(), host, "a copy made on the stream");
}

}  // namespace

CONFORM_PROBE(has_streams) {
  std::optional<c10::Stream> stream;
  probe.step("creating a stream");
  if (!probe.is_implemented([&] { stream = probe.guard().getNewStream(probe.device()); })) {
    probe.absent("getNewStream is not implemented");
  }
  if (stream->id() == probe.guard().getStream(probe.device()).id()) {
    probe.absent("a new stream is the current stream");
  }
  probe.expect_equal(stream->device_type(), device_type(), "the new stream's device type");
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

CONFORM_PROBE(has_stream_of_kind) {
  std::optional<c10::Stream> stream;
  probe.step("asking for the " + probe.text("kind") + " stream");
  if (!probe.is_implemented([&] { stream = stream_of_kind(probe); })) {
    probe.absent("the guard has no " + probe.text("kind") + " stream");
  }
  if (probe.text("kind") == "pooled" && *stream == probe.guard().getStream(probe.device()) &&
      *stream == stream_of_kind(probe)) {
    probe.absent("the pool only gives the current stream");
  }
  probe.expect_equal(stream->device_type(), device_type(), "the stream's device type");
}

CONFORM_PROBE(has_stream_waits) {
  const c10::Stream stream = probe.guard().getStream(probe.device());
  probe.step("synchronizing and querying the current stream");
  if (!probe.is_implemented([&] { stream.synchronize(); }) ||
      !probe.is_implemented([&] { stream.query(); })) {
    probe.absent("synchronizeStream or queryStream is not implemented");
  }
  probe.expect_equal(probe.guard().getStream(probe.device()), stream, "the current stream");
}

CONFORM_PROBE(idle_after_synchronize) {
  const c10::Stream stream = stream_of_kind(probe);
  const OnStream on_stream(stream);
  const at::Tensor source = probe.upload(probe.host_values({64}));
  const at::Tensor destination = probe.upload(probe.host_values({64}));
  probe.step("queueing a copy", [&] { destination.copy_(source); });
  probe.step("synchronizing the stream", [&] { stream.synchronize(); });
  probe.expect_equal(stream.query(), true, "query()");
}

CONFORM_PROBE(stream_is_on_its_device) {
  const c10::Stream before = probe.guard().getStream(probe.device());
  const c10::Stream stream = probe.step("asking for a stream", [&] { return stream_of_kind(probe); });
  probe.expect(same_device(stream.device(), probe.device()), "the stream is on " + probe.device().str(),
               "it is on " + stream.device().str());
  probe.expect_equal(probe.guard().getStream(probe.device()), before, "the current stream");
  expect_carries_work(probe, stream);
}

CONFORM_PROBE(current_stream_per_thread) {
  const auto& guard = probe.guard();
  const c10::Device device = probe.device();
  const c10::Stream ours = guard.getNewStream(device);
  const c10::Stream theirs = guard.getNewStream(device);
  const OnStream on_ours(ours);
  probe.step("making a stream current on another thread");
  const c10::Stream found = on_new_thread([&] {
    guard.setDevice(device);
    return guard.exchangeStream(theirs);
  });
  probe.expect(found != ours, "a new thread does not start on this thread's stream");
  probe.expect_equal(guard.getStream(device), ours, "this thread's current stream");
}

CONFORM_PROBE(current_stream_per_device) {
  const auto& guard = probe.guard();
  const c10::Stream before = guard.getStream(probe.device());
  const c10::Stream elsewhere = guard.getNewStream(probe.other_device());
  const c10::Stream stream = guard.getNewStream(probe.device());
  probe.step("making a stream current on each device");
  guard.exchangeStream(elsewhere);
  probe.expect_equal(guard.exchangeStream(stream), before, "the stream that exchangeStream returns");
  probe.expect_equal(guard.getStream(probe.other_device()), elsewhere, "the other device's current stream");
  probe.step("switching devices", [&] { const c10::DeviceGuard visit(probe.other_device()); });
  probe.expect_equal(guard.getStream(probe.device()), stream, "the device's current stream");
}

CONFORM_PROBE(default_stream_is_fixed) {
  const c10::Stream first = probe.guard().getDefaultStream(probe.device());
  const OnStream on_side(probe.guard().getNewStream(probe.device()));
  probe.step("getDefaultStream, with another stream current");
  probe.expect_equal(probe.guard().getDefaultStream(probe.device()), first, "the default stream");
}

CONFORM_PROBE(streams_never_run_out) {
  const c10::Stream first = probe.guard().getNewStream(probe.device());
  c10::Stream latest = first;
  for (int count = 1; count <= 300; ++count) {
    probe.step(c10::str("creating stream ", count));
    latest = probe.guard().getNewStream(probe.device());
  }
  expect_carries_work(probe, first);
  expect_carries_work(probe, latest);
}

CONFORM_PROBE(priority_is_a_hint) {
  for (const int priority : {-1, 1, -100, 100}) {
    probe.step(c10::str("creating a stream of priority ", priority));
    expect_carries_work(probe, probe.guard().getNewStream(probe.device(), priority));
  }
}

CONFORM_PROBE(stream_as_first_call) {
  probe.step("initialising the backend", [&] { probe.backend().initialize(); });
  probe.step("using the current stream before any tensor or new stream exists");
  const c10::Stream stream = probe.guard().getStream(probe.device());
  if (probe.has("events")) {
    c10::Event(device_type()).record(stream);
  }
  stream.synchronize();
  probe.expect_equal(stream.query(), true, "query()");
  expect_carries_work(probe, stream);
}

CONFORM_PROBE(missing_device_has_no_stream) {
  const auto& guard = probe.guard();
  const c10::Device missing(device_type(), guard.deviceCount());
  guard.getNewStream(probe.device());
  probe.expect_raises("getStream for " + missing.str(), [&] { guard.getStream(missing); });
  probe.expect_raises("getNewStream for " + missing.str(), [&] { guard.getNewStream(missing); });
}

CONFORM_PROBE(has_native_handle) {
  const c10::Stream stream = probe.guard().getNewStream(probe.device());
  void* handle = nullptr;
  probe.step("getStreamNativeHandle");
  if (!probe.is_implemented([&] { handle = native_handle(stream); }) || handle == nullptr) {
    probe.absent("streams have no native handle");
  }
  probe.expect_equal(native_handle(stream), handle, "the handle, when asked again");
}

CONFORM_PROBE(native_handle_names_the_stream) {
  const c10::Stream stream = probe.guard().getNewStream(probe.device());
  const c10::Stream current = probe.guard().getStream(probe.device());
  void* handle = probe.step("getStreamNativeHandle", [&] { return native_handle(stream); });
  probe.expect(native_handle(current) != handle, "a new stream and the current one have different handles");
  const OnStream on_stream(stream);
  probe.expect_equal(native_handle(stream), handle, "the handle, once its stream is current");
}

}  // namespace conform
