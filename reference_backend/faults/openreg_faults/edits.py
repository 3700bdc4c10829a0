"""What a fault in the Python half of the backend may change."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from openreg_frontend import Driver


@dataclass
class Package:
    driver: Driver
    attributes: dict[str, Any]
    """Those of torch.openreg."""
    registers_module: bool = True
    generates_methods: bool = True
    compiles: bool = True
    """Whether Dynamo is given a device interface and a backend."""
    afterwards: list[Callable[[], object]] = field(default_factory=list)
    """Run once the module is registered, for instance to patch PyTorch."""


Edit = Callable[[Package], None]

EDITS: dict[str, Edit] = {}


def fault(edit: Edit) -> Edit:
    """Offers an edit under its function's name."""
    EDITS[edit.__name__] = edit
    return edit


def patch(owner: object, name: str, replacement: object) -> None:
    """Replaces a part of PyTorch, as some backends do."""
    setattr(owner, name, replacement)
