"""The device under torch.compile. Each module here imports a slow part of PyTorch, and so waits for it."""

import importlib

from ..imports import when_imported

INDUCTOR_CLASSES = ("Scheduling", "PythonWrapperCodegen", "CppWrapperCodegen", "WrapperFxCodegen")
"""Inductor looks these up on the device module, and needs all four."""


def inductor_class(name: str) -> object:
    return getattr(importlib.import_module(".inductor", __name__), name)


def _register() -> None:
    for name in (".device_interface", ".dynamo"):
        importlib.import_module(name, __name__).register()


def register_with_dynamo() -> None:
    when_imported("torch._dynamo", _register)
