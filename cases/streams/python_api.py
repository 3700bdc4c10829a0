"""Streams and events as Python offers them: PyTorch's own classes, and the device module's."""

from collections.abc import Callable
from typing import Any

import torch
from openreg_conform.probes import Probe

MODULE_NAMES = ("Stream", "Event", "current_stream", "stream", "synchronize")

Wait = Callable[[Any, Any, Any], object]
"""Takes the namespace of the classes, the producer and the consumer."""


def recorded(api: Any, stream: Any) -> Any:
    event = api.Event()
    event.record(stream)
    return event


WAITS: dict[str, Wait] = {
    "wait_stream": lambda api, producer, consumer: consumer.wait_stream(producer),
    "wait_event": lambda api, producer, consumer: consumer.wait_event(producer.record_event()),
    "event_wait": lambda api, producer, consumer: recorded(api, producer).wait(consumer),
    "event_synchronize": lambda api, producer, consumer: recorded(api, producer).synchronize(),
    "stream_synchronize": lambda api, producer, consumer: producer.synchronize(),
    "device_synchronize": lambda api, producer, consumer: api.synchronize(),
}


class GenericApi:
    """PyTorch's device-generic calls, under the names that a device module gives them."""

    Stream = torch.Stream
    Event = torch.Event
    current_stream = staticmethod(torch.accelerator.current_stream)
    synchronize = staticmethod(torch.accelerator.synchronize)

    @staticmethod
    def stream(stream: torch.Stream) -> torch.Stream:
        return stream


def api_of(probe: Probe) -> Any:
    return probe.module if probe.text("api") == "module" else GenericApi


def has_module_streams(probe: Probe) -> None:
    missing = [name for name in MODULE_NAMES if not hasattr(probe.module, name)]
    if missing:
        probe.absent(f"torch.{probe.name} has no {', '.join(missing)}")
    probe.expect(all(callable(getattr(probe.module, name)) for name in MODULE_NAMES), "each can be called")


def race(probe: Probe, wait: Wait, ballast_rounds: int) -> tuple[torch.Tensor, torch.Tensor]:
    """What a consumer stream read, and what a producer stream wrote."""
    api = api_of(probe)
    producer, consumer = api.Stream(probe.device), api.Stream(probe.device)
    wanted = probe.host_values([256])
    source, slot, seen = (probe.upload(host) for host in (wanted, -wanted, -wanted))
    ballast = torch.empty(2, 1 << 22 if ballast_rounds else 1, device=probe.device)
    probe.read_back(seen)
    with api.stream(producer):
        for _ in range(ballast_rounds):
            ballast[0].copy_(ballast[1])
        slot.copy_(source)
    try:
        wait(api, producer, consumer)
        with api.stream(consumer):
            return probe.read_back(seen.copy_(slot)), wanted
    finally:
        with api.stream(producer):
            probe.read_back(slot)


def wait_orders_streams(probe: Probe) -> None:
    for ballast_rounds in (0, 8):
        with probe.step("the control, with no wait"):
            shows_race = not torch.equal(*race(probe, lambda *_: None, ballast_rounds))
        with probe.step(probe.text("wait")):
            seen, wanted = race(probe, WAITS[probe.text("wait")], ballast_rounds)
        probe.expect_same(seen, wanted, "what the consumer stream read")
        if shows_race:
            return
    probe.skip("inconclusive", "the data was right, but the control could not provoke the race")


def expect_current(probe: Probe, stream: Any, when: str) -> None:
    """Compares ids, since a vendor's streams need not equal PyTorch's."""
    for owner, api in (("the guard's", GenericApi), ("the reported", api_of(probe))):
        found = api.current_stream(probe.device.index).stream_id
        probe.expect_equal(found, stream.stream_id, f"the id of {owner} current stream {when}")


def context_switches(probe: Probe) -> None:
    api = api_of(probe)
    device_before = torch.accelerator.current_device_index()
    before = api.current_stream(probe.device.index)
    outer, inner = api.Stream(probe.device), api.Stream(probe.device)
    with probe.step("nesting two stream blocks"), api.stream(outer):
        with api.stream(inner):
            expect_current(probe, inner, "in the inner block")
        expect_current(probe, outer, "after the inner block")
    expect_current(probe, before, "after both")

    def raise_inside() -> None:
        with api.stream(outer):
            raise KeyError

    probe.expect_raises("raising in a stream block", raise_inside, "KeyError")
    expect_current(probe, before, "after the exception")
    probe.expect_equal(torch.accelerator.current_device_index(), device_before, "the current device")


def set_stream_switches(probe: Probe) -> None:
    stream = torch.Stream(probe.device)
    with probe.step("torch.accelerator.set_stream"):
        torch.accelerator.set_stream(stream)
    probe.expect_equal(torch.accelerator.current_device_index(), probe.device.index, "the current device")
    expect_current(probe, stream, "after it")
    probe.expect_equal(torch.Stream().device, probe.device, "the device of a stream made with no index")


def current_stream_is_complete(probe: Probe) -> None:
    api = api_of(probe)
    streams = {"current": api.current_stream(), "new": api.Stream(probe.device)}
    if hasattr(api, "default_stream"):
        streams["default"] = api.default_stream()
    for name, stream in streams.items():
        with probe.step(f"waiting, recording and querying on the {name} stream"):
            stream.wait_stream(streams["new"])
            event = stream.record_event()
            streams["new"].wait_event(event)
            stream.synchronize()
            probe.expect(stream.query() and event.query(), "the stream and its event are complete")
