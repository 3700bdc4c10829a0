"""The device's name and module, as Python sees them."""

import importlib
from types import ModuleType

import torch
from openreg_conform import _native
from openreg_conform.probes import Probe
from torch.utils import backend_registration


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


def python_knows_the_name(probe: Probe) -> None:
    probe.expect_equal(
        backend_registration._privateuse1_backend_name, probe.name, "Python's copy of the name"
    )


def cannot_be_replaced(probe: Probe) -> None:
    module = probe.module
    probe.expect_raises(
        "registering a second module", lambda: torch._register_device_module(probe.name, ModuleType("second"))
    )
    probe.expect(probe.module is module, "the first module stays")


def custom_function(probe: Probe) -> None:
    with probe.step("_get_custom_mod_func('device_count')"):
        count = backend_registration._get_custom_mod_func("device_count")
    probe.expect_equal(count(), _native.device_count(), "the count that it gives")
    probe.expect_raises(
        "asking for an unknown function",
        lambda: backend_registration._get_custom_mod_func("no_such_function"),
        "RuntimeError",
    )


def initialized_after_use(probe: Probe) -> None:
    probe.upload(probe.host_values([2]))
    with probe.step(f"torch.{probe.name}.is_initialized()"):
        probe.expect(probe.module.is_initialized(), "it is true once a tensor exists", "it is false")


def accelerator(probe: Probe) -> None:
    with probe.step("torch.accelerator.current_accelerator()"):
        found = torch.accelerator.current_accelerator(check_available=True)
    probe.expect_equal(found and found.type, probe.name, "the accelerator's type")
    probe.expect_equal(torch.accelerator.is_available(), True, "torch.accelerator.is_available()")
    probe.expect_equal(
        torch.accelerator.device_count(), _native.device_count(), "torch.accelerator.device_count()"
    )
