"""Tells PyTorch's Python side about the backend."""

from collections.abc import Mapping
from types import ModuleType

import torch
from torch.utils import backend_registration

from .collectives import register_collectives
from .compilers import register_with_dynamo
from .driver import DEVICE_NAME


def install(
    attributes: Mapping[str, object], *, generate_methods: bool = True, compiles: bool = True
) -> ModuleType:
    """Registers `torch.openreg` with these attributes, and returns it. Once in a process."""
    # The library has named the device already, but Python keeps a copy of the name that only this updates.
    backend_registration.rename_privateuse1_backend(DEVICE_NAME)
    module = ModuleType(f"torch.{DEVICE_NAME}", "The simulated device of openreg-conform.")
    vars(module).update(attributes)
    torch._register_device_module(DEVICE_NAME, module)
    if generate_methods:
        backend_registration.generate_methods_for_privateuse1_backend(for_storage=True)
    register_collectives()
    if compiles:
        register_with_dynamo()
    return module
