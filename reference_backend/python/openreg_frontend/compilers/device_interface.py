"""How Dynamo and Inductor reach devices and streams. Both exchange functions return the previous device."""

from typing import Any

import torch
from torch._dynamo.device_interface import DeviceInterface, register_interface_for_device

from .. import device_module
from ..driver import DEVICE_NAME

accelerator = torch.accelerator


def _exchange_device(device: int) -> int:
    previous = accelerator.current_device_index()
    device_module.set_device(device)
    return previous


class Interface(DeviceInterface):
    device: Any = device_module.DeviceContext
    Event: Any = torch.Event
    Stream: Any = torch.Stream

    class Worker:
        set_device = staticmethod(device_module.set_device)
        current_device = staticmethod(accelerator.current_device_index)
        get_device_properties = staticmethod(device_module.get_device_properties)

    # Dynamo knows a device's functions by identity, so these are the device module's own where it has them.
    current_device = staticmethod(accelerator.current_device_index)
    set_device = staticmethod(device_module.set_device)
    exchange_device = maybe_exchange_device = staticmethod(_exchange_device)
    device_count = staticmethod(accelerator.device_count)
    is_available = staticmethod(accelerator.is_available)
    stream = staticmethod(device_module.stream_context)
    current_stream = staticmethod(device_module.current_stream)
    set_stream = staticmethod(accelerator.set_stream)
    synchronize = staticmethod(device_module.synchronize)
    is_bf16_supported: Any = staticmethod(device_module.is_bf16_supported)
    memory_allocated: Any = staticmethod(accelerator.memory_allocated)

    @staticmethod
    def _set_stream_by_id(stream_id: int, device_index: int, device_type: int) -> None:
        accelerator.set_stream(torch.Stream(stream_id, device_index, device_type))


def register() -> None:
    register_interface_for_device(DEVICE_NAME, Interface)
