"""Opaque classes that hold device tensors, and the operators that take them."""

import random
from collections.abc import Callable

import torch
from openreg_conform.torch_compat import OpaqueBase, register_opaque


class Queue(OpaqueBase):  # type: ignore[misc]
    """First in, first out; `default` stands in when it is empty."""

    def __init__(self, default: torch.Tensor) -> None:
        self.default = default
        self.items: list[torch.Tensor] = []
        self.calls: list[str] = []


class NoiseSource(OpaqueBase):  # type: ignore[misc]
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)


class Counter(OpaqueBase):  # type: ignore[misc]
    def __init__(self, count: torch.Tensor) -> None:
        self.count = count


QUEUE, NOISE_SOURCE, COUNTER = map(register_opaque, (Queue, NoiseSource, Counter))

# The length of every queued tensor, which the fake pop has to know.
ITEM_LENGTH = 6

_library = torch.library.Library("conform_opaque", "FRAGMENT")
ops = torch.ops.conform_opaque


def define(schema: str, kernel: Callable[..., object], fake: Callable[..., object]) -> None:
    name = _library.define(schema, tags=(torch.Tag.pt2_compliant_tag,))
    # Composite, since some of them have no tensor argument to choose a backend by.
    _library.impl(name, kernel, "CompositeExplicitAutograd")
    torch.library.register_fake(f"conform_opaque::{name}", fake, lib=_library)


def _push(queue: Queue, item: torch.Tensor) -> None:
    queue.calls.append("push")
    queue.items.append(item)


def _pop(queue: Queue, device: torch.device) -> torch.Tensor:
    queue.calls.append("pop")
    return queue.items.pop(0) if queue.items else queue.default


def _size(queue: Queue) -> int:
    queue.calls.append("size")
    return len(queue.items)


def _add_noise(source: NoiseSource, values: torch.Tensor) -> torch.Tensor:
    return values + source.random.randint(1, 9)


def _advance(counter: Counter, previous: torch.Tensor) -> torch.Tensor:
    previous.copy_(counter.count)
    counter.count = counter.count + 1
    return counter.count.clone()


define(f"push({QUEUE} queue, Tensor item) -> ()", _push, lambda queue, item: None)
define(
    f"pop({QUEUE} queue, Device device) -> Tensor",
    _pop,
    lambda queue, device: torch.empty(ITEM_LENGTH, device=device),
)
define(f"size({QUEUE} queue) -> SymInt", _size, lambda queue: torch.library.get_ctx().new_dynamic_size())
define(
    f"add_noise({NOISE_SOURCE} source, Tensor values) -> Tensor",
    _add_noise,
    lambda source, values: torch.empty_like(values),
)
define(
    f"advance({COUNTER} counter, Tensor(a!) previous) -> Tensor",
    _advance,
    lambda counter, previous: torch.empty_like(previous),
)


def noisy(source: NoiseSource, values: torch.Tensor) -> torch.Tensor:
    result: torch.Tensor = ops.add_noise(source, ops.add_noise(source, values) * values) + values
    return result


NOISY_CALLS = ["add_noise", "mul", "add_noise", "add"]
