"""What a small operator costs on the reference backend, with its download, against the CPU."""

import importlib
import timeit
from collections.abc import Callable

import torch

from benchmarks.measure import Bench

CALLS = 20_000
SIZES = (8, 8)

Operator = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


def route(operator: Operator, left: torch.Tensor, right: torch.Tensor) -> str:
    """The fallback shows in a profile by downloading its arguments."""
    with torch.autograd.profiler.profile() as profile:
        operator(left, right)
    names = {event.name for event in profile.function_events}
    return "fallback" if "aten::_to_cpu" in names else "native"


def compare(bench: Bench, operator: Operator, expected_route: str) -> None:
    left, right = torch.randn(SIZES), torch.randn(SIZES)
    device_left, device_right = left.to("openreg"), right.to("openreg")
    name = operator.__name__
    if (found := route(operator, device_left, device_right)) != expected_route:
        raise RuntimeError(f"{name} should take the {expected_route} route, but took the {found} one")
    if not torch.equal(operator(device_left, device_right).cpu(), operator(left, right)):
        raise RuntimeError(f"{name} differs from the CPU")

    def seconds(call: Callable[[], torch.Tensor]) -> float:
        return bench.best(lambda: timeit.timeit(call, number=CALLS)) / CALLS

    on_cpu = seconds(lambda: operator(left, right))
    on_device = seconds(lambda: operator(device_left, device_right).cpu())
    label = f"{name} ({expected_route}) and its download"
    bench.show(label, on_device / on_cpu, "on the CPU", at_most=20, detail=f"{on_device * 1e6:.1f} us")


def run(bench: Bench) -> None:
    importlib.import_module("openreg_reference")
    compare(bench, torch.add, "native")
    compare(bench, torch.maximum, "fallback")
