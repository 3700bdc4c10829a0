"""Everyday eager code, run under Dynamo with graph breaks allowed."""

import copy
import io
from collections.abc import Callable

import torch
from openreg_conform.compiling import compile_anew, expect_results
from openreg_conform.probes import Probe
from torch import Tensor


def assign(values: Tensor) -> Tensor:
    copied = values.clone()
    copied[1:, ::2] = values.cpu()[:2, :3]
    return copied


def branch(values: Tensor) -> Tensor:
    values = values + 1
    return values * values[0, 0].item() if values[1, 1] else values


def resize(values: Tensor) -> Tensor:
    return (values + 1).resize_(6, 5)[:3]


def save_and_load(values: Tensor) -> Tensor:
    file = io.BytesIO()
    torch.save(values + 1, file)
    loaded: Tensor = torch.load(io.BytesIO(file.getvalue()), weights_only=True)
    return loaded


PROGRAMS: dict[str, Callable[[Tensor], Tensor]] = {
    "assign": assign,
    "branch": branch,
    "deepcopy": lambda values: copy.deepcopy(values + 1),
    "expand": lambda values: values[:1].expand(3, 5).contiguous(),
    "fill": lambda values: torch.empty(3, 5, device=values.device).fill_(2),
    "masked_select": lambda values: values.masked_select(values > 0).view(3, 5),
    "resize": resize,
    "save_and_load": save_and_load,
}


def runs_as_eager(probe: Probe) -> None:
    program = PROGRAMS[probe.text("program")]

    def between_arithmetic(values: Tensor) -> Tensor:
        return program(values * values) * values

    host = probe.host_small([3, 5])
    with probe.step(f"running {probe.text('program')} under torch.compile"):
        result = compile_anew(probe, between_arithmetic, fullgraph=False)(probe.upload(host))
    expect_results(probe, result, between_arithmetic(host))
