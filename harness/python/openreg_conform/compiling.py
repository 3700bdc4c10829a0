"""What the probes of traced and compiled code share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.utils import _pytree

from openreg_conform.probes import Probe

Function = Callable[..., Any]


def forget_fake_results() -> None:
    """PyTorch caches what a factory gave for a device with no index, whichever device is current later."""
    FakeTensorMode.cache_clear()


def compiler_name(probe: Probe) -> str:
    name = probe.text("compiler")
    return str(probe.source["compiler"]) if name == "vendor" else name


@contextmanager
def compiling_for_real(probe: Probe) -> Iterator[None]:
    """With no cached code and no silent return to eager. A compiler may refuse a graph."""
    from torch._dynamo.exc import BackendCompilerFailed
    from torch._functorch import config as aot_config
    from torch._inductor import config as inductor_config

    try:
        with (
            torch._dynamo.config.patch(suppress_errors=False),
            aot_config.patch(enable_autograd_cache=False),
            inductor_config.patch(fx_graph_cache=False, compile_threads=1),
        ):
            yield
    except BackendCompilerFailed as error:
        if isinstance(error.inner_exception, NotImplementedError):
            probe.skip("not_applicable", f"the compiler refuses the graph: {error.inner_exception}")
        raise


def compile_anew(probe: Probe, function: Function, *, fullgraph: bool = True, **options: Any) -> Function:
    """With the case's `compiler`, and with nothing that Dynamo learned from earlier cases."""
    torch.compiler.reset()
    compiled: Function = torch.compile(function, backend=compiler_name(probe), fullgraph=fullgraph, **options)
    if probe.text("compiler") in ("eager", "aot_eager"):
        return compiled
    return lambda *arguments: compiling_for_real(probe)(compiled)(*arguments)


def expect_results(probe: Probe, found: object, expected: object, what: str = "the result") -> None:
    """A tensor on the case's device, or a container of them, against the host's exact values."""
    tensors, structure = _pytree.tree_flatten(found)
    expected_tensors, expected_structure = _pytree.tree_flatten(expected)
    probe.expect_equal(structure, expected_structure, f"the structure of {what}")
    for index, (tensor, host) in enumerate(zip(tensors, expected_tensors, strict=True)):
        name = what if structure.is_leaf() else f"entry {index} of {what}"
        probe.expect_on(tensor, probe.device, name)
        probe.expect_same(tensor.detach(), host.detach(), name)


def calls_of(graph: torch.fx.GraphModule) -> list[torch.fx.Node]:
    """The graph's operator calls in order, without Python's own functions such as getitem."""
    return [node for node in graph.graph.nodes if isinstance(node.target, torch._ops.OperatorBase)]


def called_names(graph: torch.fx.GraphModule) -> list[str]:
    """Without namespace or overload."""
    return [getattr(node.target, "__name__", "").partition(".")[0] for node in calls_of(graph)]


def inputs_of(graph: torch.fx.GraphModule) -> list[torch.fx.Node]:
    return list(graph.graph.find_nodes(op="placeholder"))


def outputs_of(graph: torch.fx.GraphModule) -> list[torch.fx.Node | None]:
    return list(_pytree.tree_leaves(graph.graph.output_node().args))
