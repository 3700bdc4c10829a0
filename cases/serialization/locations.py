"""Which device a checkpoint names, and which it is loaded onto."""

import torch
from openreg_conform import _native
from openreg_conform.probes import Probe
from torch import serialization

from .checkpoints import save_and_load


def tag(probe: Probe) -> None:
    storage = probe.upload(probe.host_values([4])).untyped_storage()
    with probe.step("location_tag"):
        probe.expect_equal(serialization.location_tag(storage), str(storage.device), "the tag")


def restore(probe: Probe) -> None:
    host = probe.host_values([24], torch.uint8)
    with probe.step(f"default_restore_location to {probe.device}"):
        storage = serialization.default_restore_location(host.untyped_storage(), str(probe.device))
    probe.expect_equal(storage.device.type, probe.name, "the storage's device type")
    probe.expect_equal(storage.device.index or 0, probe.device.index or 0, "the storage's device index")
    probe.expect_same(torch.empty(0, dtype=torch.uint8).set_(storage.cpu()), host, "its bytes")


def missing_device(probe: Probe) -> None:
    host = probe.host_values([4])
    save_and_load(probe, host, probe.device)
    missing = f"{probe.name}:{_native.device_count()}"
    probe.expect_raises(f"loading onto {missing}", lambda: save_and_load(probe, host, missing))


def keeps_devices(probe: Probe) -> None:
    hosts = [probe.host_values([5]) for _ in range(3)]
    devices = [probe.device, torch.device("cpu"), probe.other_device]
    current = _native.current_device()
    loaded = save_and_load(probe, [host.to(device) for host, device in zip(hosts, devices, strict=True)])
    for tensor, host, device in zip(loaded, hosts, devices, strict=True):
        probe.expect_on(tensor, device, f"the tensor saved on {device}")
        probe.expect_same(tensor, host, f"the tensor saved on {device}")
    probe.expect_equal(_native.current_device(), current, "the current device")


def remap(probe: Probe) -> None:
    host = probe.host_values([3, 7])
    saved = probe.upload(host, probe.other_device) if probe.text("source") == "other" else host
    forms: dict[str, serialization.MAP_LOCATION] = {
        "string": str(probe.device),
        "dict": {str(saved.device): str(probe.device)},
        "function": lambda storage, _: serialization.default_restore_location(storage, str(probe.device)),
    }
    loaded = save_and_load(probe, saved, forms[probe.text("form")])
    probe.expect_on(loaded, probe.device, "the loaded tensor")
    probe.expect_same(loaded, host, "the loaded tensor")
