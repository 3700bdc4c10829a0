"""Lazy clones, which share their memory until one of the two is written."""

from collections.abc import Callable

import torch
from openreg_conform.probes import Probe
from torch import Tensor

WRITES: dict[str, Callable[[Tensor, Tensor], object]] = {
    "upload": lambda tensor, other: tensor.copy_(other.cpu()),
    "copy": lambda tensor, other: tensor[1:].copy_(other[1:]),
    "fill": lambda tensor, other: tensor[:, 1].fill_(3),
    "add": lambda tensor, other: tensor.add_(other),
    "out": lambda tensor, other: torch.mm(other, other, out=tensor),
}
READS: dict[str, Callable[[Tensor], object]] = {
    "download": lambda tensor: tensor.cpu(),
    "clone": lambda tensor: tensor.clone(),
    "add": lambda tensor: tensor + tensor,
    "mm": lambda tensor: tensor @ tensor,
}


def is_lazy(tensor: Tensor) -> bool:
    return bool(vars(torch._C)["_is_cow_tensor"](tensor))


def has_lazy_clone(probe: Probe) -> None:
    host = probe.host_values([4, 4])
    original, clones = probe.upload(host), []
    with probe.step("torch._lazy_clone"):
        raised = probe.attempt(lambda: clones.append(torch._lazy_clone(original)))
    if raised or not is_lazy(clones[0]):
        # PyTorch can share only a block whose deleter needs nothing but its address.
        probe.absent(f"the device's memory cannot be shared lazily: {raised or 'the clone is a copy'}")
    probe.expect_same(clones[0], host, "the clone")


def writes_stay_apart(probe: Probe) -> None:
    write = WRITES[probe.text("by")]
    for written in range(2):
        host, other = probe.host_small([4, 4]), probe.host_small([4, 4])
        pair = [probe.upload(host)]
        pair.append(torch._lazy_clone(pair[0]))
        expected = host.clone()
        write(expected, other)
        with probe.step(f"writing to the {('original', 'clone')[written]}"):
            write(pair[written], probe.upload(other))
        probe.expect_same(pair[1 - written], host, "the tensor that was not written")
        probe.expect_same(pair[written], expected, "the tensor that was written")


def reads_do_not_copy(probe: Probe) -> None:
    original = probe.upload(probe.host_small([4, 4]))
    clone = torch._lazy_clone(original)
    with probe.step(probe.text("by")):
        READS[probe.text("by")](clone)
    probe.expect(is_lazy(clone), "the clone still shares its memory", "it has been given memory of its own")
