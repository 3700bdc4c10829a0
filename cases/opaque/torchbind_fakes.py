"""What tracing needs for the classes and operators of cases/extension/classes.cpp."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch
from openreg_conform.extension import ops
from torch import Tensor
from torch._library import register_fake_class


def _unflatten(cls: type[Any], fields: Iterable[tuple[str, Any]]) -> Any:
    return cls(**dict(fields))


@register_fake_class("conform_extension::Scaler")
@dataclass(eq=False)
class FakeScaler:
    whole: int
    extra: int

    __obj_unflatten__ = classmethod(_unflatten)

    def scale(self, values: Tensor) -> Tensor:
        return torch.empty_like(values)


@register_fake_class("conform_extension::Holder")
@dataclass(eq=False)
class FakeHolder:
    held: Tensor

    __obj_unflatten__ = classmethod(_unflatten)

    def get(self) -> Tensor:
        return self.held


@register_fake_class("conform_extension::Fifo")
@dataclass(eq=False)
class FakeFifo:
    spare: Tensor
    items: list[Tensor]

    __obj_unflatten__ = classmethod(_unflatten)

    def push(self, item: Tensor) -> None:
        self.items.append(item)

    def pop(self) -> Tensor:
        return self.items.pop(0) if self.items else self.spare

    def size(self) -> int:
        return len(self.items)


torch.library.register_fake("conform_extension::scale", lambda scaler, values: scaler.scale(values))
torch.library.register_fake("conform_extension::push", lambda fifo, item: fifo.push(item))
torch.library.register_fake("conform_extension::pop", lambda fifo: fifo.pop())
torch.library.register_fake("conform_extension::size", lambda fifo: fifo.size())

_META = torch._C.DispatchKey.Meta
ops.scale_once.default.py_impl(_META)(lambda scaler, values: scaler.scale(values))
ops.scale_twice.default.py_impl(_META)(lambda scaler, values: (scaler.scale(values), scaler.scale(values)))
ops.scale_thrice.default.py_impl(_META)(lambda scaler, values: [scaler.scale(values) for _ in range(3)])
