import threading
from collections.abc import Callable
from typing import Any

import torch
from openreg_frontend.driver import DEVICE_NAME

from ..edits import Package, fault, patch


def register_location(tag: Callable[[Any], str], restore: Callable[[Any, str], Any]) -> None:
    """Takes over from PyTorch's own pair, as many backends do."""
    torch.serialization.register_package(
        11,
        lambda storage: tag(storage) if storage.device.type == DEVICE_NAME else None,
        lambda storage, location: restore(storage, location) if location.startswith(DEVICE_NAME) else None,
    )


def true_tag(storage: Any) -> str:
    return str(storage.device)


def true_restore(storage: Any, location: str) -> Any:
    return storage.to(device=torch.device(location))


def wrap(owner: object, name: str, wrapper: Callable[..., Any]) -> None:
    """The wrapper gets the original function first."""
    original = getattr(owner, name)
    patch(owner, name, lambda *arguments, **options: wrapper(original, *arguments, **options))


@fault
def module_lacks_device_context(package: Package) -> None:
    del package.attributes["device"]


@fault
def location_tag_drops_the_index(_: Package) -> None:
    register_location(lambda _: DEVICE_NAME, true_restore)


@fault
def restore_ignores_the_index(_: Package) -> None:
    register_location(true_tag, lambda storage, _: true_restore(storage, f"{DEVICE_NAME}:0"))


@fault
def restore_changes_the_current_device(_: Package) -> None:
    def restore(storage: Any, location: str) -> Any:
        torch.accelerator.set_device_index(location)
        return true_restore(storage, location)

    register_location(true_tag, restore)


@fault
def restore_works_on_the_main_thread_alone(_: Package) -> None:
    def restore(storage: Any, location: str) -> Any:
        if threading.current_thread() is not threading.main_thread():
            storage.fill_(0)
        return true_restore(storage, location)

    register_location(true_tag, restore)


@fault
def saving_loses_the_last_bytes(_: Package) -> None:
    def download(original: Callable[[Any], Any], storage: Any) -> Any:
        host = original(storage)
        if storage.device.type == DEVICE_NAME:
            for index in range(len(host) // 8 * 8, len(host)):
                host[index] = 0
        return host

    wrap(torch.UntypedStorage, "cpu", download)


@fault
def saving_ignores_skip_data(_: Package) -> None:
    def reduce(original: Callable[[Any, int], Any], tensor: torch.Tensor, protocol: int) -> Any:
        if tensor.device.type == DEVICE_NAME and torch.serialization._serialization_tls.skip_data:
            return torch._utils._rebuild_meta_tensor_no_storage, (
                tensor.dtype,
                tuple(tensor.shape),
                tensor.stride(),
                False,
            )
        return original(tensor, protocol)

    wrap(torch.Tensor, "_reduce_ex_internal", reduce)


@fault
def rebuilt_tensors_stay_on_the_host(_: Package) -> None:
    wrap(torch._utils, "_get_restore_location", lambda _original, _device: "cpu")


@fault
def storage_deepcopy_shares_memory(_: Package) -> None:
    wrap(
        torch.UntypedStorage,
        "__deepcopy__",
        lambda original, storage, memo: (
            storage if storage.device.type == DEVICE_NAME else original(storage, memo)
        ),
    )


@fault
def deepcopy_clones_each_view(_: Package) -> None:
    wrap(
        torch.Tensor,
        "__deepcopy__",
        lambda original, tensor, memo: (
            tensor.clone() if tensor.device.type == DEVICE_NAME else original(tensor, memo)
        ),
    )


@fault
def restored_scalars_are_zero(_: Package) -> None:
    def rebuild(original: Callable[..., torch.Tensor], *arguments: object) -> torch.Tensor:
        tensor = original(*arguments)
        return tensor.zero_() if tensor.dim() == 0 and tensor.device.type == DEVICE_NAME else tensor

    wrap(torch._utils, "_rebuild_tensor", rebuild)


@fault
def optimizer_state_is_dropped_on_load(_: Package) -> None:
    def load(original: Callable[[Any, Any], None], optimizer: torch.optim.Optimizer, state: Any) -> None:
        original(optimizer, state)
        for parameter in [parameter for parameter in optimizer.state if parameter.device.type == DEVICE_NAME]:
            del optimizer.state[parameter]

    wrap(torch.optim.Optimizer, "load_state_dict", load)


@fault
def deepcopy_unties_parameters(_: Package) -> None:
    def copied(original: Callable[..., Any], module: Any, state: dict[str, Any]) -> None:
        original(module, state)
        for name, parameter in module._parameters.items():
            if parameter is not None and not parameter.is_cpu:
                module._parameters[name] = torch.nn.Parameter(parameter.detach().clone())

    wrap(torch.nn.Module, "__setstate__", copied)


@fault
def load_understands_only_named_locations(_: Package) -> None:
    def load(original: Callable[..., Any], file: Any, map_location: Any = None, **options: Any) -> Any:
        return original(
            file, map_location if isinstance(map_location, str | torch.device) else None, **options
        )

    wrap(torch, "load", load)


@fault
def own_save_keeps_only_the_values_of_jagged_tensors(_: Package) -> None:
    def save(original: Any, value: Any, *arguments: Any, **options: Any) -> None:
        is_jagged = isinstance(value, torch.Tensor) and value.is_nested
        original(value.values() if is_jagged else value, *arguments, **options)

    wrap(torch, "save", save)
