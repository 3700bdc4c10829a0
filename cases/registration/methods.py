"""The methods that generate_methods_for_privateuse1_backend adds, such as Tensor.is_<name>.

A backend may leave any group out. The probes then generate it, which is why they have a fresh worker.
"""

from typing import Any

import torch
from openreg_conform.probes import Probe
from torch.nn.utils.rnn import PackedSequence, pack_sequence


def generate_missing(probe: Probe) -> None:
    torch.utils.generate_methods_for_privateuse1_backend(
        for_tensor=not hasattr(torch.Tensor, probe.name),
        for_module=not hasattr(torch.nn.Module, probe.name),
        for_packed_sequence=not hasattr(PackedSequence, probe.name),
        for_storage=not hasattr(torch.UntypedStorage, probe.name),
    )


def moved(probe: Probe, thing: object, *arguments: object, **options: object) -> Any:
    flag = f"is_{probe.name}"
    probe.expect_equal(getattr(thing, flag), False, f"{flag} on the host")
    with probe.step(f"{type(thing).__name__}.{probe.name} with {arguments or options}"):
        result = getattr(thing, probe.name)(*arguments, **options)
    probe.expect_equal(getattr(result, flag), True, f"{flag} after the move")
    return result


def are_generated(probe: Probe) -> None:
    if not hasattr(torch.Tensor, probe.name):
        probe.absent(f"there is no Tensor.{probe.name}")
    probe.expect(hasattr(torch.Tensor, f"is_{probe.name}"), f"Tensor.is_{probe.name} comes with it")


def move_tensors(probe: Probe) -> None:
    generate_missing(probe)
    host = probe.host_values([3, 4])
    current, last = probe.device, probe.devices[-1]
    for arguments, device in [
        ((), current),
        ((torch.device(probe.name),), current),
        ((last,), last),
        ((str(last),), last),
        ((last.index,), last),
    ]:
        tensor = moved(probe, host, *arguments)
        probe.expect_on(tensor, device, "the moved tensor")
        probe.expect_same(tensor, host, "the moved tensor")

    packed = pack_sequence([host, host[:2]])
    on_device = moved(probe, packed)
    probe.expect_same(on_device.data, packed.data, "the packed sequence's data")
    probe.expect_on(on_device.batch_sizes, torch.device("cpu"), "its batch_sizes")

    with probe.step(f"Module.{probe.name}"):
        layer = getattr(torch.nn.Linear(2, 2), probe.name)(last.index)
    probe.expect_on(layer.weight, last, "the module's weight")


def move_storages(probe: Probe) -> None:
    generate_missing(probe)
    host = probe.host_values([6])
    options = {"device": str(probe.device), "non_blocking": False}
    for storage in (
        moved(probe, host.storage()),
        moved(probe, host.storage(), **options),
        moved(probe, host.untyped_storage()),
    ):
        with probe.step("bringing the storage back"):
            back = storage.cpu()
        probe.expect_equal(getattr(back, f"is_{probe.name}"), False, "the flag after .cpu()")
        probe.expect_same(torch.empty(0).set_(back), host, "the storage's contents")
