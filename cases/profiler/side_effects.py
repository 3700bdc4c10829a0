"""A profile only watches."""

import torch
from openreg_conform import _native
from openreg_conform.probes import Probe

from .profiles import new_profile, profiling, require_name


def changes_no_result(probe: Probe) -> None:
    def compute(matrix: torch.Tensor) -> torch.Tensor:
        return (matrix @ matrix.T + matrix[:, :1]).mul_(matrix[0, :4])

    host = probe.host_small([4, 6])
    values, current = probe.upload(host), _native.current_device()
    with profiling(probe, probe.text("way"), record_shapes=True, profile_memory=True):
        inside = compute(values)
        current_inside = _native.current_device()
    probe.expect_equal(
        (current_inside, _native.current_device()), (current, current), "the current device, inside and after"
    )
    probe.expect_same(inside, compute(host), "a result from inside the profile")
    probe.expect_same(compute(values), compute(host), "a result from after it")
    probe.expect_same(values, host, "their input")


def leaves_the_device_closed(probe: Probe) -> None:
    require_name(probe)
    if not callable(getattr(probe.module, "is_initialized", None)) or probe.module.is_initialized():
        probe.skip("not_applicable", "the module does not initialise lazily")
    with probe.step("making a profiler, and not starting it"):
        new_profile(probe, "trace")
    probe.expect_equal(bool(probe.module.is_initialized()), False, "is_initialized()")
