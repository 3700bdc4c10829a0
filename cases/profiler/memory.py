"""What the allocator tells the profiler."""

import torch
from openreg_conform.probes import Probe

from .profiles import profiling

BYTES = 3 << 20


def memory_events(probe: Probe) -> list[int]:
    """The changes, in bytes, from making one tensor on the device and dropping it."""
    with profiling(probe, "cpu", profile_memory=True) as profile:
        torch.empty(BYTES // 4, device=probe.device)
    events = [
        event
        for event in profile.profiler.kineto_results.events()
        if event.name() == "[memory]" and event.device_type() != torch.autograd.DeviceType.CPU
    ]
    indices = {max(event.device_index(), 0) for event in events}
    probe.expect(indices <= {probe.device.index}, f"memory events name {probe.device}", f"devices {indices}")
    return [event.nbytes() for event in events]


def has_events(probe: Probe) -> None:
    if not memory_events(probe):
        probe.absent("the allocator reports no memory to the profiler")


def add_up(probe: Probe) -> None:
    changes = memory_events(probe)
    taken = sum(change for change in changes if change > 0)
    probe.expect(
        BYTES <= taken < 2 * BYTES, f"about {BYTES} bytes are allocated", f"the events are {changes}"
    )
    probe.expect(sum(changes) == 0, "as much is freed as was allocated", f"the events are {changes}")
