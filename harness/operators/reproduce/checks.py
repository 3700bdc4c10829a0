# What follows makes one call on the CPU and on the device, and compares one thing about them.
import contextlib
import math
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch

CPU = torch.device("cpu")
DEADLINE = math.inf  # The seconds that the run allowed for a call.
inf, nan = float("inf"), float("nan")


def stored(start: int, length: int, dtype: torch.dtype) -> torch.Tensor:
    """The values of a user's program are in a file beside the script."""
    data = bytearray(Path(__file__).with_suffix(".data").read_bytes()[start : start + length])
    return torch.frombuffer(data, dtype=dtype).clone() if data else torch.empty(0, dtype=dtype)


def values(elements: Any, dtype: torch.dtype, sizes: list[int], last: Any = ()) -> torch.Tensor:
    """With `last`, the elements repeat up to those."""
    tensor = torch.as_tensor(elements, dtype=dtype)
    if len(last):
        count = math.prod(sizes) - len(last)
        tensor = torch.cat(
            [tensor.repeat(count // len(tensor) + 1)[:count], torch.as_tensor(last, dtype=dtype)]
        )
    return tensor.reshape(sizes)


class Tiling(NamedTuple):
    """On the device, dimensions of `period` elements are repeated to `length`, or padded with zeros."""

    period: int
    length: int
    pads: bool
    start: int  # Of the period that is compared.

    def upload(self, host: torch.Tensor, device: torch.device) -> torch.Tensor:
        dim = host.shape.index(self.period)
        sizes = [self.length if size == self.period else size for size in host.shape]
        tensor = torch.empty(sizes, dtype=host.dtype, device=device)
        rows = math.prod(sizes[:dim])
        for row, source in zip(tensor.view(rows, -1), host.reshape(rows, -1), strict=True):
            block = (torch.zeros_like(source) if self.pads else source).repeat(2**22 // len(source) + 1)
            for part in row.split(len(block)):
                part.copy_(block[: len(part)])
            if self.pads:
                row[-len(source) :].copy_(source)
        return tensor

    def download(self, tensor: torch.Tensor) -> Any:
        dim = tensor.shape.index(self.length)
        host = download(tensor.narrow(dim, self.start, self.period))
        return host if self.pads else host.roll(self.start % self.period, dim)


class Side:
    """The tensors of one call, on the CPU or on the device."""

    def __init__(self, device: torch.device, is_reference: bool, tiling: Tiling | None = None) -> None:
        self.device, self.is_reference, self.tiling = device, is_reference, tiling
        self.buffers: list[torch.Tensor] = []
        self.arguments: list[torch.Tensor] = []
        self.versions: list[int] = []

    def upload(self, tensor: torch.Tensor) -> torch.Tensor:
        if self.tiling and self.tiling.period in tensor.shape:
            return self.tiling.upload(tensor, self.device)
        return torch.empty(tensor.shape, dtype=tensor.dtype, device=self.device).copy_(tensor)

    def download(self, value: Any) -> Any:
        if self.tiling and torch.is_tensor(value) and self.tiling.length in value.shape:
            return self.tiling.download(value)
        return download(value)

    def buffer(self, *description: Any) -> torch.Tensor:
        self.buffers.append(self.upload(values(*description)))
        return self.buffers[-1]

    def argument(self, tensor: torch.Tensor) -> torch.Tensor:
        self.arguments.append(tensor)
        self.versions.append(tensor._version)
        return tensor

    def gradients(self, results: list[Any], layout: str, has_graph: bool = False) -> list[torch.Tensor]:
        outputs = [result for result in results if torch.is_tensor(result) and result.requires_grad]
        upstream = []
        for position, output in enumerate(outputs):
            shape = self.download(output).shape if self.tiling else output.shape
            mixed = (torch.arange(shape.numel()) + 1 + 977 * position) * 2654435761 % 2**32
            host = (((mixed >> 26) - 31.5) / 16).reshape(shape).to(output.dtype)
            host = host * complex(1, 0.5) if host.is_complex() else host
            if layout == "swapped" and host.dim() >= 2:
                upstream.append(self.upload(host.mT).mT)
            elif layout == "broadcast" and host.dim() >= 1:
                upstream.append(self.upload(host[:1]).expand(host.shape))
            else:
                upstream.append(self.upload(host))
        leaves = [tensor for tensor in self.arguments if tensor.requires_grad]
        return list(torch.autograd.grad(outputs, leaves, upstream, create_graph=has_graph, allow_unused=True))


def download(value: Any) -> Any:
    if torch.is_tensor(value):
        # CUDA loses the lazy bit of a view that is not contiguous.
        if value.is_conj() and not value.is_contiguous():
            return download(value.conj()).conj_physical()
        if value.is_neg() and not value.is_contiguous():
            return download(torch._neg_view(value)).neg()
        host = torch.empty(value.shape, dtype=value.dtype)
        host.view(-1).view(torch.uint8).fill_(0x5A)
        return host.copy_(value.detach())
    return (
        None if value is None else torch.tensor(value, dtype=torch.double if type(value) is float else None)
    )


def flat(value: Any) -> list[Any]:
    return [item for part in value for item in flat(part)] if isinstance(value, list | tuple) else [value]


def with_outs(twin: Callable[..., Any], count: int) -> Callable[..., Any]:
    """The out= form of a twin."""

    def call(*arguments: Any, **options: Any) -> Any:
        outs = [options.pop(name) for name in list(options)[-count:]]
        pairs = zip(outs, flat(twin(*arguments, **options)), strict=True)
        return [(out if out.shape == it.shape else out.resize_(it.shape)).copy_(it) for out, it in pairs]

    return call


def on_copies(operator: Any, device: torch.device) -> Callable[..., Any]:
    """With no oracle, the device's own results for contiguous copies of the arguments are expected."""

    def copied(value: Any) -> Any:
        if isinstance(value, list):
            return [copied(item) for item in value]
        if torch.is_tensor(value):
            return Side(device, False).upload(value.contiguous())
        return device if isinstance(value, torch.device) else value

    def call(*arguments: Any, **options: Any) -> Any:
        copies = copied([*arguments, *options.values()])
        results = operator(
            *copies[: len(arguments)], **dict(zip(options, copies[len(arguments) :], strict=True))
        )
        given = [*arguments, *options.values()]
        for parameter, value, copy in zip(operator._schema.arguments, given, copies, strict=True):
            for host, changed in zip(flat(value), flat(copy), strict=True):
                if parameter.is_write and host is not None:
                    host.copy_(download(changed))
        return [download(result) for result in flat(results)]

    return call


def observe(
    call: Callable[[Side], Any],
    on: Side,
    claim: str,
    index: int = 0,
    upstream: str = "",
    writes_through: bool = False,
    derive: Callable[[list[Any]], Any] | None = None,
    second_derivatives: bool = False,
) -> Any:
    results = flat(call(on))
    gradients = on.gradients(results, upstream, second_derivatives) if upstream else []
    gradients = on.gradients(gradients, upstream) if second_derivatives else gradients
    hosted = [on.download(result) for result in results]
    changed = [tensor._version != version for tensor, version in zip(on.arguments, on.versions, strict=True)]
    for result in results if writes_through else []:
        result.copy_(torch.full(result.shape, 0 if result.dtype == torch.bool else 42, dtype=result.dtype))
    if claim == "sharing":
        others = filter(torch.is_tensor, [*on.buffers, *results[:index]])
        return [results[index].untyped_storage()._cdata == it.untyped_storage()._cdata for it in others]
    if claim == "device":
        found = results[index].device
        return (found.type, found.index or 0) == (on.device.type, on.device.index or 0)
    if derive:
        return derive(hosted)
    lists: dict[str, list[Any]] = {"result": hosted, "gradient": gradients, "version": changed}
    lists |= {"buffer": on.buffers, "argument": on.arguments, "rounding": hosted}
    if claim in lists:
        return on.download(lists[claim][index])
    return len(results) if claim == "count" else [*hosted, *map(on.download, [*gradients, *on.buffers])]


def agree(
    found: Any, expected: Any, allowed: list[float] | None = None, positions: list[int] | None = None
) -> bool:
    if not torch.is_tensor(expected) or not torch.is_tensor(found):
        return type(found) is type(expected) and found == expected
    if (found.shape, found.dtype) != (expected.shape, expected.dtype):
        return False
    if positions is not None:
        found, expected = found.reshape(-1)[positions], expected.reshape(-1)[positions]
    if found.dtype == torch.bool:
        found, expected = found.view(torch.uint8), expected.view(torch.uint8)
    same = (found == expected) | (found.isnan() & expected.isnan())
    if allowed is not None:
        distance = (found.cdouble() - expected.cdouble()).abs().nan_to_num(inf, inf)
        same |= distance <= torch.as_tensor(allowed).reshape(found.shape)
    elif found.is_floating_point():
        same &= (found != 0) | (found.signbit() == expected.signbit())
    return bool(same.all())


def raises(action: Callable[[], Any]) -> bool:
    try:
        action()
    except Exception:
        return True
    return False


def has_kernel(name: str) -> bool:
    keys = ("PrivateUse1", "AutogradPrivateUse1")
    return any(torch._C._dispatch_has_kernel_for_dispatch_key(name, key) for key in keys)


def falls_back(
    on_device: Callable[[], Any], operator: str, on_cpu: str = "", without_kernel: str = ""
) -> bool:
    """Whether the operator's call still comes to the one that showed the fallback."""

    def shows_it(event: Any) -> bool:
        if without_kernel:
            return event.name == without_kernel.partition(".")[0] and not has_kernel(without_kernel)
        inputs = flat(getattr(event.extra_fields, "inputs", []))
        is_on_cpu = all(each.device == CPU for each in inputs if hasattr(each, "device"))
        return event.name == on_cpu and (is_on_cpu or on_cpu == "aten::_to_cpu")

    def within(events: list[Any]) -> list[Any]:
        return [inner for event in events for inner in (event, *within(event.children))]

    with torch.autograd.profiler.profile(record_shapes=True) as trace:
        on_device()
    calls = [event for event in trace.kineto_results.experimental_event_tree() if event.name == operator]
    return any(
        shows_it(event) for call in calls for event in within([call] if without_kernel else call.children)
    )


def is_distributed_alike(
    sides: list[Callable[[], Any]], count: int, threshold: float, slack: float, allowed: float
) -> bool:
    repeats = range(-(-count // sides[0]().numel()))
    cpu, device = (torch.cat([side() for _ in repeats]) for side in sides)
    found = (device <= threshold).double().mean()
    expected = found.clamp(*((cpu <= threshold + shift).double().mean() for shift in (-slack, slack)))
    print(f"share up to {threshold} on the CPU: {expected:.3f}; on the device: {found:.3f}")
    return bool(abs(found - expected) <= allowed)


def is_right(claim: str, reference: Callable[[], Any], on_device: Callable[[], Any], **settings: Any) -> bool:
    if claim == "exception":
        return on_device() is not None
    if claim == "acceptance":
        return raises(on_device)
    if claim == "support":
        return all(on_device().all() for _ in range(200))
    if claim == "current_device":
        before = torch.accelerator.current_device_index()
        on_device()
        return torch.accelerator.current_device_index() == before
    if claim == "route":
        return not falls_back(on_device, **settings)
    if claim in ("repeatability", "variety"):
        torch.manual_seed(20)
        first = on_device()[0]
        if claim == "repeatability":
            torch.manual_seed(20)
        return bool(on_device()[0].equal(first)) == (claim == "repeatability")
    if claim == "distribution":
        return is_distributed_alike([reference, on_device], **settings)
    if claim == "leak":
        allocated = []
        for _ in range(3):
            on_device()
            allocated.append(torch.accelerator.memory_allocated())
        print(f"bytes in use after each call: {allocated}")
        return not allocated[0] < allocated[1] < allocated[2]
    expected, found = reference(), on_device()
    if claim == "rounding":
        smaller, larger = (
            (side(found.abs(), expected.abs())).double().mean() for side in (torch.lt, torch.gt)
        )
        print(f"share that is nearer to zero than on the CPU: {smaller:.3f}; farther: {larger:.3f}")
        return bool(smaller <= 0.25 or larger >= 0.02)
    right = bool(found.isnan().any()) if settings.get("only_nan") else agree(found, expected, **settings)
    if not right:
        print(f"{claim} on the CPU:\n{expected}\n{claim} on the device:\n{found}")
    return right


def check(
    call: Callable[[Side], Any],
    devices: list[torch.device],
    claim: str,
    index: int = 0,
    upstream: str = "",
    writes_through: bool = False,
    on_other_device: bool = False,
    derive: Callable[[list[Any]], Any] | None = None,
    second_derivatives: bool = False,
    poisoned_blocks: Sequence[int] = (),
    earlier: Sequence[Callable[[Side], Any]] = (),
    repeats: int = 1,
    two_threads: bool = False,
    tiling: Tiling | None = None,
    **settings: Any,
) -> None:
    if devices[0].index:
        torch.accelerator.set_device_index(devices[0].index)

    def on(device: torch.device, is_reference: bool) -> Callable[[], Any]:
        return lambda: observe(
            call,
            Side(device, is_reference, None if is_reference else tiling),
            claim,
            index,
            upstream,
            writes_through,
            derive,
            second_derivatives,
        )

    def make(other: Callable[[Side], Any]) -> None:
        with contextlib.suppress(Exception):
            observe(other, Side(devices[0], False), "exception")

    def keep_making() -> None:
        while not done.is_set():
            make(earlier[-1])

    poison = [torch.full([floats], -1, dtype=torch.int32).view(torch.float32) for floats in poisoned_blocks]
    poison = [Side(devices[0], False).upload(block) for block in poison]
    del poison
    for other in earlier:
        make(other)
    done, start = threading.Event(), time.monotonic()
    if two_threads:
        threading.Thread(target=keep_making).start()
    try:
        sides = on(CPU, True), on(devices[1 if on_other_device else 0], False)
        right = all(is_right(claim, *sides, **settings) for _ in range(repeats * (8 if two_threads else 1)))
    finally:
        done.set()
    if right and claim == "exception" and (seconds := time.monotonic() - start) > DEADLINE:
        print(f"SLOW: the call took {seconds:.1f} s, and the run allowed {DEADLINE:g} s")
        raise SystemExit(1)
    print("right" if right else f"WRONG: {claim}")
    raise SystemExit(0 if right else 1)


def check_steps(
    steps: Callable[[Side], Any], device: torch.device, relative: float = 0.0, absolute: float = 0.0
) -> None:
    """The steps of a contract case end in a result and what it should be, or in a call that must return."""

    def hold(side: Side) -> bool:
        pair = steps(side)
        if pair is None:
            return True
        found, expected = pair
        if not side.is_reference:
            print("found   ", found, "\nexpected", expected)
        if (found.shape, found.dtype) != (expected.shape, expected.dtype):
            return False
        if not (found.is_floating_point() or found.is_complex()):
            return bool(torch.equal(found, expected))
        found, expected = (tensor.to(torch.complex128) for tensor in pair)
        return bool(found.isclose(expected, relative, absolute, equal_nan=True).all())

    is_valid = False
    with contextlib.suppress(Exception):
        is_valid = hold(Side(CPU, True))
    right = not is_valid or hold(Side(device, False))
    print(
        "these steps show nothing, since they do not hold on the CPU"
        if not is_valid
        else "right"
        if right
        else "WRONG"
    )
    raise SystemExit(0 if right else 1)
