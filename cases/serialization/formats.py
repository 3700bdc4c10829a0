"""Routes other than torch.save's usual one, and tensors other than plain ones."""

import copy
import io
import pickle
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Any
from unittest import mock

import torch
from openreg_conform.old_checkpoints import NumpyTensor
from openreg_conform.probes import Layout, Probe
from openreg_conform.torch_compat import LEGACY_FORMAT_LOADS_WEIGHTS_ONLY

from .checkpoints import save_and_load


def reload(saved: object, *, zipped: bool = True) -> Any:
    file = io.BytesIO()
    torch.save(saved, file, _use_new_zipfile_serialization=zipped)
    file.seek(0)
    return torch.load(file, weights_only=zipped or LEGACY_FORMAT_LOADS_WEIGHTS_ONLY)


def duplicate(probe: Probe, original: object) -> Any:
    """By the route that the case's `via` names."""

    def through_mapped_file(saved: object) -> Any:
        path = probe.scratch / f"checkpoint-{probe.seed}.pt"
        torch.save(saved, path)
        return torch.load(path, weights_only=True, mmap=True)

    routes: dict[str, Callable[[object], Any]] = {
        "save": reload,
        "legacy": lambda saved: reload(saved, zipped=False),
        "mmap": through_mapped_file,
        "pickle": lambda saved: pickle.loads(pickle.dumps(saved)),
        "deepcopy": copy.deepcopy,
    }
    with probe.step(f"duplicating by {probe.text('via')}"):
        return routes[probe.text("via")](original)


def view(probe: Probe) -> None:
    layout = Layout(probe.text("view"), [3, 5])
    host = probe.host_values(layout.parent_sizes)
    parent = probe.upload(host)
    copied = duplicate(probe, layout.view(parent))
    probe.expect_on(copied, probe.device, "the duplicate")
    probe.expect_same(copied, layout.view(host), "the duplicate")
    probe.expect_same(parent, host, "the original's parent")


def sharing(probe: Probe) -> None:
    host = probe.host_values([4, 6])
    parent = probe.upload(host)
    rows, columns = duplicate(probe, (parent[1:], parent[:, 2:5]))
    expected = host.clone()
    expected[:, 2:5] = update = probe.host_values([4, 3])
    with probe.step("writing through one of two duplicated views"):
        columns.copy_(update)
    probe.expect_same(rows, expected[1:], "the other duplicated view")
    probe.expect_same(parent, host, "the original")


def tiny(probe: Probe) -> None:
    hosts = [probe.host_values(sizes) for sizes in ([0], [3, 0], [])]
    for copied, host in zip(duplicate(probe, [probe.upload(host) for host in hosts]), hosts, strict=True):
        what = f"the duplicate of shape {list(host.shape)}"
        probe.expect_on(copied, probe.device, what)
        probe.expect_equal(copied.untyped_storage().device, copied.device, f"the storage's device of {what}")
        probe.expect_same(copied, host, what)


def negative_view(probe: Probe) -> None:
    host = probe.host_values([5])
    probe.expect_same(duplicate(probe, torch._neg_view(probe.upload(host))), -host, "the duplicate")


def metadata(probe: Probe) -> None:
    read: Callable[[torch.Tensor], dict[str, bool]] = torch._utils.get_tensor_metadata
    host = probe.host_values([4, 4])
    tensor = probe.upload(host)
    probe.expect_equal(read(save_and_load(probe, tensor)), read(tensor), "the loaded tensor's metadata")
    on_cpu = save_and_load(probe, tensor, "cpu")
    probe.expect_equal(read(on_cpu), {}, "the metadata on the CPU")
    probe.expect_same(on_cpu, host, "the tensor on the CPU")


def without_storage() -> AbstractContextManager[object]:
    """Sends any backend's tensors down the route of those that have no storage."""
    return mock.patch.object(torch._C, "_has_storage", return_value=False)


# Without requires_grad: PyTorch itself cannot load such a tensor back onto a device by this route.
def through_the_host(probe: Probe) -> None:
    host = probe.host_values([3, 7])
    tensor = probe.upload(host)[1:]
    with without_storage():
        with probe.step("__reduce_ex__"):
            rebuild = tensor.__reduce_ex__(2)[0]
        probe.expect_equal(rebuild, torch._utils._rebuild_device_tensor_from_cpu_tensor, "its function")
        for location, device in ((None, probe.device), ("cpu", torch.device("cpu"))):
            loaded = save_and_load(probe, tensor, location)
            probe.expect_on(loaded, device, "the loaded tensor")
            probe.expect_same(loaded, host[1:], "the loaded tensor")


def from_numpy(probe: Probe) -> None:
    host = probe.host_values([3, 7])
    old = NumpyTensor(probe, host)
    with old.allowed():
        loaded = save_and_load(probe, old)
    probe.expect_on(loaded, probe.device, "the loaded tensor")
    probe.expect_same(loaded, host, "the loaded tensor")


def skip_data(probe: Probe) -> None:
    tensor = probe.upload(probe.host_values([3, 7]))
    file = io.BytesIO()
    with probe.step("torch.save under skip_data"), torch.serialization.skip_data():
        torch.save(tensor, file)
    file.seek(0)
    with probe.step("torch.load"):
        loaded = torch.load(file, weights_only=True)
    probe.expect_on(loaded, probe.device, "the loaded tensor")
    probe.expect_equal(loaded.shape, tensor.shape, "its shape")


def skip_data_without_storage(probe: Probe) -> None:
    tensor = probe.upload(probe.host_values([3, 7]))
    with without_storage(), torch.serialization.skip_data():
        probe.expect_raises(
            "torch.save under skip_data", lambda: torch.save(tensor, io.BytesIO()), "RuntimeError"
        )


def threads(probe: Probe) -> None:
    hosts = probe.host_values([4, 5, 64])
    tensors = [[probe.upload(row) for row in rows] for rows in hosts]
    start = threading.Barrier(len(tensors))

    def work(rows: list[torch.Tensor]) -> torch.Tensor:
        start.wait()
        return torch.stack([reload(row).cpu() for row in rows])

    with probe.step("saving and loading on four threads"), ThreadPoolExecutor(len(tensors)) as pool:
        loaded = torch.stack(list(pool.map(work, tensors)))
    probe.expect_same(loaded, hosts, "what the threads loaded")
