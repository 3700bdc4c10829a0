"""Runs an operator's CPU kernel on aliases of the device's bytes.

Nothing is copied, so the kernel sees the true strides and overlaps, refuses what it would refuse on the
CPU, and makes its writes in place, whether the schema marks them or not.
"""

from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload

from .memory import (
    DEVICE_NAME,
    adopt,
    check_device,
    copy_lazy_bits,
    host_alias,
    is_on_device,
    take_geometry,
    view_like,
)

_WIDEST = {bool: torch.bool, int: torch.int64, float: torch.float64, complex: torch.complex128}
_TENSOR_LIST = torch._C.ListType.ofTensors()
_OPTIONAL_TENSOR = torch._C.OptionalType.ofTensor()


def _is_written(argument: torch.Argument) -> bool:
    return argument.alias_info is not None and argument.alias_info.is_write


def _share_bytes(a: Tensor, b: Tensor) -> bool:
    return a.untyped_storage() is b.untyped_storage()


def _may_stay_on_host(argument: torch.Argument, tensor: Tensor) -> bool:
    """Scalars, advanced indices and sequence lengths may."""
    is_index_list = argument.name == "indices" and isinstance(argument.type, torch._C.ListType)
    is_lengths = argument.name in ("input_lengths", "target_lengths")
    return tensor.is_cpu and not _is_written(argument) and (tensor.dim() == 0 or is_index_list or is_lengths)


class HostCall:
    """One call, with each device tensor and the alias that stands for it."""

    def __init__(self, op: OpOverload, values: list[Any]) -> None:
        self.op = op
        self.operands = [value for value in values if isinstance(value, Tensor)]
        self.aliases: dict[int, tuple[Tensor, Tensor]] = {}
        self.host_inputs: list[Tensor] = []

    def to_host(self, argument: torch.Argument, value: Any) -> Any:
        if isinstance(value, Tensor):
            return self._tensor_to_host(argument, value)
        if isinstance(value, list | tuple):
            if argument.type == _TENSOR_LIST:
                # Python cannot put an undefined tensor into such a list.
                value = [torch.empty(0, device=DEVICE_NAME) if entry is None else entry for entry in value]
            return [self.to_host(argument, entry) for entry in value]
        if isinstance(value, torch.device):
            check_device(value)
            return torch.device("cpu")
        if type(value) in _WIDEST and argument.type.isSubtypeOf(_OPTIONAL_TENSOR):
            return self._number_to_host(value)
        return value

    def _tensor_to_host(self, argument: torch.Argument, tensor: Tensor) -> Tensor:
        if is_on_device(tensor):
            if id(tensor) not in self.aliases:
                self.aliases[id(tensor)] = (tensor, host_alias(tensor))
            return self.aliases[id(tensor)][1]
        if not _may_stay_on_host(argument, tensor):
            raise RuntimeError(
                f"Expected all tensors to be on the same device, but {self.op.name()} got "
                f"'{argument.name}' on {tensor.device} and another argument on {DEVICE_NAME}:0"
            )
        self.host_inputs.append(tensor)
        return tensor

    def _number_to_host(self, number: complex) -> Any:
        """A wrapped number reaches Python as a plain one, which few operators take back for a tensor."""
        if torch._C._should_allow_numbers_as_tensors(self.op.overloadpacket.__name__):
            return number
        wide = torch.tensor(number, dtype=_WIDEST[type(number)], device="cpu")
        inputs = [tensor for tensor in self.operands if tensor.dtype != torch.bool] or self.operands
        return wide.to(torch.result_type(inputs[0], number)) if inputs else wide

    def to_device(self, result: Any) -> Any:
        if isinstance(result, list | tuple):
            return type(result)(self.to_device(entry) for entry in result)
        if not isinstance(result, Tensor):
            return result
        if result.layout != torch.strided or result.is_quantized or result.is_nested:
            raise NotImplementedError(f"{DEVICE_NAME}: {self.op.name()} does not give a plain dense tensor")
        for tensor, alias in self.aliases.values():
            if result is alias:
                return tensor
        if result._is_zerotensor():
            return adopt(result.clone())
        for tensor, alias in self.aliases.values():
            if _share_bytes(result, alias) and result.dtype == alias.dtype:
                return view_like(tensor, result)
        borrowed = any(_share_bytes(result, tensor) for tensor in self.host_inputs)
        if borrowed or not result.untyped_storage().resizable():
            result = result.clone()
        return adopt(result)


def run_on_host(op: OpOverload, *args: Any, **kwargs: Any) -> Any:
    arguments = op._schema.arguments
    by_name = {argument.name: argument for argument in arguments}
    call = HostCall(op, list(args))
    result = op(
        *(call.to_host(argument, value) for argument, value in zip(arguments, args, strict=False)),
        **{name: call.to_host(by_name[name], value) for name, value in kwargs.items()},
    )
    # An output may have been resized, its bytes growing in place. Some solvers flip its conjugate bit.
    for tensor, alias in call.aliases.values():
        take_geometry(tensor, alias)
        copy_lazy_bits(alias, tensor)
    return call.to_device(result)
