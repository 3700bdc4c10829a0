"""Draws mutants, and keeps those that some call shows. It shares no code with the engine."""

import contextlib
import dataclasses
import random
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from benchmarks.mutation.mutants import (
    CONDITIONS,
    Arguments,
    Mutant,
    call_on_host,
    on_tensors,
    operator_named,
)

MOST_ELEMENTS = 1 << 23


def is_data(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.dtype == torch.float32 and 1 < value.numel() < 2000


def resized(call: Arguments, mutant: Mutant, length: int, shares: bool) -> Arguments:
    """With `shares`, the other tensors change wherever they have the same size."""
    own = call[mutant.tensor]
    size = mutant.length(own)

    def resize(tensor: torch.Tensor) -> torch.Tensor:
        for dim in range(tensor.dim()):
            is_own = tensor is own and dim == mutant.dimension % own.dim()
            if is_own or (shares and tensor is not own and tensor.shape[dim] == size):
                if tensor.numel() // size * length > MOST_ELEMENTS:
                    raise MemoryError
                tensor = tensor.index_select(dim, torch.arange(length) % size)
        return tensor

    changed: Arguments = on_tensors(resize, call)
    return changed


def meeting(condition: str, call: Arguments, mutant: Mutant, shares: bool) -> Arguments:
    own = call[mutant.tensor]
    if condition in ("long", "unit_dimension"):
        return resized(call, mutant, (mutant.threshold | 1) if condition == "long" else 1, shares)
    if condition == "rank":
        chosen = lambda tensor: tensor is own or (shares and tensor.dim() == own.dim())  # noqa: E731
        raised: Arguments = on_tensors(
            lambda tensor: (
                tensor.repeat([2] * (5 - own.dim()) + [1] * own.dim()) if chosen(tensor) else tensor
            ),
            call,
        )
        return raised
    if condition == "strided":
        return call | {mutant.tensor: torch.stack([own, own + 1], -1)[..., 0]}
    if condition == "offset":
        span = own.untyped_storage().nbytes() // 4
        moved = torch.cat([torch.ones(3), own.as_strided([span], [1], 0)])
        return call | {mutant.tensor: moved.as_strided(own.shape, own.stride(), 3)}
    if condition == "nan":
        return call | {mutant.tensor: own.flatten().index_fill(0, torch.tensor(1), torch.nan).view(own.shape)}
    return call


def differ(found: Any, right: Any) -> bool:
    return any(
        left is None
        or other is None
        or left.shape != other.shape
        or not torch.allclose(left.cdouble(), other.cdouble(), 1e-3, 1e-3, equal_nan=True)
        for left, other in zip(tree_leaves(found), tree_leaves(right), strict=True)
        if left is not other
    )


def is_shown_by(mutant: Mutant, call: Arguments, shares: bool) -> bool:
    op = operator_named(mutant.operator)
    mutant = dataclasses.replace(mutant, cache={})
    needs = {
        "offset": ["offset"],
        "strides": ["strided"],
        "loses_nan": ["nan"],
        "two_conditions": mutant.conditions,
    }
    conditions = ["long"] if mutant.kind in ("tail", "threshold", "narrow") else needs.get(mutant.kind, [])
    for condition in ("unit_dimension", "long", "rank", "strided", "offset", "nan"):
        call = meeting(condition, call, mutant, shares) if condition in conditions else call
    if mutant.kind == "stale_cache":
        mutant(call | {mutant.option: mutant.usual})
    if mutant.kind != "gradient_subset":
        right = call_on_host(op, call)
        return differ(mutant(call), right)
    leaf = call[mutant.tensor].detach().requires_grad_()
    call = call | {mutant.tensor: leaf}
    found, right = (
        torch.autograd.grad(tree_leaves(results)[0].square().sum(), leaf)
        for results in (mutant(call), call_on_host(op, call))
    )
    return differ(found, right)


def draw(name: str, kind: str, calls: list[Arguments], chance: random.Random) -> Mutant | None:
    """None when the mutant that was drawn is not shown to differ."""
    call = chance.choice(calls)
    tensors = [key for key, value in call.items() if is_data(value)]
    options = [key for key, value in call.items() if isinstance(value, bool | int | float | str)]
    conditions = chance.sample(CONDITIONS, 2)
    needs_option = kind in ("argument", "stale_cache") or (
        kind == "two_conditions" and "option" in conditions
    )
    if len(tensors) < (2 if kind == "gradient_subset" else 1) or (needs_option and not options):
        return None
    chance.shuffle(tensors)
    option = chance.choice(options) if needs_option else ""
    exponent = (
        chance.uniform(6, 22)
        if kind == "threshold"
        else chance.uniform(3, 10 if kind != "two_conditions" else 8)
    )
    mutant = Mutant(
        name,
        kind,
        tensors[0],
        tensors[-1],
        option,
        call.get(option),
        chance.choice([0, -1]),
        int(2**exponent),
        conditions,
    )
    for other in chance.sample(calls, min(len(calls), 8)):
        for shares in (True, False):
            # Operators whose work grows with the square of a length would not end.
            is_affordable = shares or exponent < 11 or len(tensors) == 1
            with contextlib.suppress(RuntimeError, IndexError, ValueError, MemoryError, ZeroDivisionError):
                if (
                    is_data(other.get(mutant.tensor))
                    and is_affordable
                    and stays_small(mutant, other, shares)
                    and is_shown_by(mutant, other, shares)
                ):
                    return mutant
    return None


def stays_small(mutant: Mutant, call: Arguments, shares: bool) -> bool:
    if mutant.kind != "threshold":
        return True
    sizes = [
        sum(
            0 if result is None else result.numel()
            for result in tree_leaves(
                call_on_host(operator_named(mutant.operator), resized(call, mutant, length, shares))
            )
        )
        for length in (32, 64)
    ]
    power = 1 if sizes[1] < 3 * sizes[0] else 2
    return bool(sizes[1] * (mutant.threshold / 64) ** power < 4 * MOST_ELEMENTS)
