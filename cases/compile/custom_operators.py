"""A user's operators with kernels for this device alone, defined with torch.library.custom_op."""

from typing import Any

import torch
from openreg_conform import _native
from openreg_conform.compiling import Function, compile_anew, expect_results
from openreg_conform.probes import Probe
from torch import Tensor

from .gradients import expect_gradients

_DEVICE_TYPE = _native.device_name()


@torch.library.custom_op("conform_compile::product", mutates_args=(), device_types=_DEVICE_TYPE)
def product(first: Tensor, second: Tensor) -> Tensor:
    return first * second


@torch.library.custom_op("conform_compile::accumulate", mutates_args=["total"], device_types=_DEVICE_TYPE)
def accumulate(total: Tensor, term: Tensor) -> None:
    total.add_(term)


def _save_factors(ctx: Any, inputs: tuple[Tensor, Tensor], output: Tensor) -> None:
    ctx.save_for_backward(*inputs)


def _product_backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
    first, second = ctx.saved_tensors
    return product(gradient, second), gradient * first


product.register_fake(lambda first, second: torch.empty_like(first))
product.register_autograd(_product_backward, setup_context=_save_factors)


def as_the_case_says(probe: Probe, function: Function) -> Function:
    return compile_anew(probe, function) if "compiler" in probe.parameters else function


def differentiates(probe: Probe) -> None:
    function = as_the_case_says(probe, lambda first, second: product(first, second) * first)
    expect_gradients(
        probe, "through a custom operator", function, lambda first, second: first * second * first
    )


def mutates(probe: Probe) -> None:
    def accumulate_twice(total: Tensor, term: Tensor) -> Tensor:
        accumulate(total, term)
        accumulate(total, term)
        return total * term

    host, term = probe.host_small([3, 5]), probe.host_small([5])
    parent = probe.upload(host)
    with probe.step("a custom operator that writes to a row of its argument"):
        result = as_the_case_says(probe, accumulate_twice)(parent[1], probe.upload(term))
    host[1] += 2 * term
    probe.expect_same(parent, host, "the argument's parent")
    expect_results(probe, result, host[1] * term)
