"""The reference backend with the mutants of the file that OPENREG_MUTANTS names, one for each operator."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import openreg_reference  # noqa: F401
import torch
from torch.utils._pytree import tree_leaves

from benchmarks.mutation.mutants import Mutant, by_name, call_on_host, on_tensors, operator_named


def kernel_of(mutant: Mutant) -> Callable[..., Any]:
    op = operator_named(mutant.operator)

    def kernel(*given: Any, **options: Any) -> Any:
        arguments = by_name(op, given, options)
        tensors = [leaf for leaf in tree_leaves(arguments) if isinstance(leaf, torch.Tensor)]
        device = next(tensor.device for tensor in tensors if not tensor.is_cpu)
        # Other operators' gradients use this one, and their mutants must be found for their own sake.
        is_in_backward = torch._C._current_graph_task_id() >= 0
        results = call_on_host(op, arguments) if is_in_backward else mutant(arguments)
        return on_tensors(lambda tensor: tensor.to(device), results)

    return kernel


library = torch.library.Library("aten", "IMPL")
for record in json.loads(Path(os.environ["OPENREG_MUTANTS"]).read_text()):
    key = "AutogradPrivateUse1" if record["kind"] == "gradient_subset" else "PrivateUse1"
    library.impl(operator_named(record["operator"]), kernel_of(Mutant(**record)), key, allow_override=True)
