"""Opaque objects under torch.compile."""

import torch
from openreg_conform.probes import Probe

from .objects import Counter, NoiseSource, ops


def noisy(source: NoiseSource, values: torch.Tensor) -> torch.Tensor:
    result: torch.Tensor = ops.add_noise(source, ops.add_noise(source, values) * values) + values
    return result


def noise(probe: Probe) -> None:
    compiled = torch.compile(noisy, backend="aot_eager", fullgraph=True)
    host = probe.host_small([8])
    # The second source shows an object that was frozen into the graph.
    for seed in (1, 2):
        with probe.step(f"calling the compiled function with noise source {seed}"):
            result = compiled(NoiseSource(seed), probe.upload(host))
        probe.expect_on(result, probe.device, "the result")
        probe.expect_same(result, noisy(NoiseSource(seed), host), "the result")


def counter(probe: Probe) -> None:
    tally = Counter(probe.upload(torch.tensor(0.0)))

    @torch.compile(backend="aot_eager", fullgraph=True)
    def advance_twice(factor: torch.Tensor, previous: torch.Tensor) -> tuple[torch.Tensor, Counter]:
        first = ops.advance(tally, previous)
        second = ops.advance(tally, previous)
        return factor * first + second, tally

    one, previous = probe.upload(torch.tensor(1.0)), probe.upload(torch.tensor(-1.0))
    for expected, count in ((3.0, 2.0), (7.0, 4.0)):
        with probe.step("calling the compiled function"):
            result, returned = advance_twice(one, previous)
        probe.expect(returned is tally, "the function returns the very same counter")
        probe.expect_same(result, torch.tensor(expected), "the result")
        probe.expect_same(tally.count, torch.tensor(count), "the count")
        probe.expect_same(previous, torch.tensor(count - 1), "the mutated argument")
