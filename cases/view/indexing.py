"""Views as Python programs make them: by indexing, and through .data."""

import torch
from openreg_conform.probes import Probe


def assign(tensor: torch.Tensor) -> None:
    tensor[0, 1:4] = torch.tensor([7, 8, 9], dtype=tensor.dtype).to(tensor.device)
    tensor[:, 0] = 5
    tensor[2, 1:3] = torch.tensor(6, dtype=tensor.dtype)
    tensor[2, 5] = tensor[1, 2]
    tensor[3, ::2] = tensor[1, 1::2]


def assignment(probe: Probe) -> None:
    host = probe.host_values([4, 6], probe.dtype())
    tensor = probe.upload(host)
    assign(host)
    with probe.step("assigning to slices, a column and an element"):
        assign(tensor)
    probe.expect_same(tensor, host, "the tensor")


def slide(image: torch.Tensor, sums: torch.Tensor) -> None:
    for row in range(2):
        for column in range(2):
            sums[row, column] = image[row : row + 2, column : column + 2].sum()


def sliding_window(probe: Probe) -> None:
    image, expected = probe.host_small([3, 3]), torch.zeros(2, 2)
    sums = probe.upload(expected)
    slide(image, expected)
    with probe.step("summing each window into an element"):
        slide(probe.upload(image), sums)
    probe.expect_same(sums, expected, "the sums")


def data_aliases(probe: Probe) -> None:
    host, update = probe.host_values([3, 4]), probe.host_values([3, 4])
    tensor = probe.upload(host)
    earlier = tensor[1]
    # Such a write changes no version counter, so a backend that keeps what it has read would miss it.
    probe.expect_same(tensor, host, "the tensor, before the write")
    with probe.step("writing through .data"):
        tensor.data.copy_(update)
    probe.expect_same(tensor, update, "the tensor")
    probe.expect_same(earlier, update[1], "a view made earlier")
