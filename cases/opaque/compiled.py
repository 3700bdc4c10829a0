"""Opaque objects under torch.compile."""

import torch
from openreg_conform.compiling import Function, called_names, calls_of, compile_anew, inputs_of, outputs_of
from openreg_conform.probes import Probe
from torch._dynamo.testing import AotEagerAndRecordGraphs

from .objects import NOISY_CALLS, Counter, NoiseSource, noisy, ops


def noise(probe: Probe) -> None:
    compiled = compile_anew(probe, noisy)
    host = probe.host_small([8])
    # The second source shows an object that was frozen into the graph.
    for seed in (1, 2):
        with probe.step(f"calling the compiled function with noise source {seed}"):
            result = compiled(NoiseSource(seed), probe.upload(host))
        probe.expect_on(result, probe.device, "the result")
        probe.expect_same(result, noisy(NoiseSource(seed), host), "the result")


def recorded(probe: Probe, function: Function, *arguments: object) -> AotEagerAndRecordGraphs:
    recorder = AotEagerAndRecordGraphs()
    torch.compiler.reset()
    with probe.step("compiling, and recording the graphs"):
        torch.compile(function, backend=recorder, fullgraph=True)(*arguments)
    return recorder


def noise_graphs(probe: Probe) -> None:
    recorder = recorded(probe, noisy, NoiseSource(1), probe.upload(probe.host_small([8])))
    (dynamo,), (forward,) = recorder.graphs, recorder.fw_graphs
    for name, graph in (("Dynamo's graph", dynamo), ("the forward graph", forward)):
        calls = [node for node in graph.graph.nodes if "add_noise" in str(node.target)]
        probe.expect_equal(len(calls), 2, f"the number of noise calls in {name}")
        first, second = calls
        probe.expect(first.args[0] in inputs_of(graph), f"{name} takes the source as an input")
        probe.expect(second.args[0] is first.args[0], f"both calls in {name} use that input")
        probe.expect(second.args[1] in first.users, f"the second call in {name} follows from the first")
    probe.expect_equal(called_names(forward), NOISY_CALLS, "the forward graph's list of calls")


def advancing(tally: Counter) -> Function:
    def advance_twice(factor: torch.Tensor, previous: torch.Tensor) -> tuple[torch.Tensor, Counter]:
        first = ops.advance(tally, previous)
        second = ops.advance(tally, previous)
        return factor * first + second, tally

    return advance_twice


def counter(probe: Probe) -> None:
    tally = Counter(probe.upload(torch.tensor(0.0)))
    advance_twice = compile_anew(probe, advancing(tally))
    one, previous = probe.upload(torch.tensor(1.0)), probe.upload(torch.tensor(-1.0))
    for expected, count in ((3.0, 2.0), (7.0, 4.0)):
        with probe.step("calling the compiled function"):
            result, returned = advance_twice(one, previous)
        probe.expect(returned is tally, "the function returns the very same counter")
        probe.expect_same(result, torch.tensor(expected), "the result")
        probe.expect_same(tally.count, torch.tensor(count), "the count")
        probe.expect_same(previous, torch.tensor(count - 1), "the mutated argument")


def counter_graph(probe: Probe) -> None:
    count, factor, previous = (probe.upload(torch.tensor(1.0)) for _ in range(3))
    (graph,) = recorded(probe, advancing(Counter(count)), factor, previous).fw_graphs
    probe.expect_equal(
        called_names(graph),
        ["auto_functionalized_v2", "auto_functionalized_v2", "mul", "add", "copy_"],
        "the forward graph's list of calls",
    )
    first, second, _, total, write = calls_of(graph)
    probe.expect(first.kwargs["counter"] in inputs_of(graph), "the captured counter becomes an input")
    probe.expect(second.kwargs["counter"] is first.kwargs["counter"], "both calls use that input")
    probe.expect(write.args[0] in inputs_of(graph), "the final copy_ writes to an input")
    probe.expect_equal(outputs_of(graph), [total], "the list of outputs")
