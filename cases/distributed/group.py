"""How each of a case's two workers becomes a rank."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import entry_points
from pathlib import Path

import torch
import torch.distributed as dist
from openreg_conform import _native
from openreg_conform.probes import Probe

HOLD_BACK_SECONDS = 0.3


def backend_name(probe: Probe) -> str | None:
    """The device's default c10d backend, or else one that lists the device."""
    packages = {name.partition(".")[0] for name in probe.source["modules"]}
    if probe.source["entry_points"]:
        packages |= {point.module.partition(".")[0] for point in entry_points(group="torch.backends")}
    for point in entry_points(group="torch.distributed.backends"):
        if point.module.partition(".")[0] in packages and point.name.upper() not in dist.Backend._plugins:
            point.load()()
    listing = [name for name, devices in dist.Backend.backend_capability.items() if probe.name in devices]
    names = [dist.Backend.default_device_backend_map.get(probe.name), *listing]
    return next((name for name in names if name not in (None, "fake")), None)


@contextmanager
def process_group(probe: Probe) -> Iterator[None]:
    """Starts as torchrun's scripts do, but for a case whose `current` device is the first on every rank."""
    rank, size = probe.integer("rank"), probe.integer("ranks")
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE=str(size), LOCAL_WORLD_SIZE=str(size))
    os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    with probe.step("initialising the device"):
        probe.initialize_backend()
        current = probe.devices[0] if "current" in probe.parameters else probe.device
        if current.index != _native.current_device():
            getattr(probe.module, "set_device", _native.set_device)(current.index)
    with probe.step("init_process_group"):
        store = dist.FileStore(probe.text("store"), size)
        dist.init_process_group(backend_name(probe), store=store, rank=rank, world_size=size)
    done = [Flag(probe, f"done-{each}") for each in range(size)]
    try:
        yield
        with probe.step("waiting for the device"):
            # Work that is still queued may be what the other rank waits for.
            probe.read_back(probe.upload(torch.ones(1)))
    finally:
        done[rank].set()
    # A rank that left now would close connections which the other may still be making or reading.
    with probe.step("waiting for the other rank to finish"):
        for flag in done:
            flag.wait()
    with probe.step("destroy_process_group"):
        dist.destroy_process_group()


def parts(probe: Probe, *sizes: int, dtype: torch.dtype = torch.float32) -> list[torch.Tensor]:
    """Host values for each rank, which are exact in sums. Both ranks have one seed, and so draw the same."""
    return [probe.host_small(sizes, dtype) + 16 * rank for rank in range(dist.get_world_size())]


class Flag:
    """A signal between the ranks that does not go through the backend."""

    def __init__(self, probe: Probe, name: str) -> None:
        self._file = Path(f"{probe.text('store')}.{name}")

    def set(self) -> None:
        self._file.touch()

    def is_set_within(self, seconds: float = HOLD_BACK_SECONDS) -> bool:
        end = time.monotonic() + seconds
        while not self._file.exists() and time.monotonic() < end:
            time.sleep(0.002)
        return self._file.exists()

    def wait(self) -> None:
        """Until the case's deadline."""
        self.is_set_within(float("inf"))
