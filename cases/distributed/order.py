"""When a collective reads its inputs, and when its outputs can be read."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
import torch.distributed as dist
from openreg_conform import _native
from openreg_conform.probes import Probe
from torch import Tensor

from .group import Flag, parts, process_group
from .presence import says_absent


def poll(work: Any) -> None:
    while not work.is_completed():
        pass


WAITS: dict[str, Callable[[Any], object]] = {
    "wait": lambda work: work.wait(),
    "future": lambda work: work.get_future().wait(),
    "polling": poll,
    "device_synchronize": lambda work: torch.accelerator.synchronize(),
}


def connect(probe: Probe) -> Any:
    """Many backends connect in their first collective, which then blocks."""
    tensor = probe.upload(torch.ones(4))
    with probe.step("a first all_reduce"):
        work: Any = dist.all_reduce(tensor, async_op=True)
        work.wait()
        probe.read_back(tensor)
    return work


def chosen_stream(probe: Probe) -> AbstractContextManager[object]:
    return torch.Stream(probe.device) if probe.parameters.get("stream") == "side" else nullcontext()


def read_after(probe: Probe, name: str, wait: Callable[[Any], object]) -> tuple[Tensor, Tensor]:
    """The sum as seen after `wait`, and as it should be. Rank 1 joins late, so rank 0 cannot be lucky."""
    values = parts(probe, 64)
    tensor = probe.upload(values[dist.get_rank()])
    started, read = Flag(probe, f"{name}-started"), Flag(probe, f"{name}-read")
    if dist.get_rank() == 0:
        started.set()
    else:
        started.wait()
        read.is_set_within()
    with chosen_stream(probe):
        work = dist.all_reduce(tensor, async_op=True)
        wait(work)
        seen = probe.read_back(tensor)
        read.set()
        work.wait()
        probe.read_back(tensor)
    return seen, values[0] + values[1]


def outputs_are_ready(probe: Probe) -> None:
    by = probe.text("by")
    with process_group(probe):
        first = connect(probe)
        if by == "future" and (raised := probe.attempt(first.get_future)) and says_absent(raised):
            probe.skip("not_applicable", f"a Work has no future: {raised}")
        with probe.step("the control: an async all_reduce, read with no wait"):
            is_racy = not torch.equal(*read_after(probe, "control", lambda work: None))
        with probe.step(f"an async all_reduce, read after {by}"):
            probe.expect_same(*read_after(probe, "trial", WAITS[by]), "the sum")
    if probe.integer("rank") == 0 and not is_racy:
        probe.skip("inconclusive", "the sum is there even with no wait")


def sum_of_late_inputs(probe: Probe, producer: Any, caller: Any) -> tuple[Tensor, Tensor]:
    """The input is written behind other work on the `producer` stream, and reduced from the `caller`."""
    values = parts(probe, 64)
    tensor, source = probe.upload(torch.zeros(64)), probe.upload(values[dist.get_rank()])
    ballast = [probe.upload(torch.zeros(1 << 21)) for _ in range(2)]
    with producer:
        for _ in range(16):
            ballast[0].copy_(ballast[1])
        tensor.copy_(source)
    with caller:
        dist.all_reduce(tensor)
        seen = probe.read_back(tensor)
    with producer:
        probe.read_back(source)
    return seen, values[0] + values[1]


def inputs_are_ready(probe: Probe) -> None:
    with process_group(probe):
        first, second = torch.Stream(probe.device), torch.Stream(probe.device)
        connect(probe)
        with probe.step("the control: all_reduce from another stream than the one that writes its input"):
            is_racy = not torch.equal(*sum_of_late_inputs(probe, first, second))
        with probe.step("all_reduce on the side stream that writes its input"):
            probe.expect_same(*sum_of_late_inputs(probe, first, first), "the sum")
    if not is_racy:
        probe.skip("inconclusive", "the input is there even for another stream")


def follow_their_tensors(probe: Probe) -> None:
    with process_group(probe):
        current = _native.current_device()
        for _ in range(2):
            with probe.step(f"all_reduce on {probe.device}, with device {current} current"):
                probe.expect_same(*sum_of_late_inputs(probe, nullcontext(), nullcontext()), "the sum")
        probe.expect_equal(_native.current_device(), current, "the current device afterwards")


def barrier_holds(probe: Probe) -> None:
    with process_group(probe):
        with probe.step("a first barrier, in which many backends connect"):
            dist.barrier()
        arriving, entered, passed = (Flag(probe, name) for name in ("arriving", "entered", "passed"))
        with probe.step("a barrier that rank 1 comes to late"):
            if dist.get_rank() == 0:
                arriving.set()
            else:
                arriving.wait()
                passed.is_set_within()
                entered.set()
            dist.barrier()
            probe.expect(entered.is_set_within(0), "rank 1 has entered the barrier", "it has not")
            passed.set()
