"""Kinds of fault that can be planted in any operator. They work on tensors of any device."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map

KINDS = (
    "offset",
    "strides",
    "argument",
    "tail",
    "threshold",
    "two_conditions",
    "stale_cache",
    "narrow",
    "loses_nan",
    "gradient_subset",
)
CONDITIONS = ("strided", "offset", "rank", "unit_dimension", "long", "option")

Arguments = dict[str, Any]


def operator_named(name: str) -> torch._ops.OpOverload:
    packet, overload = name.split(".")
    found: torch._ops.OpOverload = getattr(getattr(torch.ops.aten, packet), overload)
    return found


def by_name(op: torch._ops.OpOverload, arguments: Any, options: Arguments) -> Arguments:
    """The members of a list of tensors stand by themselves, as `self[0]`, and the list as their range."""
    given = dict(zip((each.name for each in op._schema.arguments), arguments, strict=False)) | options
    named: Arguments = {each.name: given.get(each.name, each.default_value) for each in op._schema.arguments}
    for name in [each.name for each in op._schema.arguments if str(each.type) == "List[Tensor]"]:
        members, named[name] = named[name], range(len(named[name]))
        named |= {f"{name}[{index}]": member for index, member in enumerate(members)}
    return named


def on_tensors(change: Callable[[torch.Tensor], Any], value: Any) -> Any:
    return tree_map(lambda leaf: change(leaf) if isinstance(leaf, torch.Tensor) else leaf, value)


def call_on_host(op: torch._ops.OpOverload, arguments: Arguments) -> Any:
    hosted = on_tensors(lambda tensor: tensor.cpu(), arguments)
    for name, members in arguments.items():
        if isinstance(members, range):
            hosted[name] = [hosted[f"{name}[{index}]"] for index in members]
    parameters = op._schema.arguments
    return op(
        *(hosted[each.name] for each in parameters if not each.kwarg_only),
        **{each.name: hosted[each.name] for each in parameters if each.kwarg_only},
    )


def spoil_end(results: Any, count: Callable[[int], int]) -> Any:
    """The last elements of the first result are as if they had never been computed."""
    first = tree_leaves(results)[0]
    spoilt = first.clone(memory_format=torch.contiguous_format)
    spoilt.view(-1)[first.numel() - count(first.numel()) :] = 0
    return on_tensors(lambda tensor: spoilt if tensor is first else tensor, results)


@dataclass
class Mutant:
    operator: str
    kind: str
    tensor: str  # The argument whose layout, size or values it depends on.
    other_tensor: str
    option: str
    usual: Any  # The value of that option which it knows.
    dimension: int
    threshold: int
    conditions: list[str]
    cache: dict[Any, Any] = field(default_factory=dict)

    def length(self, tensor: torch.Tensor) -> int:
        return tensor.shape[self.dimension] if -tensor.dim() <= self.dimension < tensor.dim() else 0

    def holds(self, condition: str, arguments: Arguments) -> bool:
        tensor = arguments[self.tensor]
        conditions: dict[str, bool] = {
            "strided": not tensor.is_contiguous(),
            "offset": tensor.storage_offset() > 0,
            "rank": tensor.dim() >= 5,
            "unit_dimension": 1 in tensor.shape,
            "long": self.length(tensor) >= self.threshold,
            "option": arguments.get(self.option) != self.usual,
        }
        return conditions[condition]

    def misread(self, arguments: Arguments) -> Arguments:
        tensor = arguments[self.tensor]
        room = tensor.untyped_storage().nbytes() // tensor.element_size() - tensor.storage_offset()
        if self.kind == "offset":
            return {self.tensor: tensor.as_strided(tensor.shape, tensor.stride(), 0)}
        if self.kind == "strides" and tensor.numel() <= room:
            return {self.tensor: tensor.as_strided([tensor.numel()], [1]).view(tensor.shape)}
        if self.kind == "argument":
            return {self.option: self.usual}
        if self.kind == "stale_cache":
            shapes = repr(on_tensors(lambda each: (each.shape, each.dtype), arguments | {self.option: None}))
            return {self.option: self.cache.setdefault(shapes, arguments[self.option])}
        if self.kind == "loses_nan" and tensor.is_floating_point():
            return {self.tensor: tensor.cpu().nan_to_num(0, math.inf, -math.inf)}
        if self.kind == "narrow" and tensor.dtype == torch.float32 and self.holds("long", arguments):
            return {self.tensor: tensor.cpu().bfloat16().float()}
        if self.kind == "gradient_subset" and tensor.requires_grad:
            other = arguments.get(self.other_tensor)
            if isinstance(other, torch.Tensor) and not other.requires_grad:
                hosted = tensor.to("cpu", copy=True)
                if hosted.requires_grad:
                    hosted.register_hook(lambda gradient: gradient if gradient is None else gradient / 2)
                return {self.tensor: hosted}
        return {}

    def __call__(self, arguments: Arguments) -> Any:
        """The results, on the host."""
        op = operator_named(self.operator)
        if not isinstance(arguments.get(self.tensor), torch.Tensor):
            return call_on_host(op, arguments)
        results = call_on_host(op, arguments | self.misread(arguments))
        if self.kind == "tail" and self.holds("long", arguments):
            return spoil_end(results, lambda count: count % 8)
        conditions = {"threshold": ["long"], "two_conditions": self.conditions}.get(self.kind)
        if conditions and all(self.holds(condition, arguments) for condition in conditions):
            return spoil_end(results, lambda count: -(-count // 4))
        return results
