"""What the backend gives the profiler. Each absence is silent, and leaves only the CPU's events."""

import torch
from openreg_conform import _native
from openreg_conform.probes import Probe

from .profiles import on_device, on_host, profiling, require_name


def profile_a_round_trip(probe: Probe, way: str) -> object:
    require_name(probe)
    with profiling(probe, way) as profile, torch.profiler.record_function("work"):
        values = probe.upload(probe.host_small([64, 64]))
        probe.read_back(values + values)
    probe.expect_equal(len(on_host(profile, "work")), 1, "the number of spans recorded")
    return profile


def has_stubs(probe: Probe) -> None:
    if not _native.has_profiler_stubs():
        probe.absent("no ProfilerStubs are registered")
    profile_a_round_trip(probe, "stubs")


def has_trace(probe: Probe) -> None:
    if _native.has_profiler_plugin():
        profile_a_round_trip(probe, "trace")
        return
    # A plugin may also be registered with Kineto directly, which only a trace shows.
    seen: list[object] = []
    if probe.name != "privateuseone":
        probe.attempt(lambda: seen.extend(on_device(profile_a_round_trip(probe, "trace"))))
    if not seen:
        probe.absent("no Kineto plugin is registered, and a trace has no device activity")


def has_profiler(probe: Probe) -> None:
    require_name(probe)
    if not probe.has("profiler_stubs") and not probe.has("profiler_trace"):
        probe.absent("the backend has neither working ProfilerStubs nor a Kineto plugin")
    profile_a_round_trip(probe, "trace" if probe.has("profiler_trace") else "stubs")
