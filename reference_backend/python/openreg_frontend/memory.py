"""The memory functions of `torch.openreg`, under the names that users know from `torch.cuda`.

PyTorch looks none of them up: `torch.accelerator` asks the C++ allocator directly, and these call it.
"""

from collections.abc import Callable
from typing import TypeVar

import torch

from .devices import DeviceLike, device_index

Result = TypeVar("Result")


def taking_any_device(function: Callable[[int | None], Result]) -> Callable[[DeviceLike], Result]:
    def call(device: DeviceLike = None) -> Result:
        return function(device_index(device))

    return call


mem_get_info = taking_any_device(torch.accelerator.get_memory_info)

ATTRIBUTES: dict[str, object] = {
    "empty_cache": torch.accelerator.empty_cache,
    "mem_get_info": mem_get_info,
    "memory_stats": taking_any_device(torch.accelerator.memory_stats),
    "memory_allocated": taking_any_device(torch.accelerator.memory_allocated),
    "memory_reserved": taking_any_device(torch.accelerator.memory_reserved),
    "max_memory_allocated": taking_any_device(torch.accelerator.max_memory_allocated),
    "max_memory_reserved": taking_any_device(torch.accelerator.max_memory_reserved),
    "memory_cached": taking_any_device(torch.accelerator.memory_reserved),
    "max_memory_cached": taking_any_device(torch.accelerator.max_memory_reserved),
    "reset_peak_memory_stats": taking_any_device(torch.accelerator.reset_peak_memory_stats),
    "reset_accumulated_memory_stats": taking_any_device(torch.accelerator.reset_accumulated_memory_stats),
}
