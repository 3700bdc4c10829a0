"""Faults in the backend's own compilers, its DeviceInterface and its fake kernels."""

import contextlib
import importlib
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ..edits import Package, fault, patch
from .compile import Function, keep_library

aten = torch.ops.aten


def compilers(name: str) -> Any:
    return importlib.import_module(f"openreg_frontend.compilers.{name}")


def wrap_graphs(wrap: Callable[[torch.fx.GraphModule, Function], Function]) -> None:
    """`wrap` gets each graph of the `openreg` backend and its compiled function, and gives another."""
    dynamo = compilers("dynamo")
    original = dynamo.compile_graph
    patch(dynamo, "compile_graph", lambda graph: wrap(graph, original(graph)))


def edit_tensors(edit: Callable[[Tensor], Tensor]) -> None:
    wrap_graphs(
        lambda graph, run: (
            lambda *values: run(*(edit(each) if isinstance(each, Tensor) else each for each in values))
        )
    )


@fault
def own_compiler_is_not_registered(package: Package) -> None:
    package.compiles = False


@fault
def own_compiler_ignores_offsets(package: Package) -> None:
    edit_tensors(lambda tensor: tensor.as_strided(tensor.shape, tensor.stride(), 0))


@fault
def own_compiler_runs_on_the_current_device(package: Package) -> None:
    edit_tensors(lambda tensor: tensor.to(tensor.device.type))


@fault
def own_compiler_freezes_its_inputs(package: Package) -> None:
    def wrap(graph: torch.fx.GraphModule, run: Function) -> Function:
        first: list[Any] = []

        def frozen(*values: Any) -> Any:
            first[:] = first or values
            return run(*first)

        return frozen

    wrap_graphs(wrap)


@fault
def own_compiler_squares_every_product(package: Package) -> None:
    patch(compilers("dynamo"), "is_square", lambda node: node.target is aten.mul.Tensor)


@fault
def generated_code_has_no_device_guard(package: Package) -> None:
    del compilers("inductor").PythonWrapperCodegen.make_allocation


@fault
def generated_code_ignores_offsets(package: Package) -> None:
    inductor = compilers("inductor")
    original = inductor.elements_of
    patch(inductor, "elements_of", lambda tensor: original(tensor.as_strided([0], [1], 0)))


@fault
def interface_exchange_returns_the_new_device(package: Package) -> None:
    def exchange(device: int) -> int:
        torch.accelerator.set_device_index(device)
        return device

    patch_interface("exchange_device", exchange)


@fault
def own_fake_has_another_dtype(package: Package) -> None:
    torch.library.register_fake(
        "openreg::scaled_square",
        lambda values, scale: torch.empty_like(values, dtype=torch.float64),
        allow_override=True,
    )


@fault
def own_fake_is_always_contiguous(package: Package) -> None:
    torch.library.register_fake(
        "openreg::scaled_square", lambda values, scale: values.new_empty(values.shape), allow_override=True
    )


@fault
def sine_of_a_transpose_is_contiguous(package: Package) -> None:
    keep_library("aten").impl(
        "sin", lambda values: values.cpu().sin().contiguous().to(values.device), "PrivateUse1"
    )


@fault
def own_compiler_takes_inputs_as_packed(package: Package) -> None:
    edit_tensors(lambda tensor: tensor.as_strided(tensor.shape, torch.empty(tensor.shape).stride()))


@fault
def own_compiler_gives_each_output_its_own_memory(package: Package) -> None:
    def backend(graph: torch.fx.GraphModule, examples: list[Any]) -> Function:
        run = original(graph, examples)
        return lambda *values: [result.clone() for result in run(*values)]

    original = compilers("dynamo").backend
    patch(compilers("dynamo"), "backend", backend)


@fault
def own_compiler_keeps_its_first_numbers(package: Package) -> None:
    def wrap(graph: torch.fx.GraphModule, run: Function) -> Function:
        examples = [node.meta.get("val") for node in graph.graph.find_nodes(op="placeholder")]
        hints = [each.node.hint if isinstance(each, torch.SymInt) else None for each in examples]
        return lambda *values: run(*(hint or value for hint, value in zip(hints, values, strict=True)))

    wrap_graphs(wrap)


def replace_calls(replacements: dict[Any, Function]) -> None:
    def wrap(graph: torch.fx.GraphModule, run: Function) -> Function:
        for node in graph.graph.nodes:
            node.target = replacements.get(node.target, node.target)
        graph.recompile()
        return graph.forward

    wrap_graphs(wrap)


@fault
def own_compiler_swaps_a_difference(package: Package) -> None:
    replace_calls({aten.sub.Tensor: lambda first, second: second - first})


@fault
def own_compiler_reads_weights_by_columns(package: Package) -> None:
    replace_calls({aten.mm.default: lambda rows, weight: rows @ weight.reshape(weight.T.shape).T})


@fault
def own_compiler_drops_slice_updates(package: Package) -> None:
    replace_calls(
        {
            aten.slice_scatter.default: lambda base, *rest: base,
            aten.select_scatter.default: lambda base, *rest: base,
        }
    )


@fault
def own_compiler_frees_what_backward_needs(package: Package) -> None:
    def wrap(graph: torch.fx.GraphModule, run: Function) -> Function:
        def with_saved_cleared(*values: Any) -> Any:
            first, *saved = run(*values)
            return [first, *(each.clone().zero_() if each.requires_grad else each for each in saved)]

        return with_saved_cleared

    wrap_graphs(wrap)


def patch_interface(name: str, member: Function) -> None:
    patch(compilers("device_interface").Interface, name, staticmethod(member))


@fault
def interface_counts_one_device(package: Package) -> None:
    patch_interface("device_count", lambda: 1)


@fault
def interface_keeps_its_own_current_device(package: Package) -> None:
    patch_interface("current_device", lambda: 0)


@fault
def interface_stream_block_does_nothing(package: Package) -> None:
    patch_interface("stream", contextlib.nullcontext)


@fault
def interface_is_a_gpu_without_compute_units(package: Package) -> None:
    patch_interface("is_gpu", lambda: True)


@fault
def tanh_of_a_transpose_is_contiguous(package: Package) -> None:
    keep_library("aten").impl(
        "tanh", lambda values: values.cpu().tanh().contiguous().to(values.device), "PrivateUse1"
    )
