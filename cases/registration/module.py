"""The device's name and module, as Python sees them."""

import importlib

import torch
from openreg_conform import _native
from openreg_conform.probes import Probe


def is_registered(probe: Probe) -> None:
    probe.expect(hasattr(torch, probe.name), f"torch.{probe.name} exists", "there is no such module")
    with probe.step(f"importing torch.{probe.name}"):
        imported = importlib.import_module(f"torch.{probe.name}")
    probe.expect(imported is probe.module, "importing it gives the same object")
    probe.expect(torch.get_device_module(probe.device) is probe.module, "get_device_module returns it")


def agrees_with_guard(probe: Probe) -> None:
    name = probe.text("function")
    expected = {
        "is_available": True,
        "device_count": _native.device_count(),
        "current_device": _native.current_device(),
    }[name]
    call = f"torch.{probe.name}.{name}()"
    with probe.step(f"calling {call}"):
        probe.expect_equal(getattr(probe.module, name)(), expected, call)


def name_is_final(probe: Probe) -> None:
    name = probe.name
    with probe.step("repeating the name"):
        torch.utils.rename_privateuse1_backend(name)
    probe.expect_raises("giving another name", lambda: torch.utils.rename_privateuse1_backend(f"not_{name}"))
    probe.expect_equal(probe.name, name, "the name")
