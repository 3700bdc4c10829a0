"""Faults in single collectives, planted where torch.distributed calls the process group."""

import os
import signal
import time
from collections.abc import Callable
from typing import Any

import torch.distributed as dist
from openreg_frontend import DEVICE_NAME, collectives

from ..edits import Package, fault, patch


def before(edit: Callable[..., object], *names: str) -> None:
    """Lets `edit` change the arguments of a collective. PyTorch versions call it by one name or another."""

    def edited(original: Callable[..., Any]) -> Callable[..., Any]:
        def collective(group: Any, *arguments: Any) -> Any:
            edit(group, *arguments)
            return original(group, *arguments)

        return collective

    for name in names:
        if hasattr(dist.ProcessGroup, name):
            patch(dist.ProcessGroup, name, edited(getattr(dist.ProcessGroup, name)))


def replace_factory(package: Package, factory: Callable[..., Any]) -> None:
    package.afterwards.append(
        lambda: dist.Backend.register_backend(DEVICE_NAME, factory, devices=DEVICE_NAME)
    )


@fault
def default_backend_has_no_factory(package: Package) -> None:
    package.afterwards.append(lambda: dist.Backend.default_device_backend_map.update({DEVICE_NAME: "lost"}))


@fault
def second_rank_crashes_in_the_factory(package: Package) -> None:
    def factory(store: Any, rank: int, *rest: Any) -> Any:
        if rank == 1:
            os.kill(os.getpid(), signal.SIGSEGV)
        return collectives.create_backend(store, rank, *rest)

    replace_factory(package, factory)


@fault
def subgroups_take_the_size_of_the_world(package: Package) -> None:
    made: list[Any] = []

    def factory(*arguments: Any) -> Any:
        made[:] = made or [collectives.create_backend(*arguments)]
        return made[0]

    replace_factory(package, factory)


@fault
def second_rank_hangs_in_all_gather(package: Package) -> None:
    before(lambda group, *rest: time.sleep(3600 * group.rank()), "allgather")


@fault
def all_gather_raises(package: Package) -> None:
    def refuse(*arguments: object) -> None:
        raise RuntimeError("internal error 5")

    before(refuse, "allgather")


@fault
def broadcast_starts_from_rank_zero(package: Package) -> None:
    before(lambda group, tensors, options: setattr(options, "rootRank", 0), "broadcast")


@fault
def all_gather_puts_its_own_part_first(package: Package) -> None:
    before(lambda group, outputs, *rest: outputs[0].insert(0, outputs[0].pop(group.rank())), "allgather")


@fault
def reduce_scatter_consumes_its_input(package: Package) -> None:
    def consuming(group: Any, outputs: Any, inputs: Any, options: Any) -> Any:
        work = original(group, outputs, inputs, options)
        inputs[0][-1].zero_()
        return work

    original: Any = dist.ProcessGroup.reduce_scatter
    patch(dist.ProcessGroup, "reduce_scatter", consuming)


@fault
def uneven_all_to_all_is_off_by_one(package: Package) -> None:
    def shift(group: Any, output: Any, source: Any, output_splits: list[int], *rest: Any) -> None:
        source.copy_(source.roll(1 if output_splits else 0))

    before(shift, "alltoall_base", "all_to_all_single")


@fault
def average_is_a_sum(package: Package) -> None:
    def edit(group: Any, tensors: Any, options: Any) -> None:
        if options.reduceOp == dist.ReduceOp.AVG:
            options.reduceOp = dist.ReduceOp.SUM

    before(edit, "allreduce")


@fault
def barrier_does_not_wait(package: Package) -> None:
    patch(dist.ProcessGroup, "barrier", lambda group, opts: None)


@fault
def scattered_average_is_a_sum(package: Package) -> None:
    def edit(group: Any, output: Any, source: Any, options: Any) -> None:
        if options.reduceOp == dist.ReduceOp.AVG:
            options.reduceOp = dist.ReduceOp.SUM

    before(edit, "_reduce_scatter_base", "reduce_scatter_single")
