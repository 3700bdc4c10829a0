"""Streams and events, where the device module's and PyTorch's own meet."""

from collections.abc import Callable
from typing import Any

import torch
from openreg_conform.probes import Probe

from .calls import wanted

Wait = Callable[[Any, Any, Any], object]
"""Takes the module, the producer and the consumer."""


def recorded(event: Any, stream: Any) -> Any:
    event.record(stream)
    return event


MIXTURES: dict[str, Wait] = {
    "event_records": lambda module, producer, consumer: recorded(module.Event(), producer).synchronize(),
    "event_waits": lambda module, producer, consumer: recorded(module.Event(), producer).wait(consumer),
    "stream_waits_for_event": lambda module, producer, consumer: module.current_stream().wait_event(
        producer.record_event()
    ),
    "stream_waits_for_stream": lambda module, producer, consumer: module.current_stream().wait_stream(
        producer
    ),
}


def expect_orders(probe: Probe, producer: Any, use: Callable[[Any], Any], wait: Callable[[], object]) -> None:
    """The current stream must read what `producer` wrote. `use` makes a stream current in a block."""
    host = probe.host_values([256])
    source, slot, seen = (probe.upload(each) for each in (host, -host, -host))
    ballast = torch.empty(2, 1 << 20, device=probe.device)
    probe.read_back(seen)
    with use(producer):
        ballast[0].copy_(ballast[1])
        slot.copy_(source)
    try:
        wait()
        probe.expect_same(seen.copy_(slot), host, "what the current stream read")
    finally:
        producer.synchronize()


def module_classes_take_generic_ones(probe: Probe) -> None:
    producer, call = torch.Stream(probe.device), probe.text("call")
    with probe.step(f"the module's {call.replace('_', ' ')}, with a torch.Stream"):
        consumer = torch.accelerator.current_stream()
        expect_orders(
            probe, producer, lambda stream: stream, lambda: MIXTURES[call](probe.module, producer, consumer)
        )


def current_streams_agree(probe: Probe) -> None:
    module, generic = probe.module, torch.accelerator
    (set_stream,) = wanted(probe, "set_stream")
    for maker, setter in ((torch.Stream, set_stream), (module.Stream, generic.set_stream)):
        stream = maker(probe.device)
        with probe.step("making a stream of the one kind current with the function of the other"):
            setter(stream)
        found = [api.current_stream().stream_id for api in (module, generic)]
        probe.expect_equal(found, [stream.stream_id] * 2, "the current stream of the module and of PyTorch")
    stream = torch.Stream(probe.device)
    with probe.step(f"torch.{probe.name}.stream, with a torch.Stream"), module.stream(stream):
        probe.expect_equal(generic.current_stream().stream_id, stream.stream_id, "the current stream")


def default_stream_is_the_first(probe: Probe) -> None:
    (default_stream,) = wanted(probe, "default_stream")
    first = torch.accelerator.current_stream()
    with probe.step(f"torch.{probe.name}.default_stream(), on a side stream"), torch.Stream(probe.device):
        found = default_stream()
    probe.expect_equal(found.stream_id, first.stream_id, "the id of the default stream")


def event_needs_no_device(probe: Probe) -> None:
    producer = torch.Stream(probe.device)
    options = {"blocking": probe.flag("blocking")}

    def wait() -> None:
        event = torch.Event(**options)
        with producer:
            event.record()
        event.synchronize()

    with probe.step(f"waiting for a torch.Event(blocking={options['blocking']})"):
        expect_orders(probe, producer, lambda stream: stream, wait)


def blocking_events_are_timed(probe: Probe) -> None:
    start, end = (torch.Event(enable_timing=True, blocking=True) for _ in range(2))
    with probe.step("timing with events that are also blocking"):
        start.record()
        probe.upload(probe.host_values([64])).clone()
        end.record()
        end.synchronize()
        elapsed = start.elapsed_time(end)
    probe.expect(elapsed >= 0, "the time is not negative", f"it is {elapsed}")


def stream_needs_no_device(probe: Probe) -> None:
    module = probe.module
    with probe.step(f"torch.{probe.name}.Stream()"):
        producer = module.Stream()
    probe.expect_equal(producer.device, probe.device, "the stream's device")
    expect_orders(probe, producer, module.stream, lambda: module.current_stream().wait_stream(producer))
