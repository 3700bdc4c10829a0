"""The three ways to profile, and work that is worth profiling."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from openreg_conform.probes import Probe
from torch.profiler import ProfilerActivity

WORTH_TIMING_MICROSECONDS = 4000
WIDEST = 4096


def now() -> float:
    """In microseconds, as the profiler counts."""
    return time.perf_counter_ns() / 1000


def require_name(probe: Probe) -> None:
    if probe.name == "privateuseone":
        probe.skip("not_applicable", "PyTorch profiles only a device that has a name of its own; see --name")


def new_profile(probe: Probe, way: str, **options: Any) -> Any:
    """`stubs` times each operator with events, `trace` asks the Kineto plugin, and `cpu` does neither."""
    if way == "stubs":
        return torch.autograd.profiler.profile(use_device=probe.name, **options)
    device = [ProfilerActivity.PrivateUse1] if way == "trace" else []
    return torch.profiler.profile(activities=[ProfilerActivity.CPU, *device], **options)


def events_of(profile: Any) -> list[Any]:
    return list(profile.function_events if hasattr(profile, "function_events") else profile.events())


def on_host(profile: Any, name: str) -> list[Any]:
    """A trace may mirror a span on the device's track."""
    cpu = torch.autograd.DeviceType.CPU
    return [event for event in events_of(profile) if event.name == name and event.device_type == cpu]


def on_device(profile: Any) -> list[Any]:
    cpu = torch.autograd.DeviceType.CPU
    return [
        event for event in events_of(profile) if event.device_type != cpu and not event.is_user_annotation
    ]


class Products:
    """Products of matrices, each long enough that a launch and a wait are small beside it."""

    def __init__(self, probe: Probe, worth_timing: bool = False) -> None:
        self._probe = probe
        self._marker = probe.upload(torch.ones(1))
        self._resize(128)
        while worth_timing and len(self._matrix) < WIDEST and self.least_time() < WORTH_TIMING_MICROSECONDS:
            self._resize(len(self._matrix) * 3 // 2)

    def _resize(self, width: int) -> None:
        self._matrix = self._probe.upload(torch.ones(width, width))
        self._result = torch.empty_like(self._matrix)
        # The first use may compile a kernel.
        self.launch()
        self.wait()

    def launch(self) -> None:
        torch.mm(self._matrix, self._matrix, out=self._result)

    def wait(self) -> None:
        """By a blocking read, which every device has."""
        self._marker.cpu()

    def least_time(self) -> float:
        """Of a product and its wait. A busy machine can only add to each."""
        times = []
        for _ in range(3):
            start = now()
            self.launch()
            self.wait()
            times.append(now() - start)
        return min(times)


@contextmanager
def profiling(probe: Probe, way: str, **options: Any) -> Iterator[Any]:
    probe.step(f"starting a profile ({way})")
    with new_profile(probe, way, **options) as profile:
        probe.step(f"working inside a profile ({way})")
        yield profile
        probe.step(f"ending a profile ({way})")
    probe.step(f"reading a profile ({way})")
