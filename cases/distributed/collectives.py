"""Each collective once, on tensors that lie inside parents full of sentinels."""

from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist
from openreg_conform.probes import Probe
from torch import Tensor

from .group import parts

SENTINEL = 99

VIEWS: dict[str, tuple[Callable[[int], int], Callable[[Tensor], Tensor]]] = {
    "whole": (lambda count: count, lambda parent: parent),
    "offset": (lambda count: count + 8, lambda parent: parent[3:-5]),
    "stepped": (lambda count: 2 * count + 1, lambda parent: parent[1::2]),
}


class Trial:
    """The tensors of one call. `root` is the rank that a rooted collective starts from or ends at."""

    def __init__(self, probe: Probe, count: int, view: str = "whole", root: int = 1) -> None:
        self.probe, self.count, self.root = probe, count, root
        self.rank, self.size = dist.get_rank(), dist.get_world_size()
        self._parent_size, self._view = VIEWS[view]
        self._checks: list[tuple[Tensor, Tensor, str]] = []

    def _parent(self, values: Tensor) -> Tensor:
        parent = torch.full([self._parent_size(len(values))], SENTINEL, dtype=values.dtype)
        self._view(parent).copy_(values)
        return parent

    def tensor(self, before: Tensor, after: Tensor | None, what: str = "the tensor") -> Tensor:
        """With None for `after`, the collective may leave anything in it."""
        parent = self.probe.upload(self._parent(before))
        if after is not None:
            self._checks.append((parent, self._parent(after), what))
        return self._view(parent)

    def input(self, values: Tensor) -> Tensor:
        return self.tensor(values, values, "an input")

    def output(self, expected: Tensor) -> Tensor:
        return self.tensor(torch.full_like(expected, SENTINEL), expected, "an output")

    def verify(self) -> None:
        for parent, expected, what in self._checks:
            self.probe.expect_same(parent, expected, f"{what}, with the sentinels around it")


def broadcast(trial: Trial) -> None:
    values = parts(trial.probe, trial.count)
    dist.broadcast(trial.tensor(values[trial.rank], values[trial.root]), trial.root)


def all_reduce(trial: Trial) -> None:
    values = parts(trial.probe, trial.count)
    dist.all_reduce(trial.tensor(values[trial.rank], torch.stack(values).sum(0)))


def reduce(trial: Trial) -> None:
    values = parts(trial.probe, trial.count)
    total = torch.stack(values).sum(0) if trial.rank == trial.root else None
    dist.reduce(trial.tensor(values[trial.rank], total), trial.root)


def all_gather(trial: Trial) -> None:
    values = parts(trial.probe, trial.count)
    dist.all_gather([trial.output(part) for part in values], trial.input(values[trial.rank]))


def all_gather_into_tensor(trial: Trial) -> None:
    values = parts(trial.probe, trial.count)
    dist.all_gather_into_tensor(trial.output(torch.cat(values)), trial.input(values[trial.rank]))


def gather(trial: Trial) -> None:
    values = parts(trial.probe, trial.count)
    outputs = [trial.output(part) for part in values] if trial.rank == trial.root else None
    dist.gather(trial.input(values[trial.rank]), outputs, trial.root)


def scatter(trial: Trial) -> None:
    values = parts(trial.probe, trial.count)
    inputs = [trial.input(part) for part in values] if trial.rank == trial.root else None
    dist.scatter(trial.output(values[trial.rank]), inputs, trial.root)


def reduce_scatter(trial: Trial) -> None:
    rows = parts(trial.probe, trial.size, trial.count)
    output = trial.output(torch.stack(rows).sum(0)[trial.rank])
    dist.reduce_scatter(output, [trial.input(row) for row in rows[trial.rank]])


def reduce_scatter_tensor(trial: Trial) -> None:
    rows = parts(trial.probe, trial.size, trial.count)
    output = trial.output(torch.stack(rows).sum(0)[trial.rank])
    dist.reduce_scatter_tensor(output, trial.input(rows[trial.rank].flatten()))


def all_to_all(trial: Trial) -> None:
    rows = parts(trial.probe, trial.size, trial.count)
    output = trial.output(torch.cat([sent[trial.rank] for sent in rows]))
    dist.all_to_all_single(output, trial.input(rows[trial.rank].flatten()))


def all_to_all_uneven(trial: Trial) -> None:
    ranks = range(trial.size)
    sent = [[parts(trial.probe, trial.count + 3 * source + to)[source] for to in ranks] for source in ranks]
    incoming, outgoing = [row[trial.rank] for row in sent], sent[trial.rank]
    output, source = trial.output(torch.cat(incoming)), trial.input(torch.cat(outgoing))
    dist.all_to_all_single(output, source, list(map(len, incoming)), list(map(len, outgoing)))


def send_recv(trial: Trial) -> None:
    # Two messages, which must arrive in order.
    for message in parts(trial.probe, trial.count):
        if trial.rank == trial.root:
            dist.send(trial.input(message), 1 - trial.rank)
        else:
            dist.recv(trial.output(message), trial.root)


def barrier(trial: Trial) -> None:
    dist.barrier()


def run(trial: Trial, name: str) -> None:
    collective: Any = globals()[name]
    collective(trial)
