"""The memory that a graph allocates while it is captured."""

from collections.abc import Callable

import torch
from openreg_conform.probes import Probe
from torch import Tensor

from .capturing import Captured, new_graph

SIZES = [64, 64]


def through_temporaries(source: Tensor) -> Callable[[], Tensor]:
    return lambda: source.clone().clone().clone()


def expect_replay_spares_new_tensors(probe: Probe, captured: Captured[Tensor], source: Tensor) -> None:
    host, kept = probe.host_values(SIZES), probe.host_values(SIZES)
    if probe.flag("empties_cache"):
        torch.accelerator.empty_cache()
    # The graph's temporaries are gone, and an allocator that knows nothing of graphs hands their blocks out.
    newcomers = []
    for stream in (captured.stream, torch.accelerator.current_stream()):
        with probe.step("allocating after the capture"), stream:
            newcomers += [probe.upload(kept) for _ in range(12)]
    source.copy_(host)
    captured.replay()
    probe.expect_same(captured.result, host, "the graph's output")
    for newcomer in newcomers:
        probe.expect_same(newcomer, kept, "a tensor that was allocated after the capture")


def stays_apart(probe: Probe) -> None:
    source = probe.upload(probe.host_values(SIZES))
    expect_replay_spares_new_tensors(probe, Captured(probe, through_temporaries(source)), source)


def shared_pool_outlives_a_graph(probe: Probe) -> None:
    source = probe.upload(probe.host_values(SIZES))
    first = Captured(probe, through_temporaries(source))
    with probe.step("pool()"):
        pool = first.graph.pool()
    second = Captured(probe, through_temporaries(source), graph=new_graph(pool=pool), stream=first.stream)
    probe.expect_equal(second.graph.pool(), pool, "the pool of a graph that was given one")
    with probe.step("resetting the first graph"):
        first.graph.reset()
        del first
    expect_replay_spares_new_tensors(probe, second, source)


def is_given_back(probe: Probe) -> None:
    source = torch.empty(1 << 21, device=probe.device)
    stream = torch.Stream(probe.device)

    def reserved_after_a_graph() -> int:
        Captured(probe, through_temporaries(source), stream=stream).graph.reset()
        torch.accelerator.empty_cache()
        return torch.accelerator.memory_reserved()

    first, *_, last = (reserved_after_a_graph() for _ in range(8))
    probe.expect(
        last - first < 4 * source.nbytes,
        "the memory of a graph is given back once it is reset and the cache is emptied",
        f"seven more graphs left {last - first} more bytes reserved",
    )
