"""What collectives leave in their tensors."""

from collections.abc import Callable

import torch
import torch.distributed as dist
from openreg_conform.probes import Probe
from torch import Tensor

from .collectives import Trial, run
from .group import parts, process_group

COUNTS = (1, 3, 64, 257, 70_001)

REDUCTIONS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "product": torch.mul,
    "min": torch.minimum,
    "max": torch.maximum,
    "avg": lambda first, second: (first + second) / 2,
    "band": torch.bitwise_and,
    "bor": torch.bitwise_or,
    "bxor": torch.bitwise_xor,
}


def are_right(probe: Probe) -> None:
    name = probe.text("collective")
    with process_group(probe):
        for view in ("whole", "offset"):
            for turn, count in enumerate(COUNTS):
                trial = Trial(probe, count, view, root=turn % 2)
                with probe.step(f"{name} of {count} elements ({view}), with root {trial.root} if it has one"):
                    run(trial, name)
                trial.verify()


def verify_unless_refused(probe: Probe, trial: Trial, what: str, call: Callable[[], object]) -> None:
    """A refusal is legal in any words, as long as it comes at the call."""
    with probe.step(what):
        if raised := probe.attempt(call):
            probe.skip("not_applicable", f"the backend refuses {what}: {raised}")
    trial.verify()


def honour_strides(probe: Probe) -> None:
    name = probe.text("collective")
    with process_group(probe):
        trial = Trial(probe, 7, "stepped")
        verify_unless_refused(probe, trial, f"{name} of every second element", lambda: run(trial, name))


def reduce_as_asked(probe: Probe) -> None:
    name = probe.text("reduction")
    operation = getattr(dist.ReduceOp, name.upper())
    with process_group(probe):
        # With both signs, so that no rank always holds the larger.
        dtype = torch.int32 if name.startswith("b") else torch.float32
        values = [probe.host_small([2, 33], dtype) - 6 for _ in range(2)]
        own, expected = values[dist.get_rank()].flatten(), REDUCTIONS[name](*values)
        trial = Trial(probe, len(own))
        tensor = trial.tensor(own, expected.flatten())
        verify_unless_refused(
            probe, trial, f"all_reduce by {name}", lambda: dist.all_reduce(tensor, operation)
        )
        if probe.has("reduce_scatter_tensor"):
            output, source = trial.output(expected[trial.rank]), trial.input(own)
            with probe.step(f"reduce_scatter_tensor by {name}"):
                if not probe.attempt(lambda: dist.reduce_scatter_tensor(output, source, operation)):
                    trial.verify()


def keep_their_dtype(probe: Probe) -> None:
    dtype = probe.dtype()
    with process_group(probe):
        trial = Trial(probe, 37)
        bits = [probe.host_values([trial.count], dtype) for _ in range(2)]
        sent = trial.tensor(bits[trial.rank], bits[1])
        verify_unless_refused(probe, trial, f"broadcast of {dtype}", lambda: dist.broadcast(sent, 1))
        terms = (
            parts(probe, trial.count, dtype=dtype)
            if dtype.is_floating_point
            else [part // 2 for part in bits]
        )
        summed = trial.tensor(terms[trial.rank], terms[0] + terms[1])
        verify_unless_refused(probe, trial, f"all_reduce of {dtype}", lambda: dist.all_reduce(summed))
