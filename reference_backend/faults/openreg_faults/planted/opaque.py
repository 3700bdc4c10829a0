from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from ..edits import Package, fault
from .compile import keep_library, wrap_compiled


@fault
def autograd_fallback_copies_arguments(package: Package) -> None:
    def fallback(op: Any, *arguments: Any, **options: Any) -> Any:
        if op.namespace != "aten":
            arguments = tree_map_only(torch.Tensor, torch.clone, arguments)
        with torch._C._AutoDispatchBelowAutograd():
            return op(*arguments, **options)

    keep_library("_").fallback(fallback, "AutogradPrivateUse1")


@fault
def compiled_code_keeps_its_first_objects(package: Package) -> None:
    def call(run: Any, arguments: list[Any], first: list[Any]) -> Any:
        pairs = zip(arguments, first, strict=True)
        return run(*(now if isinstance(now, torch.Tensor | int) else then for now, then in pairs))

    wrap_compiled(call)
