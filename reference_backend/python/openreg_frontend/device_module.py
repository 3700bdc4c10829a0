"""What PyTorch looks up on `torch.openreg`.

`is_available` and `device_count` must not initialise the device, or a process that only asks could no
longer fork. PyTorch calls `_lazy_init` before the first use. `torch.load` needs `device`, tracing needs
`is_initialized` and `current_device`, and distributed training needs the stream functions.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import torch

from . import compilers, memory
from .devices import DeviceLike, device_index
from .driver import DEVICE_NAME, Driver
from .generators import Generators


class DeviceContext(torch.accelerator.device_index):
    """Makes a device current inside a `with` block."""

    def __init__(self, device: DeviceLike) -> None:
        super().__init__(device_index(device))


def set_device(device: DeviceLike) -> None:
    index = device_index(device)
    if index is not None:
        torch.accelerator.set_device_index(index)


def synchronize(device: DeviceLike = None) -> None:
    """Waits for every stream of the device."""
    torch.accelerator.synchronize(device_index(device))


def current_stream(device: DeviceLike = None) -> torch.Stream:
    return torch.accelerator.current_stream(device_index(device))


def default_stream(device: DeviceLike = None) -> torch.Stream:
    current = current_stream(device)
    return torch.Stream(stream_id=0, device_index=current.device_index, device_type=current.device_type)


@contextmanager
def stream_context(stream: torch.Stream | None) -> Iterator[None]:
    """Makes a stream and its device current inside a `with` block. None changes nothing."""
    if stream is None:
        yield
        return
    with DeviceContext(stream.device):
        previous = current_stream()
        torch.accelerator.set_stream(stream)
        try:
            yield
        finally:
            torch.accelerator.set_stream(previous)


class DeviceProperties(NamedTuple):
    name: str
    total_memory: int


def get_device_properties(device: DeviceLike = None) -> DeviceProperties:
    _, total = memory.mem_get_info(device)
    return DeviceProperties(name="OpenReg simulated device", total_memory=total)


def get_device_name(device: DeviceLike = None) -> str:
    return get_device_properties(device).name


def get_amp_supported_dtype() -> list[torch.dtype]:
    return [torch.float16, torch.bfloat16]


def is_bf16_supported(including_emulation: bool = False) -> bool:
    return True


def device_attributes(driver: Driver) -> dict[str, object]:
    generators = Generators(driver)

    def lazy_call(action: Callable[[], object], **options: object) -> None:
        """Frameworks set RNG states through this. That needs no initialised device here, so nothing waits."""
        action()

    def computed_attribute(name: str) -> object:
        # Activation checkpointing reads this flag, and C++ can initialise the device behind Python's back.
        if name == "_initialized":
            return driver.is_initialized()
        if name == "default_generators":
            return generators.defaults()
        if name == "_inductor_backend_init":
            return compilers.register_with_inductor
        if name in compilers.INDUCTOR_CLASSES:
            return compilers.inductor_class(name)
        raise AttributeError(f"module 'torch.{DEVICE_NAME}' has no attribute '{name}'")

    return {
        "is_available": driver.is_available,
        "device_count": driver.device_count,
        "current_device": driver.current_device,
        "is_initialized": driver.is_initialized,
        "init": driver.initialize,
        "_lazy_init": driver.initialize,
        "_lazy_call": lazy_call,
        "_is_in_bad_fork": driver.is_in_bad_fork,
        "__getattr__": computed_attribute,
        "device": DeviceContext,
        "set_device": set_device,
        "synchronize": synchronize,
        "Stream": torch.Stream,
        "Event": torch.Event,
        "current_stream": current_stream,
        "default_stream": default_stream,
        "set_stream": torch.accelerator.set_stream,
        "stream": stream_context,
        "get_device_name": get_device_name,
        "get_device_properties": get_device_properties,
        **memory.ATTRIBUTES,
        "get_amp_supported_dtype": get_amp_supported_dtype,
        "is_bf16_supported": is_bf16_supported,
        "manual_seed": generators.manual_seed,
        "manual_seed_all": generators.manual_seed_all,
        "seed": generators.seed,
        "seed_all": generators.seed_all,
        "initial_seed": generators.initial_seed,
        "get_rng_state": generators.get_rng_state,
        "get_rng_state_all": generators.get_rng_state_all,
        "set_rng_state": generators.set_rng_state,
        "set_rng_state_all": generators.set_rng_state_all,
        "_get_generator": generators.default,
    }
