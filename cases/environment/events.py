"""What PyTorch refuses before it asks the backend for the time between two events."""

import torch
from openreg_conform.probes import Probe

from .errors import expect_error


def elapsed_time_refusals(probe: Probe) -> None:
    def elapsed(timed: bool) -> float:
        # Some backends put a class of their own in the place of torch.Event.
        start, end = (torch._C.Event(probe.device, enable_timing=timed) for _ in range(2))
        return start.elapsed_time(end)

    expect_error(probe, "timing untimed events", lambda: elapsed(False), ValueError, "enable_timing")
    expect_error(probe, "timing unrecorded events", lambda: elapsed(True), ValueError, "must be recorded")
