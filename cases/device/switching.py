"""Choosing the current device from Python."""

import contextlib

import torch
from openreg_conform import _native
from openreg_conform.probes import Probe


def expect_current(probe: Probe, device: torch.device, when: str) -> None:
    probe.expect_equal(_native.current_device(), device.index, f"the guard's device {when}")
    probe.expect_equal(probe.module.current_device(), device.index, f"the module's current_device() {when}")


def accelerator_switches(probe: Probe) -> None:
    with probe.step("torch.accelerator.set_device_index"):
        torch.accelerator.set_device_index(probe.other_device.index)
    expect_current(probe, probe.other_device, "after it")
    probe.expect_equal(
        torch.accelerator.current_device_index(), probe.other_device.index, "the current index"
    )
    with probe.step("torch.accelerator.device_index"), torch.accelerator.device_index(probe.device.index):
        expect_current(probe, probe.device, "inside the block")
    expect_current(probe, probe.other_device, "after the block")


def module_context(probe: Probe) -> None:
    other = probe.other_device
    for argument in (other, other.index):
        with probe.step(f"with torch.{probe.name}.device({argument!r})"), probe.module.device(argument):
            expect_current(probe, other, "inside the block")
        expect_current(probe, probe.device, "after the block")
    with probe.step("leaving it by an exception"), contextlib.suppress(KeyError), probe.module.device(other):
        raise KeyError
    expect_current(probe, probe.device, "after the exception")


def module_sets_device(probe: Probe) -> None:
    if not hasattr(probe.module, "set_device"):
        probe.skip("not_applicable", "the module has no set_device")
    with probe.step(f"torch.{probe.name}.set_device"):
        probe.module.set_device(probe.other_device.index)
    expect_current(probe, probe.other_device, "after it")


def queries_keep_device(probe: Probe) -> None:
    queries = ("get_device_properties", "get_device_name", "mem_get_info", "memory_stats", "memory_allocated")
    for name in (*queries, "current_stream", "default_stream", "synchronize", "get_rng_state"):
        with probe.step(f"torch.{probe.name}.{name}({probe.other_device.index})"):
            probe.attempt(lambda: getattr(probe.module, name)(probe.other_device.index))  # noqa: B023
        probe.expect_equal(_native.current_device(), probe.device.index, f"the current device after {name}")


def reports_dtypes(probe: Probe) -> None:
    with probe.step("torch.accelerator.get_device_capability"):
        report = torch.accelerator.get_device_capability(probe.device.index)
    probe.expect(torch.float32 in report["supported_dtypes"], "supported_dtypes includes float32")


def default_device(probe: Probe) -> None:
    with probe.step(f"with torch.device('{probe.device}')"), probe.device:
        made = torch.tensor([1.0, 2.0])
    probe.expect_on(made, probe.device, "a tensor made inside the block")
    probe.expect_same(made, torch.tensor([1.0, 2.0]), "that tensor")
