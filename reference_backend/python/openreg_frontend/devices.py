"""The ways in which a caller may name a device."""

import torch

from .driver import DEVICE_NAME

DeviceLike = torch.device | str | int | None


def device_index(device: DeviceLike) -> int | None:
    """The index that `device` names; None, like a negative index, stands for the current device."""
    if isinstance(device, str):
        device = torch.device(device)
    if isinstance(device, torch.device):
        if device.type != torch._C._get_privateuse1_backend_name():
            raise ValueError(f"expected an {DEVICE_NAME} device, but got {device}")
        device = device.index
    return None if device is None or device < 0 else device
