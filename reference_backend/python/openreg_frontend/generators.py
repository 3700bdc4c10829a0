"""The random number functions of `torch.openreg`.

`torch.manual_seed` calls `manual_seed_all`, which must not initialise the device. `fork_rng` passes an
index to `get_rng_state` and `set_rng_state`; activation checkpointing passes no device, and means the
current one.
"""

from collections.abc import Iterable

import torch

from .devices import DeviceLike, device_index
from .driver import Driver


class Generators:
    """The default generator of each device: the very objects that the kernels draw from."""

    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._by_index: dict[int, torch.Generator] = {}

    def default(self, device: DeviceLike = None) -> torch.Generator:
        index = device_index(device)
        if index is None:
            index = self._driver.current_device()
        if index not in self._by_index:
            # A tracing mode must not mistake this look-up for part of the user's program.
            with torch._C._DisableTorchDispatch(), torch._C.DisableTorchFunction():
                self._by_index[index] = torch.ops.openreg.default_generator(index)
        return self._by_index[index]

    def defaults(self) -> tuple[torch.Generator, ...]:
        return tuple(self.default(index) for index in range(self._driver.device_count()))

    def manual_seed(self, seed: int) -> None:
        if self._driver.is_available():
            self.default().manual_seed(int(seed))

    def manual_seed_all(self, seed: int) -> None:
        for generator in self.defaults():
            generator.manual_seed(int(seed))

    def seed(self) -> None:
        if self._driver.is_available():
            self.default().seed()

    def seed_all(self) -> None:
        """Gives all devices the same unpredictable seed."""
        if self._driver.is_available():
            self.manual_seed_all(self.default().seed())

    def initial_seed(self) -> int:
        return self.default().initial_seed()

    def get_rng_state(self, device: DeviceLike = None) -> torch.Tensor:
        return self.default(device).get_state()

    def get_rng_state_all(self) -> list[torch.Tensor]:
        return [generator.get_state() for generator in self.defaults()]

    def set_rng_state(self, new_state: torch.Tensor, device: DeviceLike = None) -> None:
        self.default(device).set_state(new_state)

    def set_rng_state_all(self, new_states: Iterable[torch.Tensor]) -> None:
        for index, state in enumerate(new_states):
            self.set_rng_state(state, index)
