"""Faults that eager code never meets: in tracing, in operators that only graphs use, and in a compiler."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.library import Library

from ..edits import Package, fault, patch

aten = torch.ops.aten
Function = Callable[..., Any]

_libraries: list[Library] = []


def keep_library(namespace: str) -> Library:
    """A library's registrations end with it."""
    _libraries.append(Library(namespace, "IMPL"))
    return _libraries[-1]


def while_tracing(operator: Any, decomposition: Function) -> None:
    """Only the Python dispatcher, which tracing turns on, sees this kernel."""
    operator.py_impl(torch._C.DispatchKey.AutogradPrivateUse1)(decomposition)


def wrap_compiled(call: Callable[[Function, list[Any], list[Any]], Any]) -> None:
    """Stands between Dynamo and each compiled graph, as a backend that patches torch.compile does.

    `call` gets the graph's function, its arguments, and those of its first call.
    """
    compile_function = torch.compile

    def compile_wrapped(function: Function, *, backend: Any = "inductor", **options: Any) -> Any:
        def compiler(graph: torch.fx.GraphModule, examples: list[Any]) -> Function:
            run = torch._dynamo.lookup_backend(backend)(graph, examples)
            first: list[Any] = []

            def wrapped(*arguments: Any) -> Any:
                first[:] = first or arguments
                return call(run, list(arguments), first)

            return wrapped

        return compile_function(function, backend=compiler, **options)

    patch(torch, "compile", compile_wrapped)


def edit_inputs(edit: Callable[[Tensor], Tensor]) -> None:
    wrap_compiled(
        lambda run, arguments, first: run(
            *(edit(value) if isinstance(value, Tensor) and not value.is_cpu else value for value in arguments)
        )
    )


@fault
def is_initialized_is_a_flag(package: Package) -> None:
    package.attributes["is_initialized"] = True


@fault
def current_device_is_zero_while_tracing(package: Package) -> None:
    def current_device() -> Any:
        # The fake mode is off while it handles a call, so only the caller tells.
        return 0 if sys._getframe(1).f_globals["__name__"].endswith(".fake_tensor") else original()

    original = package.attributes["current_device"]
    package.attributes["current_device"] = current_device


@fault
def fake_tensors_get_real_memory(package: Package) -> None:
    def ones(*sizes: Any, **options: Any) -> Tensor:
        if torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.FAKE) is not None:
            with torch._subclasses.fake_tensor.unset_fake_temporarily():
                torch.empty(*sizes, **options)
        return original(*sizes, **options)

    original = torch.ones
    patch(torch, "ones", ones)


@fault
def nonzero_is_row_major(package: Package) -> None:
    keep_library("aten").impl(
        "nonzero", lambda mask: mask.cpu().nonzero().contiguous().to(mask.device), "PrivateUse1"
    )


@fault
def traced_product_is_a_sum(package: Package) -> None:
    while_tracing(aten.mul.Tensor, aten.add.Tensor)


@fault
def traced_product_detaches_a_factor(package: Package) -> None:
    def product(first: Tensor, second: Any) -> Any:
        if not isinstance(second, Tensor):
            return aten.mul.Scalar(first, second)
        return torch.addcmul(torch.zeros_like(first), first.detach(), second)

    while_tracing(aten.mul.Tensor, product)


@fault
def repeat_interleave_reads_fake_data(package: Package) -> None:
    def repeat(values: Tensor, repeats: int, dim: int | None = None, **options: Any) -> Tensor:
        return torch.from_numpy(values.cpu().numpy().repeat(repeats, dim)).to(values.device)

    keep_library("aten").impl("repeat_interleave.self_int", repeat, "AutogradPrivateUse1")


@fault
def slice_scatter_returns_its_base(package: Package) -> None:
    keep_library("aten").impl("slice_scatter", lambda base, *rest: base.clone(), "PrivateUse1")


@fault
def compiled_code_ignores_offsets(package: Package) -> None:
    edit_inputs(lambda tensor: tensor.as_strided(tensor.shape, tensor.stride(), 0))


@fault
def compiled_code_copies_its_inputs(package: Package) -> None:
    edit_inputs(torch.clone)


@fault
def compiled_code_runs_on_the_current_device(package: Package) -> None:
    edit_inputs(lambda tensor: tensor.to(tensor.device.type))


@fault
def compiled_code_keeps_its_first_sizes(package: Package) -> None:
    def call(run: Function, arguments: list[Any], first: list[Any]) -> Any:
        pairs = zip(arguments, first, strict=True)
        return run(*(then if isinstance(now, int) else now for now, then in pairs))

    wrap_compiled(call)


@fault
def compiled_code_reuses_its_outputs(package: Package) -> None:
    outputs: dict[Function, list[Tensor]] = {}

    def call(run: Function, arguments: list[Any], first: list[Any]) -> Any:
        results = run(*arguments)
        return [
            kept.copy_(result) for kept, result in zip(outputs.setdefault(run, results), results, strict=True)
        ]

    wrap_compiled(call)


@fault
def custom_operators_run_on_host_copies(package: Package) -> None:
    """So that a user's operator which was written for the CPU works too."""

    def on_host(kernel: Function) -> Function:
        @functools.wraps(kernel)
        def call(*tensors: Tensor) -> Any:
            return kernel(*(tensor.cpu() for tensor in tensors))

        return call

    custom_op: Function = torch.library.custom_op
    patch(
        torch.library,
        "custom_op",
        lambda name, **options: lambda kernel: custom_op(name, on_host(kernel), **options),
    )


@fault
def fake_inputs_are_made_contiguous(package: Package) -> None:
    """For a compiler that takes no other layout."""
    mode = torch._subclasses.FakeTensorMode
    from_tensor = mode.from_tensor
    patch(mode, "from_tensor", lambda self, real, **options: from_tensor(self, real.contiguous(), **options))
