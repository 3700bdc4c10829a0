"""torch.save, torch.load and deepcopy."""

import copy
import io
from typing import Any

import torch
from openreg_conform.probes import Probe


def save_and_load(probe: Probe, saved: object, map_location: torch.serialization.MAP_LOCATION = None) -> Any:
    file = io.BytesIO()
    with probe.step("torch.save"):
        torch.save(saved, file)
    file.seek(0)
    with probe.step(f"torch.load with map_location={map_location!r}"):
        return torch.load(file, map_location=map_location, weights_only=True)


def round_trip(probe: Probe) -> None:
    host = probe.host_values([3, 7], probe.dtype())
    loaded = save_and_load(probe, probe.upload(host))
    probe.expect_on(loaded, probe.device, "the loaded tensor")
    probe.expect_same(loaded, host, "the loaded tensor")


def load_on_cpu(probe: Probe) -> None:
    host = probe.host_values([3, 7])
    loaded = save_and_load(probe, probe.upload(host), "cpu")
    probe.expect_on(loaded, torch.device("cpu"), "the loaded tensor")
    probe.expect_same(loaded, host, "the loaded tensor")


def load_onto_device(probe: Probe) -> None:
    host = probe.host_values([3, 7])
    target = str(probe.device) if probe.text("spelling") == "string" else probe.device
    loaded = save_and_load(probe, host, target)
    probe.expect_on(loaded, probe.device, "the loaded tensor")
    probe.expect_same(loaded, host, "the loaded tensor")


def shared_storage(probe: Probe) -> None:
    host = probe.host_values([4, 6])
    parent = probe.upload(host)
    loaded_parent, loaded_view = save_and_load(probe, (parent, parent[1:3, ::2]))
    probe.expect_same(loaded_view, host[1:3, ::2], "the loaded view")

    update = probe.host_values([2, 3])
    host[1:3, ::2] = update
    with probe.step("writing through the loaded view"):
        loaded_view.copy_(update)
    probe.expect_same(loaded_parent, host, "the loaded parent")


def deep_copy(probe: Probe) -> None:
    host = probe.host_values([3, 7])
    original = probe.upload(host)
    with probe.step("copy.deepcopy"):
        copied = copy.deepcopy(original)
    probe.expect_on(copied, probe.device, "the copy")
    probe.expect_same(copied, host, "the copy")
    with probe.step("overwriting the copy"):
        copied.copy_(probe.host_values([3, 7]))
    probe.expect_same(original, host, "the original")
