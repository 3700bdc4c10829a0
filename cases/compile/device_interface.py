"""The DeviceInterface, through which Dynamo and Inductor switch devices and streams."""

from typing import Any

import torch
from openreg_conform import _native
from openreg_conform.probes import Probe
from torch._dynamo.device_interface import get_interface_for_device


def is_registered(probe: Probe) -> None:
    if not probe.is_implemented(lambda: get_interface_for_device(probe.name)):
        probe.absent(f"Dynamo has no DeviceInterface for {probe.name}")
    interface = get_interface_for_device(probe.name)
    probe.expect(
        isinstance(interface, type | torch._dynamo.device_interface.DeviceInterface), "it is a class"
    )


def member(probe: Probe, name: str, *arguments: object) -> Any:
    """Calls it. An interface need not have the members that its compiler never uses."""
    try:
        with probe.step(f"DeviceInterface.{name}"):
            return getattr(get_interface_for_device(probe.name), name)(*arguments)
    except NotImplementedError:
        probe.skip("not_applicable", f"the DeviceInterface has no {name}")


def counts_devices(probe: Probe) -> None:
    probe.expect_equal(member(probe, "device_count"), _native.device_count(), "its count of devices")


def tells_current_device(probe: Probe) -> None:
    probe.expect_equal(member(probe, "current_device"), _native.current_device(), "its current device")


def switches_device(probe: Probe) -> None:
    name, before, other = probe.text("member"), probe.device.index, probe.other_device.index
    answer = member(probe, name, other)
    if name == "device":
        with answer:
            probe.expect_equal(_native.current_device(), other, "the current device inside the block")
        probe.expect_equal(_native.current_device(), before, "the current device after it")
        return
    probe.expect_equal(_native.current_device(), other, "the current device")
    if name == "exchange_device":
        probe.expect_equal(answer, before, "the device that it returns")


def switches_stream(probe: Probe) -> None:
    stream, before = member(probe, "Stream"), torch.accelerator.current_stream().stream_id
    with member(probe, "stream", stream):
        inside = torch.accelerator.current_stream().stream_id, member(probe, "current_stream").stream_id
    probe.expect_equal(inside, (stream.stream_id,) * 2, "the stream of the guard and of the interface")
    probe.expect_equal(torch.accelerator.current_stream().stream_id, before, "the stream after the block")


def backs_what_it_claims(probe: Probe) -> None:
    claims_streams = member(probe, "exposes_streams")
    probe.expect(isinstance(member(probe, "is_gpu"), bool), "is_gpu() gives a bool")
    if claims_streams:
        probe.expect(isinstance(member(probe, "Stream"), torch.Stream), "its Stream makes a torch.Stream")
    if member(probe, "is_gpu"):
        count = member(probe, "get_multi_processor_count")
        probe.expect(isinstance(count, int) and count > 0, "a GPU counts its compute units", repr(count))
