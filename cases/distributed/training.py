"""DistributedDataParallel, whose reducer calls the backend from C++ and from autograd's threads."""

import torch
import torch.distributed as dist
from openreg_conform.probes import Probe
from torch import Tensor

from .group import process_group

RATE = 1 / 64


class Network(torch.nn.Module):
    def __init__(self, first: Tensor, second: Tensor) -> None:
        super().__init__()
        self.first, self.second = torch.nn.Parameter(first), torch.nn.Parameter(second)

    def forward(self, rows: Tensor) -> Tensor:
        return (rows @ self.first) * self.second


def descend(network: Network) -> None:
    with torch.no_grad():
        for parameter in network.parameters():
            assert parameter.grad is not None
            parameter.add_(parameter.grad, alpha=-RATE)
            parameter.grad = None


def matches_one_process(probe: Probe) -> None:
    with process_group(probe):
        rank, size = dist.get_rank(), dist.get_world_size()
        # Each rank starts from other weights, which must give way to rank 0's.
        weights = [[probe.host_small(sizes) - 6 for sizes in ([5, 3], [3])] for _ in range(size)]
        network, expected = Network(*map(probe.upload, weights[rank])), Network(*weights[0])
        with probe.step("DistributedDataParallel(model)"):
            parallel = torch.nn.parallel.DistributedDataParallel(network)
        # The reducer lays its buckets out anew after the first step.
        for step in range(3):
            rows, upstream = probe.host_small([size, 4, 5]) - 6, probe.host_small([size, 4, 3]) / 4
            with probe.step(f"forward and backward, in step {step}"):
                parallel(probe.upload(rows[rank])).backward(probe.upload(upstream[rank]))
            expected(rows.flatten(0, 1)).backward(upstream.flatten(0, 1) / size)
            descend(network)
            descend(expected)
            for found, wanted in zip(network.parameters(), expected.parameters(), strict=True):
                probe.expect_close(found.detach(), wanted.detach(), "a weight", accumulated=True)
