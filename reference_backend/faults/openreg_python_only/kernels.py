"""The operators that make, alias, rebind and copy tensors. All others go to the fallback."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, UntypedStorage
from torch.library import Library, fallthrough_kernel

from .fallback import run_on_host
from .memory import (
    DEVICE_NAME,
    adopt,
    aten,
    bytes_of,
    check_device,
    host_alias,
    is_on_device,
    take_geometry,
    take_storage,
    view_like,
)

Kernel = Callable[..., Any]

_CPU = torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)


def factory(op: Kernel, *args: Any, device: torch.device, pin_memory: bool = False, **options: Any) -> Tensor:
    check_device(device)
    if pin_memory:
        raise RuntimeError(f"{DEVICE_NAME}: only dense CPU tensors can be pinned")
    return adopt(op(*args, device="cpu", **options))


def copy_from(source: Tensor | complex, destination: Tensor, non_blocking: bool = False) -> Tensor:
    target, origin = (
        host_alias(value) if isinstance(value, Tensor) and is_on_device(value) else value
        for value in (destination, source)
    )
    aten.copy_.default(target, origin)
    return destination


def copy_from_and_resize(source: Tensor, destination: Tensor) -> Tensor:
    return copy_from(source, destination.resize_(source.shape))


def functional_copy(tensor: Tensor, source: Tensor, non_blocking: bool = False) -> Any:
    source = source.to(tensor.device)
    return (
        run_on_host(aten.copy.default, tensor, source) if is_on_device(tensor) else aten.copy(tensor, source)
    )


def local_scalar_dense(tensor: Tensor) -> Any:
    return aten._local_scalar_dense.default(host_alias(tensor))


def as_strided(tensor: Tensor, *geometry: Any) -> Tensor:
    """The CPU holds the geometry against the real bytes."""
    return view_like(tensor, host_alias(tensor).as_strided(*geometry))


def set_storage(tensor: Tensor, storage: UntypedStorage, *geometry: Any) -> Tensor:
    if storage.device != tensor.device:
        raise RuntimeError(
            f'Attempted to set the storage of a tensor on device "{tensor.device}" '
            f'to a storage on different device "{storage.device}"'
        )
    alias = host_alias(tensor).set_(bytes_of(storage), *geometry)
    take_storage(tensor, storage)
    take_geometry(tensor, alias)
    return tensor


def set_tensor(tensor: Tensor, source: Tensor) -> Tensor:
    return set_storage(
        tensor, source.untyped_storage(), source.storage_offset(), source.shape, source.stride()
    )


def set_empty(tensor: Tensor) -> Tensor:
    return set_tensor(tensor, tensor.new_empty(0))


def has_compatible_shallow_copy_type(*tensors: Tensor) -> bool:
    """True between CPU and device tensors, so that Module.to keeps its parameters."""
    return all(
        (tensor.is_cpu or is_on_device(tensor))
        and tensor.layout == torch.strided
        and not (tensor.is_quantized or tensor.is_nested)
        for tensor in tensors
    )


def convolution_backward(gradient: Tensor, source: Tensor, weight: Tensor, *settings: Any) -> Any:
    bias_sizes: Sequence[int] = [gradient.shape[1]]
    return run_on_host(aten.convolution_backward.default, gradient, source, weight, bias_sizes, *settings)


def _kernels() -> dict[str, Kernel]:
    # These CPU kernels only compute a geometry, and keep their input's storage and device.
    views = ("view", "_reshape_alias", "unfold", "view_as_real", "view_as_complex")
    # PyTorch's own kernels for these would ask the storage for its size.
    sized_by_storage = (
        "as_strided_scatter",
        "diagonal_scatter",
        "select_scatter",
        "slice_scatter",
        "_has_same_storage_numel",
        "_new_zeros_with_same_feature_meta",
    )
    return {
        **{name: functools.partial(run_on_host, getattr(aten, name).default) for name in sized_by_storage},
        **{name: functools.partial(getattr(aten, name).default.redispatch, _CPU) for name in views},
        "as_strided": as_strided,
        # Every in-place view operator ends in this one.
        "as_strided_": functools.partial(run_on_host, aten.as_strided_.default),
        "resize_": functools.partial(run_on_host, aten.resize_.default),
        "empty.memory_format": functools.partial(factory, aten.empty.memory_format),
        "empty_strided": functools.partial(factory, aten.empty_strided.default),
        "_copy_from": copy_from,
        "_copy_from_and_resize": copy_from_and_resize,
        "copy": functional_copy,
        "_local_scalar_dense": local_scalar_dense,
        # PyTorch's own would share the storage's bytes, of which there are none.
        "_lazy_clone": torch.clone,
        "set_": set_empty,
        "set_.source_Storage": set_storage,
        "set_.source_Storage_storage_offset": set_storage,
        "set_.source_Tensor": set_tensor,
        "_has_compatible_shallow_copy_type": has_compatible_shallow_copy_type,
        "convolution_overrideable": functools.partial(run_on_host, aten.convolution.default),
        "convolution_backward_overrideable": convolution_backward,
    }


def _shielded(kernel: Kernel) -> Kernel:
    """Keeps the caller's CPU autocast and function modes away from the work on the host."""

    def run(*args: Any, **kwargs: Any) -> Any:
        with torch._C.DisableTorchFunction(), torch._C._DisableAutocast():
            return kernel(*args, **kwargs)

    return run


def register_kernels() -> list[Library]:
    operators = Library("aten", "IMPL")
    for name, kernel in _kernels().items():
        operators.impl(name, _shielded(kernel), "PrivateUse1")
    # PyTorch resolves a lazy bit by copying, so copies must receive it unresolved.
    for key in ("Conjugate", "Negative"):
        for name in ("_copy_from", "_copy_from_and_resize"):
            operators.impl(name, fallthrough_kernel, key)
    everything = Library("_", "IMPL")
    everything.fallback(_shielded(run_on_host), "PrivateUse1")
    return [operators, everything]
