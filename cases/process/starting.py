"""Lazy initialisation, and how it meets fork."""

from collections.abc import Callable
from typing import Any

import torch
from openreg_conform.probes import Probe

HARMLESS_CALLS: dict[str, Callable[[Any], object]] = {
    "import": lambda module: None,
    "queries": lambda module: (module.is_available(), module.device_count()),
    "seed": lambda module: torch.manual_seed(1),
}


def round_trips(probe: Probe) -> bool:
    host = torch.arange(4.0)
    return host.to(probe.device).cpu().equal(host)


def stays_uninitialized(probe: Probe) -> None:
    if not hasattr(probe.module, "_lazy_init") or not callable(getattr(probe.module, "is_initialized", None)):
        probe.skip("not_applicable", "the module does not initialise lazily")
    with probe.step(probe.text("after")):
        HARMLESS_CALLS[probe.text("after")](probe.module)
    probe.expect_equal(bool(probe.module.is_initialized()), False, "is_initialized()")


def fork_before_use(probe: Probe) -> None:
    with probe.step("is_available and device_count, in the parent"):
        HARMLESS_CALLS["queries"](probe.module)
    with probe.step("using the device in a forked child"):
        kind, text = probe.in_child(lambda: round_trips(probe))
    probe.expect(kind == "right", "the child can use the device", text)


def first_use_initializes(probe: Probe) -> None:
    with probe.step("moving a tensor, as the first call of the process"):
        probe.expect(round_trips(probe), "it comes back unchanged")


def reports_bad_fork(probe: Probe) -> None:
    if not hasattr(probe.module, "_is_in_bad_fork"):
        probe.skip("not_applicable", "the module has no _is_in_bad_fork")
    round_trips(probe)
    probe.expect_equal(bool(probe.module._is_in_bad_fork()), False, "_is_in_bad_fork() in the parent")
    with probe.step("asking in a forked child, and using the device if it says no"):
        kind, text = probe.in_child(lambda: bool(probe.module._is_in_bad_fork()) or round_trips(probe))
    probe.expect(kind == "right", "a child that cannot use the device says so", text)
