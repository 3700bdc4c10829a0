"""Where the values of a device tensor are.

A device tensor has true sizes, strides and offset, over a storage of no bytes. That storage is all that
views, `detach` and the shallow copies made in C++ have in common, so the real bytes hang on its Python
object. PyTorch keeps that object for exactly as long as the storage lives.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, UntypedStorage

DEVICE_NAME = "pydevice"

aten = torch.ops.aten

# The Meta kernels change a tensor's geometry without holding it against the size of its storage.
_META = torch._C.DispatchKeySet(torch._C.DispatchKey.Meta)
_BYTES = "_host_bytes"


def check_device(device: torch.device) -> None:
    if device.type != DEVICE_NAME or device.index not in (None, 0):
        raise RuntimeError(f"{DEVICE_NAME}: the only device is {DEVICE_NAME}:0, but got {device}")


def is_on_device(value: object) -> bool:
    return isinstance(value, Tensor) and value.device.type == DEVICE_NAME


def bytes_of(storage: UntypedStorage) -> UntypedStorage:
    found: UntypedStorage | None = getattr(storage, _BYTES, None)
    if found is None:
        raise RuntimeError(f"{DEVICE_NAME}: this storage on {storage.device} is not one of the device's own")
    return found


def copy_lazy_bits(source: Tensor, target: Tensor) -> Tensor:
    torch._C._set_conj(target, source.is_conj())
    torch._C._set_neg(target, source.is_neg())
    return target


def host_alias(tensor: Tensor) -> Tensor:
    """A CPU tensor over the same bytes, with the same geometry and lazy bits."""
    alias = torch.empty(0, dtype=tensor.dtype, device="cpu")
    alias.set_(bytes_of(tensor.untyped_storage()), tensor.storage_offset(), tensor.shape, tensor.stride())
    return copy_lazy_bits(tensor, alias)


def unchecked_view(tensor: Tensor, sizes: Sequence[int], strides: Sequence[int], offset: int) -> Tensor:
    view: Tensor = aten.as_strided.default.redispatch(_META, tensor, sizes, strides, offset)
    return view


def view_like(tensor: Tensor, host: Tensor) -> Tensor:
    """A tensor over the storage of `tensor`, with the geometry of `host`."""
    return unchecked_view(tensor, host.shape, host.stride(), int(host.storage_offset()))


def take_geometry(tensor: Tensor, host: Tensor) -> None:
    if (tensor.shape, tensor.stride(), tensor.storage_offset()) != (
        host.shape,
        host.stride(),
        host.storage_offset(),
    ):
        tensor.data = view_like(tensor, host)


def take_storage(tensor: Tensor, storage: UntypedStorage) -> None:
    """Leaves the tensor with no elements: for any other size the kernel would declare bytes."""
    aten.set_.source_Storage_storage_offset.redispatch(_META, tensor, storage, 0, [0], [1])


def adopt(host: Tensor) -> Tensor:
    """A device tensor that takes over the bytes of `host`, which nothing else may use afterwards."""
    accelerator: Any = torch._C._acc
    tensor = accelerator.create_empty_tensor((0,), host.dtype)
    setattr(tensor.untyped_storage(), _BYTES, host.untyped_storage())
    return copy_lazy_bits(host, view_like(tensor, host))
