"""flex_attention, which PyTorch traces and, where no compiler fuses it, runs on the backend's own kernels."""

import importlib

import torch
from openreg_conform.probes import Probe
from torch import Tensor

LENGTH = 24


def follows_the_formula(probe: Probe) -> None:
    flex = importlib.import_module("torch.nn.attention.flex_attention")
    hosts = [probe.host_normal([2, heads, LENGTH, 16]) for heads in (4, 2, 2)]
    position = torch.arange(LENGTH)
    distance = position[:, None] - position
    query, key, value = hosts[0], *(host.repeat_interleave(2, 1) for host in hosts[1:])
    scores = (query @ key.mT / 4 - distance / 8).masked_fill(distance < 0, -torch.inf)

    def with_distance(score: Tensor, batch: Tensor, head: Tensor, row: Tensor, column: Tensor) -> Tensor:
        return score - (row - column) / 8

    with probe.step("create_block_mask"):
        mask = flex.create_block_mask(
            lambda batch, head, row, column: row >= column, None, None, LENGTH, LENGTH, device=probe.device
        )
    with probe.step("flex_attention, with a causal mask, a change of the scores and grouped keys"):
        found = flex.flex_attention(*map(probe.upload, hosts), with_distance, mask, enable_gqa=True)
    probe.expect_on(found, probe.device, "the result")
    probe.expect_close(found, scores.softmax(-1) @ value, "the result", accumulated=True)
