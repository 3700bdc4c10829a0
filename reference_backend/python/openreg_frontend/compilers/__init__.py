"""The device under torch.compile. Each module here imports a slow part of PyTorch, and so waits for it."""

import importlib

from ..driver import DEVICE_NAME
from ..imports import when_imported

INDUCTOR_CLASSES = ("Scheduling", "PythonWrapperCodegen", "CppWrapperCodegen", "WrapperFxCodegen")
"""Inductor looks these up on the device module, and needs all four."""


def inductor_class(name: str) -> object:
    return getattr(importlib.import_module(".inductor", __name__), name)


def register_with_inductor() -> None:
    """From PyTorch 2.15, Inductor calls this instead of looking the classes up."""
    common = importlib.import_module("torch._inductor.codegen.common")
    common.register_backend_for_device(DEVICE_NAME, *map(inductor_class, INDUCTOR_CLASSES))


def _register() -> None:
    for name in (".device_interface", ".dynamo"):
        importlib.import_module(name, __name__).register()


def register_with_dynamo() -> None:
    when_imported("torch._dynamo", _register)
