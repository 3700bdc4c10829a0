"""Naming the device and registering its module. Those that change anything run with no backend loaded."""

import sys
from types import ModuleType, SimpleNamespace
from typing import Any

import torch
from openreg_conform.probes import Probe
from torch._C import _get_privateuse1_backend_name as device_name

from .errors import expect_error

NAME = "conform"


def expect_no_module(probe: Probe, name: str) -> None:
    expect_error(probe, f"reading torch.{name}", lambda: getattr(torch, name), AttributeError, name)


def expect_registers(probe: Probe, name: str) -> None:
    module: Any = SimpleNamespace(device_count=lambda: 3)
    with probe.step(f"registering a module as {name}"):
        torch._register_device_module(name, module)
    probe.expect(getattr(torch, name) is module, f"it is torch.{name}")
    probe.expect(sys.modules[f"torch.{name}"] is module, "it is in sys.modules")
    probe.expect_equal(getattr(torch, name).device_count(), 3, "what its function returns")
    expect_refused(probe, name, "The runtime module of")


def expect_refused(probe: Probe, name: str, words: str) -> None:
    expect_error(
        probe,
        f"registering another module as {name}",
        lambda: torch._register_device_module(name, ModuleType(name)),
        RuntimeError,
        words,
    )


def default_name(probe: Probe) -> None:
    probe.expect_equal(device_name(), "privateuseone", "the name")
    expect_no_module(probe, "privateuseone")
    expect_refused(probe, "no_such_device", "Expected one of cpu")
    expect_registers(probe, "privateuseone")


def refused_modules(probe: Probe) -> None:
    expect_refused(probe, "no_such_device", "Expected one of cpu")
    expect_refused(probe, "cuda", "The runtime module of")


def rename(probe: Probe) -> None:
    for label in ("renaming the device", "repeating the name"):
        with probe.step(label):
            torch.utils.rename_privateuse1_backend(NAME)
        probe.expect_equal(device_name(), NAME, "the name")
    expect_no_module(probe, NAME)
    expect_registers(probe, NAME)

    delattr(torch, NAME)
    del sys.modules[f"torch.{NAME}"]
    expect_registers(probe, NAME)
    expect_error(
        probe,
        "giving another name",
        lambda: torch.utils.rename_privateuse1_backend("another"),
        RuntimeError,
        "has already been set",
    )
    probe.expect_equal(device_name(), NAME, "the name")


def methods_generated_once(probe: Probe) -> None:
    generate = torch.utils.generate_methods_for_privateuse1_backend
    torch.utils.rename_privateuse1_backend(NAME)
    with probe.step("generating the methods"):
        generate()
    probe.expect(hasattr(torch.Tensor, f"is_{NAME}"), f"Tensor.is_{NAME} exists")
    expect_error(probe, "generating them again", generate, RuntimeError, "The custom device module of")


def autocast_asks_module(probe: Probe) -> None:
    def expect_no_autocast(label: str) -> None:
        expect_error(probe, label, lambda: torch.autocast(NAME), AssertionError, "Tried to use AMP with the")

    torch.utils.rename_privateuse1_backend(NAME)
    expect_no_autocast("autocast with no module")
    module: Any = SimpleNamespace()
    torch._register_device_module(NAME, module)
    expect_no_autocast("autocast with a module that lacks get_amp_supported_dtype")
    module.get_amp_supported_dtype = lambda: [torch.float16]
    with probe.step("autocast with that function alone"), torch.autocast(NAME):
        probe.expect(torch.is_autocast_enabled(NAME), "it is enabled inside the block")
    probe.expect(not torch.is_autocast_enabled(NAME), "it is disabled after the block")


def index_parsing(probe: Probe) -> None:
    for device, index in ((f"{probe.name}:1", 1), (torch.device(f"{probe.name}:2"), 2)):
        with probe.step(f"_get_device_index({device!r})"):
            probe.expect_equal(torch._utils._get_device_index(device), index, "the index")
