"""Storages, metadata and checkpoints, on the harness's own host device in a process with no backend."""

import contextlib
import io
from types import SimpleNamespace
from typing import Any

import torch
from openreg_conform.extension import ops
from openreg_conform.old_checkpoints import NumpyTensor
from openreg_conform.probes import Probe

from .errors import expect_error
from .naming import NAME

DEVICE = f"{NAME}:0"


def install_device() -> Any:
    module: Any = SimpleNamespace(
        is_available=lambda: True,
        device_count=lambda: 1,
        current_device=lambda: 0,
        device=lambda device: contextlib.nullcontext(),
    )
    ops.install_host_device()
    torch.utils.rename_privateuse1_backend(NAME)
    torch._register_device_module(NAME, module)
    torch.utils.generate_methods_for_privateuse1_backend(for_storage=True)
    return module


def on_device(host: torch.Tensor) -> torch.Tensor:
    return torch.empty(host.shape, dtype=host.dtype, device=DEVICE).copy_(host)


def reloaded(saved: object, map_location: str | None = None) -> Any:
    file = io.BytesIO()
    torch.save(saved, file)
    return torch.load(io.BytesIO(file.getvalue()), map_location=map_location, weights_only=True)


def foreign_targets(probe: Probe) -> None:
    install_device()
    move = getattr(torch.ones(4).storage(), NAME)
    probe.expect_equal(str(move(DEVICE).device), DEVICE, "the device of a moved storage")
    expect_error(probe, "moving it to 'cpu'", lambda: move("cpu"), RuntimeError, "Invalid device")
    expect_error(probe, "moving it to 'cuda:0'", lambda: move("cuda:0"), RuntimeError, "Invalid device")


def creator(probe: Probe) -> None:
    install_device()
    ops.install_storage_creator()
    host = torch.UntypedStorage(16)
    probe.expect_equal(ops.count_created_storages(), 0, "the creator's count after making a CPU storage")
    with probe.step("moving the storage to the device"):
        moved = getattr(host, NAME)()
    probe.expect_equal(ops.count_created_storages(), 1, "the count after the move")
    with probe.step("slicing it"):
        part = moved[4:12]
    probe.expect_equal(ops.count_created_storages(), 2, "the count after slicing")
    probe.expect_equal(
        (part.nbytes(), part.data_ptr() - moved.data_ptr()), (8, 4), "the slice's size and start"
    )
    expect_error(
        probe, "installing a second creator", ops.install_storage_creator, RuntimeError, "has been registered"
    )


def type_names(probe: Probe) -> None:
    module = install_device()
    floats, integers = (
        on_device(torch.ones(2, dtype=dtype)).storage() for dtype in (torch.float32, torch.int32)
    )
    generic = "torch.storage.TypedStorage"
    probe.expect_equal(torch.ones(2).storage().type(), "torch.FloatStorage", "a CPU storage's type")
    probe.expect_equal(floats.type(), generic, "the type while the module has no storage class")
    module.FloatStorage = type("FloatStorage", (), {"__module__": f"torch.{NAME}"})
    probe.expect_equal(floats.type(), f"torch.{NAME}.FloatStorage", "the type once it has FloatStorage")
    probe.expect_equal(integers.type(), generic, "an int32 storage's type")


def metadata(probe: Probe) -> None:
    install_device()
    host = probe.host_values([6])
    tensor = on_device(host)
    probe.expect_equal(ops.is_marked(tensor), False, "whether a new tensor has the metadata")
    ops.mark(tensor)
    probe.expect_equal(ops.is_marked(tensor), True, "whether it has once that is attached")
    with probe.step("saving and loading with no serializer"):
        probe.expect_equal(ops.is_marked(reloaded(tensor)), False, "whether the metadata returns")

    ops.install_mark_serializer()
    for location, returns in ((DEVICE, True), ("cpu", False)):
        with probe.step(f"saving with a serializer, and loading onto {location}"):
            loaded = reloaded(tensor, location)
        probe.expect_equal(ops.is_marked(loaded), returns, "whether the metadata returns")
        probe.expect_on(loaded, torch.device(location), "the loaded tensor")
        probe.expect_same(loaded, host, "the loaded tensor")


def numpy_checkpoint_on_cpu(probe: Probe) -> None:
    host = probe.host_values([6])
    old = NumpyTensor(probe, host)
    with old.allowed(), probe.step("loading with map_location='cpu'"):
        loaded = reloaded(old, "cpu")
    probe.expect_on(loaded, torch.device("cpu"), "the loaded tensor")
    probe.expect_same(loaded, host, "the loaded tensor")
