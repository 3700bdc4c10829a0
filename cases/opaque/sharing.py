"""Whether an object gave back the very memory that it was handed."""

import torch
from openreg_conform.probes import Probe


def expect_shared(probe: Probe, found: torch.Tensor, original: torch.Tensor, what: str) -> None:
    """Overwrites `original`: a device with no storage has no addresses to compare."""
    update = probe.host_values(original.shape)
    with probe.step("overwriting the tensor that was handed over"):
        original.copy_(update)
    probe.expect_same(found, update, what)
