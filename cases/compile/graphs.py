"""Graphs captured by make_fx and torch.export, and run as they are."""

import torch
from openreg_conform.compiling import compile_anew, expect_results
from openreg_conform.probes import Probe
from torch import Tensor
from torch.fx.experimental.proxy_tensor import make_fx


class Layer(torch.nn.Module):
    def __init__(self, weight: Tensor, shift: Tensor) -> None:
        super().__init__()
        self.weight = torch.nn.Parameter(weight)
        self.shift = torch.nn.Buffer(shift)

    def forward(self, rows: Tensor) -> Tensor:
        return (rows @ self.weight) * self.shift + self.shift


def gated(values: Tensor, gate: Tensor) -> Tensor:
    return values * gate + torch.ones(values.shape, device=values.device)


def traced(probe: Probe) -> None:
    mode = probe.parameters["mode"]
    examples = [probe.upload(probe.host_small([3, 5])) for _ in range(2)]
    with probe.step(f"make_fx in {mode} mode"):
        graph = make_fx(gated, tracing_mode=mode)(*examples)
    hosts = [probe.host_small([4, 7] if mode == "symbolic" else [3, 5]) for _ in range(2)]
    with probe.step("running the graph on other inputs"):
        expect_results(probe, graph(*map(probe.upload, hosts)), gated(*hosts))


def exported(probe: Probe) -> None:
    weight, shift = probe.host_small([5, 4]), probe.host_small([4])
    layer, example = Layer(probe.upload(weight), probe.upload(shift)), probe.upload(probe.host_small([3, 5]))
    with probe.step("torch.export with a dynamic batch size"):
        program = torch.export.export(
            layer, (example,), dynamic_shapes=({0: torch.export.Dim("batch")},), strict=probe.flag("strict")
        )
    if probe.flag("decomposed"):
        with probe.step("run_decompositions"):
            program = program.run_decompositions()
    rows = probe.host_small([6, 5])
    run = compile_anew(probe, program.module()) if "compiler" in probe.parameters else program.module()
    with probe.step("running the program on a larger batch"):
        expect_results(probe, run(probe.upload(rows)), Layer(weight, shift)(rows))
