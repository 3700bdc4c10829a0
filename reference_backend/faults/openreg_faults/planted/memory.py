from typing import Any

import torch

from ..edits import Package, fault
from .compile import keep_library


@fault
def module_counts_no_memory(package: Package) -> None:
    package.attributes["memory_allocated"] = lambda device=None: 0


@fault
def moves_to_the_host_are_never_pinned(package: Package) -> None:
    def to_copy(tensor: torch.Tensor, *, non_blocking: bool = False, **options: Any) -> Any:
        generic = torch._C.DispatchKey.CompositeExplicitAutograd
        return torch.ops.aten._to_copy.default._op_dk(generic, tensor, **options)

    keep_library("aten").impl("_to_copy", to_copy, "PrivateUse1")
