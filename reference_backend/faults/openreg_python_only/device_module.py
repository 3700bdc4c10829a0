"""What PyTorch looks up on `torch.pydevice`."""

from contextlib import AbstractContextManager, nullcontext
from types import ModuleType

import torch

from .memory import check_device

DeviceLike = torch.device | str | int | None


class DeviceModule(ModuleType):
    _initialized = True

    def is_available(self) -> bool:
        return True

    def is_initialized(self) -> bool:
        return True

    def _is_in_bad_fork(self) -> bool:
        return False

    def device_count(self) -> int:
        return 1

    def current_device(self) -> int:
        return 0

    def set_device(self, device: DeviceLike) -> None:
        if device is not None and not (isinstance(device, int) and device < 0):
            check_device(torch.device(device))

    def device(self, device: DeviceLike) -> AbstractContextManager[None]:
        self.set_device(device)
        return nullcontext()

    # Random kernels are the CPU's, so the device's random state is that of the CPU's generator.

    def manual_seed_all(self, seed: int) -> None:
        torch.default_generator.manual_seed(seed)

    def get_rng_state(self, device: DeviceLike = None) -> torch.Tensor:
        self.set_device(device)
        return torch.get_rng_state()

    def set_rng_state(self, state: torch.Tensor, device: DeviceLike = None) -> None:
        self.set_device(device)
        torch.set_rng_state(state)
