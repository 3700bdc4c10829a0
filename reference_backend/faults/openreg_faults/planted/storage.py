"""Backends that came before the hooks for storages replace those methods."""

from typing import Any

import torch

from ..edits import Package, fault, patch


@fault
def own_storage_resize_drops_the_contents(package: Package) -> None:
    resize = torch.UntypedStorage.resize_
    patch(torch.UntypedStorage, "resize_", lambda self, size: resize(resize(self, 0), size))


@fault
def own_storage_pinning_does_nothing(package: Package) -> None:
    def pin_memory(self: torch.UntypedStorage, device: Any = None) -> torch.UntypedStorage:
        return self

    patch(torch.UntypedStorage, "pin_memory", pin_memory)
