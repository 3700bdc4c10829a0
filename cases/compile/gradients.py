"""Backward through compiled code."""

from collections.abc import Callable

from openreg_conform.compiling import compile_anew, expect_results
from openreg_conform.extension import ops
from openreg_conform.probes import Probe
from torch import Tensor

Function = Callable[[Tensor, Tensor], Tensor]


def results_of(function: Function, first: Tensor, second: Tensor, upstream: Tensor) -> list[Tensor | None]:
    result = function(first.requires_grad_(), second.requires_grad_())
    result.backward(upstream)
    return [result, first.grad, second.grad]


def expect_gradients(probe: Probe, label: str, function: Function, on_host: Function) -> None:
    hosts = [probe.host_small([4, 4]) for _ in range(3)]
    with probe.step(f"forward and backward, {label}"):
        found = results_of(function, *map(probe.upload, hosts))
    for name, tensor, expected in zip(
        ("the result", "the first input's gradient", "the second input's gradient"),
        found,
        results_of(on_host, *hosts),
        strict=True,
    ):
        probe.expect(tensor is not None, f"{name} exists", "it is None")
        expect_results(probe, tensor, expected, name)


def match_eager(probe: Probe) -> None:
    def layer(rows: Tensor, weight: Tensor) -> Tensor:
        return (rows * weight) * rows + weight.T

    compiled = compile_anew(probe, layer)
    expect_gradients(probe, "compiled", compiled, layer)
    expect_gradients(probe, "compiled, on other values", compiled, layer)


def cpp_function(probe: Probe) -> None:
    operator = getattr(ops, probe.text("function"))

    def through_operator(values: Tensor, weight: Tensor) -> Tensor:
        result: Tensor = operator(values) * weight
        return result

    def by_definition(values: Tensor, weight: Tensor) -> Tensor:
        return (values * 3 - values.detach() * 2) * weight

    expect_gradients(probe, "eager", through_operator, by_definition)
    expect_gradients(probe, "compiled", compile_anew(probe, through_operator), by_definition)
