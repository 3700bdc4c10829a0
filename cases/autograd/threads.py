"""The engine's threads, as the operating system lists them."""

import contextlib
from pathlib import Path

import torch
from openreg_conform import _native
from openreg_conform.probes import Probe


def thread_names() -> set[str]:
    names = set()
    for task in Path("/proc/self/task").iterdir():
        with contextlib.suppress(OSError):
            names.add((task / "comm").read_text(errors="replace").strip())
    return names


def one_for_each_device(probe: Probe) -> None:
    if not torch._C._is_multithreading_enabled():
        probe.skip("not_applicable", "the backend has switched autograd's threads off")
    # A thread names itself, so its name is certain only once it has done some work.
    for device in probe.devices:
        with probe.step(f"a backward pass on {device}"):
            probe.upload(probe.host_small([3]), device).requires_grad_().sum().backward()
    indices = [device.index or 0 for device in probe.devices]
    if len(indices) == _native.device_count():
        indices = list(range(torch.accelerator.device_count()))
    names = thread_names()
    for index in indices:
        probe.expect(f"pt_autograd_{index}" in names, f"device {index} has an autograd thread")
