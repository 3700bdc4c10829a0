"""The Dynamo backend `openreg`: torch.compile(model, backend="openreg").

AOTAutograd hands it functional ATen graphs, forward and backward, in which it puts the device's own kernels.
The result must take each call's own tensors and sizes, whose offsets Dynamo does not guard.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch.fx import GraphModule, Node

from ..driver import DEVICE_NAME

aten = torch.ops.aten


def is_square(node: Node) -> bool:
    if node.target is not aten.mul.Tensor or node.args[0] is not node.args[1]:
        return False
    example = node.meta["val"]
    return bool(example.device.type == DEVICE_NAME and example.dtype == torch.float32)


def compile_graph(graph: GraphModule) -> Callable[..., Any]:
    for node in graph.graph.nodes:
        if is_square(node):
            node.target = torch.ops.openreg.scaled_square.default
            node.args = (node.args[0], 1.0)
    graph.recompile()
    return graph.forward


def backend(graph: GraphModule, examples: list[Any]) -> Any:
    from torch._dynamo.backends.common import aot_autograd
    from torch._functorch._aot_autograd.utils import make_boxed_func

    return aot_autograd(fw_compiler=lambda part, _: make_boxed_func(compile_graph(part)))(graph, examples)


def register() -> None:
    torch._dynamo.register_backend(backend, name=DEVICE_NAME)
