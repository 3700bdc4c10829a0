"""Whether there is a c10d backend, and which collectives it has."""

import re
from typing import Any

import torch
import torch.distributed as dist
from openreg_conform.probes import Probe, Raised

from .collectives import Trial, run
from .group import backend_name, parts, process_group

REFUSAL = re.compile(r"not support|unsupported|not implemented|Could not run|No backend type", re.IGNORECASE)


def has_backend(probe: Probe) -> None:
    if not dist.is_available():
        probe.skip("torch_version", "this PyTorch was built without torch.distributed")
    name = backend_name(probe)
    if name is None:
        probe.absent(f"no c10d backend is registered for {probe.name}")
    probe.expect(dist.is_backend_available(name), f"the backend {name} is available")


def says_absent(raised: Raised) -> bool:
    return raised.type == "NotImplementedError" or bool(REFUSAL.search(raised.message))


def forms_a_group(probe: Probe) -> None:
    def join() -> None:
        with process_group(probe):
            found = dist.get_rank(), dist.get_world_size()
            probe.expect_equal(found, (probe.integer("rank"), probe.integer("ranks")), "its rank and size")
            if not probe.has("multi_device"):
                # Many backends connect only now.
                dist.broadcast(probe.upload(torch.ones(4)), 0)

    if probe.has("multi_device"):
        join()
    elif raised := probe.attempt(join):
        probe.absent(f"two ranks cannot share the one device: {raised}")


def has_collective(probe: Probe) -> None:
    name = probe.text("collective")
    with process_group(probe):
        with probe.step(name):
            raised = probe.attempt(lambda: run(Trial(probe, 8), name))
        if raised and says_absent(raised):
            probe.absent(f"{name} is refused: {raised}")
        probe.expect(raised is None, "no exception", str(raised))


def subgroups(probe: Probe) -> None:
    with process_group(probe):
        rank, values = dist.get_rank(), parts(probe, 5)
        with probe.step("new_group, for each rank alone and for both"):
            groups: list[Any] = [dist.new_group(ranks) for ranks in ([0], [1], [0, 1])]
        alone, both = groups[rank], groups[-1]
        for group, expected, which in (
            (alone, values[rank], "one rank"),
            (both, values[0] + values[1], "both"),
        ):
            tensor = probe.upload(values[rank])
            with probe.step(f"all_reduce in a group of {which}"):
                dist.all_reduce(tensor, group=group)
            probe.expect_same(tensor, expected, "the sum")
