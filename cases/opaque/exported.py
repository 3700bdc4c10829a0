"""Opaque objects in the graphs that AOTAutograd exports."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from openreg_conform.compiling import called_names, calls_of, expect_results, inputs_of, outputs_of
from openreg_conform.probes import Probe
from openreg_conform.torch_compat import OpaqueBase, register_opaque
from torch import Tensor
from torch._functorch import aot_autograd
from torch._library.effects import EffectType
from torch._library.fake_class_registry import maybe_to_fake_obj
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv

from .objects import NOISY_CALLS, NoiseSource, define, noisy, ops


class Noisy(torch.nn.Module):
    def forward(self, source: NoiseSource, values: Tensor) -> tuple[Tensor]:
        return (noisy(source, values),)


def export_noisy(probe: Probe, source: object, values: Tensor) -> Any:
    with probe.step("aot_export_module"):
        return aot_autograd.aot_export_module(Noisy(), (source, values), trace_joint=False)[0]


def without_effects(probe: Probe) -> None:
    host, mode = probe.host_small([8]), FakeTensorMode()
    values = probe.upload(host)
    graph = export_noisy(probe, maybe_to_fake_obj(mode, NoiseSource(0)), mode.from_tensor(values))
    with probe.step("running the graph"):
        expect_results(probe, graph(NoiseSource(1), values)[0], noisy(NoiseSource(1), host))
    probe.expect_equal(called_names(graph), NOISY_CALLS, "the list of calls")
    probe.expect_equal(
        (len(inputs_of(graph)), len(outputs_of(graph))), (2, 1), "the count of inputs and outputs"
    )


@contextlib.contextmanager
def ordered_noise() -> Iterator[None]:
    torch.library._register_effectful_op(ops.add_noise.default, EffectType.ORDERED)
    try:
        yield
    finally:
        torch.library._register_effectful_op(ops.add_noise.default, None)


def with_effects(probe: Probe) -> None:
    host = probe.host_small([8])
    values = probe.upload(host)
    with ordered_noise():
        graph = export_noisy(probe, NoiseSource(0), values)
        with probe.step("running the graph"):
            _, result = graph(torch.empty(0), NoiseSource(1), values)
    expect_results(probe, result, noisy(NoiseSource(1), host))
    probe.expect_equal(
        called_names(graph), ["with_effects", "mul", "with_effects", "add"], "the list of calls"
    )
    first, _, second, _ = calls_of(graph)
    probe.expect(first.args[0] is inputs_of(graph)[0], "the first call takes its token from the first input")
    probe.expect(second.args[0] in first.users, "the second call takes the first one's token")
    probe.expect(outputs_of(graph)[0] in second.users, "the last token is the first output")

    restored = export_noisy(probe, NoiseSource(0), values)
    probe.expect_equal(called_names(restored), NOISY_CALLS, "the list of calls once the effect is withdrawn")


class Gain(torch.nn.Module, OpaqueBase):  # type: ignore[misc]
    def forward(self, values: Tensor, factor: int) -> Tensor:
        return values * factor


class Amplifier(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.gain = Gain()

    def forward(self, values: Tensor, factor: Tensor) -> Tensor:
        result: Tensor = ops.amplify(self.gain, values, factor.item())
        return result


def _save_factor(ctx: Any, inputs: tuple[Gain, Tensor, int], output: Tensor) -> None:
    ctx.factor = inputs[2]


define(
    f"amplify({register_opaque(Gain)} gain, Tensor values, SymInt factor) -> Tensor",
    lambda gain, values, factor: gain(values, factor),
    lambda gain, values, factor: torch.empty_like(values),
)
torch.library.register_autograd(
    "conform_opaque::amplify",
    lambda ctx, gradient: (None, gradient * ctx.factor, None),
    setup_context=_save_factor,
)


def export_joint(probe: Probe, stack: contextlib.ExitStack) -> Any:
    values, factor = probe.upload(probe.host_small([8])).requires_grad_(), probe.upload(torch.tensor(2))
    mode = FakeTensorMode(shape_env=ShapeEnv())
    fakes = tuple(mode.from_tensor(tensor, static_shapes=True) for tensor in (values, factor))
    with mode, probe.step("aot_export_joint_with_descriptors"):
        return aot_autograd.aot_export_joint_with_descriptors(stack, Amplifier(), fakes)


def joint_graph(probe: Probe) -> None:
    with contextlib.ExitStack() as stack:
        graph = export_joint(probe, stack).graph_module
    probe.expect_equal(called_names(graph), ["_local_scalar_dense", "amplify", "mul"], "the list of calls")
    factor, forward, backward = calls_of(graph)
    probe.expect(forward.args[0] in graph.graph.find_nodes(op="get_attr"), "the object is a graph attribute")
    probe.expect(forward.args[2] is factor and backward.args[1] is factor, "the integer stays a graph value")
    probe.expect_equal(outputs_of(graph), [forward, backward, None], "the list of the result and gradients")
    probe.expect_on(backward.meta["val"], probe.device, "the fake gradient")


def joint_callable(probe: Probe) -> None:
    with contextlib.ExitStack() as stack:
        joint = export_joint(probe, stack)
        with probe.step("aot_compile_joint_with_descriptors"):
            compiled = aot_autograd.aot_compile_joint_with_descriptors(joint)
    for factor in (3, 5):
        host, upstream = probe.host_small([8]), probe.host_small([8])
        values = probe.upload(host).requires_grad_()
        with probe.step(f"forward and backward with the factor {factor}"):
            result = compiled(values, probe.upload(torch.tensor(factor)))
            result.backward(probe.upload(upstream))
        expect_results(probe, result, host * factor)
        probe.expect(values.grad is not None, "the input has a gradient", "it is None")
        expect_results(probe, values.grad, upstream * factor, "the gradient")
