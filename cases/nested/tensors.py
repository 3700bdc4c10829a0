"""Jagged tensors. PyTorch builds them in Python on dense operators, which get views, offsets and lengths."""

import io
from pathlib import Path
from typing import Any

import torch
from openreg_conform.layout_checks import (
    expect_calls_like_cpu,
    expect_like,
    function_named,
    unless_refused,
)
from openreg_conform.layout_samples import Arguments, samples_for
from openreg_conform.probes import Probe
from torch import Tensor

LENGTHS = (3, 0, 70, 1)


def members(probe: Probe, *sizes: int) -> list[Tensor]:
    return [probe.host_values([length, *sizes]) for length in LENGTHS]


def jagged(tensors: list[Tensor]) -> Any:
    return torch.nested.nested_tensor(tensors, layout=torch.jagged)


def holds_jagged(probe: Probe) -> None:
    host = jagged(members(probe, 4))
    with probe.step("moving a jagged tensor to the device and back"):
        unless_refused(probe, lambda: host.to(probe.device).cpu())
    expect_like(probe, host.to(probe.device), host, "the tensor", is_exact=True)


def is_made(probe: Probe) -> None:
    hosts = members(probe, 4)
    host, way = jagged(hosts), probe.text("from")
    padded = host.to_padded_tensor(0.0)
    with probe.step(f"making a jagged tensor from {way}"):
        if way == "members":
            made = jagged([probe.upload(member) for member in hosts])
        elif way == "offsets":
            made = torch.nested.nested_tensor_from_jagged(
                probe.upload(host.values()), probe.upload(host.offsets())
            )
        else:
            lengths = probe.upload(torch.tensor(LENGTHS))
            made = torch.nested.narrow(probe.upload(padded), 1, 0, lengths, layout=torch.jagged).contiguous()
    expect_like(probe, made, host, "the tensor", is_exact=True)
    with probe.step("unbind"):
        for found, expected in zip(made.unbind(), hosts, strict=True):
            probe.expect_same(found, expected, "a member")


def is_padded(probe: Probe) -> None:
    host = jagged(members(probe, 2, 3))
    calls: list[Arguments] = [((host, -1.5), {}), ((host, 0.0, (len(LENGTHS), max(LENGTHS) + 5, 2, 3)), {})]
    expect_calls_like_cpu(probe, "to_padded_tensor", torch.nested.to_padded_tensor, calls)


def survives_saving(probe: Probe) -> None:
    host = jagged(members(probe, 4))
    file = io.BytesIO()
    with probe.step("torch.save and torch.load"):
        torch.save(host.to(probe.device), file)
        loaded = torch.load(io.BytesIO(file.getvalue()), weights_only=False)
    expect_like(probe, loaded, host, "the loaded tensor", is_exact=True)


def follows_the_cpu(probe: Probe) -> None:
    name = probe.text("operator")
    samples = samples_for(probe, Path(__file__).with_suffix(".json"))
    expect_calls_like_cpu(probe, name, function_named(name), samples)
