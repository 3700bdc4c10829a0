"""Registers the library's c10d backend, which makes it the default for the device."""

from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

from .driver import DEVICE_NAME


def create_backend(store: Any, rank: int, size: int, timeout: timedelta) -> Any:
    hosts, carrier = dist.ProcessGroup(store, rank, size), dist.ProcessGroup(store, rank, size)
    gloo = dist.ProcessGroupGloo(store, rank, size, timeout)
    hosts._register_backend(torch.device("cpu"), dist.ProcessGroup.BackendType.GLOO, gloo)
    # A process group can pass through an operator, and a backend cannot.
    torch.ops.openreg.attach_collectives(carrier.boxed(), hosts.boxed())
    return carrier._get_backend(torch.device(DEVICE_NAME))


def register_collectives() -> None:
    if dist.is_available() and dist.is_gloo_available() and hasattr(torch.ops.openreg, "attach_collectives"):
        dist.Backend.register_backend(DEVICE_NAME, create_backend, devices=[DEVICE_NAME])
