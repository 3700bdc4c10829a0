"""All that differs between PyTorch versions in the harness's Python."""

import importlib
from typing import Any

import torch
from torch._library import opaque_object

VERSION = tuple(int(part) for part in torch.__version__.split(".")[:2])

OpaqueBase: Any = object
if VERSION >= (2, 14):
    OpaqueBase = importlib.import_module("torch._custom_class_base").CustomClassBase
elif VERSION >= (2, 11):
    OpaqueBase = importlib.import_module("torch._opaque_base").OpaqueBase

# Whether the stand-in that a fake kernel receives passes for an instance of the opaque class.
FAKE_OPAQUE_IS_INSTANCE = VERSION >= (2, 11)

# Whether `weights_only` loads a checkpoint that is not a zip file.
LEGACY_FORMAT_LOADS_WEIGHTS_ONLY = VERSION < (2, 16)


def register_opaque(kind: type) -> str:
    """Lets operators take instances by reference. Returns the type's name in a schema."""
    registry: Any = opaque_object
    if VERSION >= (2, 14):
        registry.register_custom_class(kind, typ="symbolic")
    else:
        registry.register_opaque_type(kind, typ="reference")
    return str(registry.get_opaque_type_name(kind))
