"""Faults in the backend's own compilers, its DeviceInterface and its fake kernels."""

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

    patch(compilers("device_interface").Interface, "exchange_device", staticmethod(exchange))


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
