"""The device module of a bare library, built on that library's own guard and hooks.

Repro scripts have a copy of this file.
"""

import contextlib
import os
from collections.abc import Iterator
from types import ModuleType
from typing import Protocol

import torch

Device = torch.device | str | int | None


class Guard(Protocol):
    """The backend's guard and hooks, with no device module in between."""

    def initialize_hooks(self) -> None: ...
    def device_count(self) -> int: ...
    def current_device(self) -> int: ...
    def set_device(self, index: int) -> None: ...
    def default_generator(self, index: int) -> torch.Generator: ...


class StandIn(ModuleType):
    Stream = torch.Stream
    Event = torch.Event

    def __init__(self, name: str, guard: Guard) -> None:
        super().__init__(f"torch.{name}", "A stand-in for the device module.")
        self._guard = guard
        self._initialized = False
        self._initialized_in = 0

    def _index(self, device: Device) -> int:
        index = torch.device(device).index if isinstance(device, str | torch.device) else device
        return self._guard.current_device() if index is None or index < 0 else index

    def _lazy_init(self) -> None:
        if not self._initialized:
            self._guard.initialize_hooks()
            self._initialized = True
            self._initialized_in = os.getpid()

    def _is_in_bad_fork(self) -> bool:
        return self._initialized and self._initialized_in != os.getpid()

    def is_initialized(self) -> bool:
        return self._initialized

    def is_available(self) -> bool:
        return self.device_count() > 0

    def device_count(self) -> int:
        return self._guard.device_count()

    def current_device(self) -> int:
        self._lazy_init()
        return self._guard.current_device()

    def set_device(self, device: Device) -> None:
        self._lazy_init()
        self._guard.set_device(self._index(device))

    @contextlib.contextmanager
    def device(self, device: Device) -> Iterator[None]:
        previous = self.current_device()
        self.set_device(device)
        try:
            yield
        finally:
            self.set_device(previous)

    def current_stream(self, device: Device = None) -> torch.Stream:
        return torch.accelerator.current_stream(self._index(device))

    def stream(self, stream: torch.Stream | None) -> contextlib.AbstractContextManager[object]:
        return stream or contextlib.nullcontext()

    def synchronize(self, device: Device = None) -> None:
        torch.accelerator.synchronize(self._index(device))

    def get_amp_supported_dtype(self) -> list[torch.dtype]:
        return [torch.float16, torch.bfloat16]

    def _generator(self, device: Device) -> torch.Generator | None:
        """None for a backend without generators, whose random kernels can only be the CPU's."""
        self._lazy_init()
        try:
            return self._guard.default_generator(self._index(device))
        except RuntimeError as error:
            if isinstance(error, NotImplementedError) or "PrivateUse1HooksInterface" in str(error):
                return None
            raise

    def manual_seed_all(self, seed: int) -> None:
        for index in range(self.device_count()):
            if generator := self._generator(index):
                generator.manual_seed(seed)

    def get_rng_state(self, device: Device = None) -> torch.Tensor:
        generator = self._generator(device)
        return generator.get_state() if generator else torch.empty(0, dtype=torch.uint8)

    def set_rng_state(self, state: torch.Tensor, device: Device = None) -> None:
        if generator := self._generator(device):
            generator.set_state(state)


def supply(guard: Guard) -> bool:
    """Registers the stand-in, unless the library registered a module of its own."""
    name = torch._C._get_privateuse1_backend_name()
    if hasattr(torch, name):
        return False
    # A library that named itself in C++ has not told PyTorch's Python side.
    if torch.utils.backend_registration._privateuse1_backend_name != name:
        torch.utils.rename_privateuse1_backend(name)
    torch._register_device_module(name, StandIn(name, guard))
    return True
