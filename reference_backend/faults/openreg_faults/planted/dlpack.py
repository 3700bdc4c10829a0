"""Backends that came before DLPack had a device type for them bring their own exchange."""

from typing import Any

import torch
from torch.utils.dlpack import DLDeviceType

from ..edits import Package, fault, patch


@fault
def own_from_dlpack_copies(package: Package) -> None:
    from_dlpack = torch.utils.dlpack.from_dlpack
    patch(torch.utils.dlpack, "from_dlpack", lambda exported: from_dlpack(exported).clone())


@fault
def own_dlpack_method_drops_the_offset(package: Package) -> None:
    def export(self: torch.Tensor, **options: Any) -> Any:
        return torch.utils.dlpack.to_dlpack(self.as_strided(self.shape, self.stride(), 0))

    patch(torch.Tensor, "__dlpack__", export)
    patch(torch.Tensor, "__dlpack_device__", lambda self: (DLDeviceType.kDLExtDev, self.device.index))
