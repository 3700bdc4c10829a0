"""Storage objects in Python."""

import torch
from openreg_conform.probes import Probe


def floats_of(storage: torch.UntypedStorage) -> torch.Tensor:
    return torch.empty(0).set_(storage.cpu())


def construct_and_copy(probe: Probe) -> None:
    host = probe.host_values([12])
    with probe.step("UntypedStorage(48, device=...)"):
        storage = torch.UntypedStorage(48, device=probe.device)
    probe.expect_equal((storage.device, storage.nbytes()), (probe.device, 48), "its device and size")
    with probe.step("copying into it, cloning it and reading the clone"):
        storage.copy_(host.untyped_storage())
        probe.expect_same(floats_of(storage.clone()), host, "its contents")


def sliced(probe: Probe) -> None:
    host = probe.host_values([12])
    tensor = probe.upload(host)
    with probe.step("slicing a storage"):
        part = tensor.untyped_storage()[8:24]
    probe.expect_equal(
        (part.device.type, part.nbytes()), (probe.name, 16), "the slice's device type and size"
    )
    probe.expect_equal(part.data_ptr() - tensor.data_ptr(), 8, "its distance from the start")
    probe.expect_equal(part.resizable(), False, "whether it is resizable")


def resized(probe: Probe) -> None:
    host = probe.host_values([12])
    storage = probe.upload(host).untyped_storage()
    with probe.step("UntypedStorage.resize_"):
        storage.resize_(400)
    probe.expect_equal(storage.nbytes(), 400, "its size")
    probe.expect_same(floats_of(storage)[:12], host, "the elements that it had")


def type_name(probe: Probe) -> None:
    own = getattr(probe.module, "FloatStorage", None)
    expected = f"{own.__module__}.{own.__name__}" if own else "torch.storage.TypedStorage"
    with probe.step("TypedStorage.type()"):
        probe.expect_equal(probe.upload(torch.ones(2)).storage().type(), expected, "the storage's type")
