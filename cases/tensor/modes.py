"""Global modes that change what a backend's factories and kernels must do."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from openreg_conform.probes import Probe
from torch import Tensor

COUNT = 1 << 16
ACCUMULATIONS: dict[str, Callable[[Tensor, Tensor, Tensor], Tensor]] = {
    "index_add": lambda bins, index, values: bins.index_add(0, index, values),
    "scatter_add": lambda bins, index, values: bins.scatter_add(0, index, values),
    "index_put": lambda bins, index, values: bins.index_put((index,), values, accumulate=True),
}
FACTORIES: dict[str, Callable[[], Tensor]] = {
    "tensor": lambda: torch.tensor([[1.0, 2.0], [3.0, 4.0]]),
    "full": lambda: torch.full((3,), 2.5),
    "arange": lambda: torch.arange(5),
    "module": lambda: torch.nn.LayerNorm(4).weight.detach(),
}


@contextmanager
def deterministic_mode() -> Iterator[None]:
    # The public function also imports Inductor, to tell it.
    torch._C._set_deterministic_algorithms(True)
    try:
        yield
    finally:
        torch._C._set_deterministic_algorithms(False)


def new_memory_is_filled(probe: Probe) -> None:
    makers: dict[str, Callable[[], Tensor]] = {
        "empty": lambda: torch.empty(300, dtype=torch.int64, device=probe.device),
        "empty_strided": lambda: torch.empty_strided([300], [1], dtype=torch.int64, device=probe.device),
        "resize_": lambda: torch.empty(0, dtype=torch.int64, device=probe.device).resize_(300),
    }
    for name, make in makers.items():
        with probe.step(f"{name} in deterministic mode"), deterministic_mode():
            made = make()
        probe.expect_same(made, torch.full([300], torch.iinfo(torch.int64).max), "the new memory")


def accumulation_repeats(probe: Probe) -> None:
    """Many terms of many sizes fall into few bins, so that any other order gives other bits."""
    accumulate = ACCUMULATIONS[probe.text("op")]
    values = probe.host_values([COUNT]) * probe.host_small([COUNT]) ** 4
    inputs = [
        probe.upload(host) for host in (torch.zeros(12), probe.host_small([COUNT], torch.int64), values)
    ]
    accumulate(*inputs)
    results: list[Tensor] = []
    with probe.step(f"{probe.text('op')} in deterministic mode, six times"), deterministic_mode():
        raised = probe.attempt(lambda: results.extend(accumulate(*inputs) for _ in range(6)))
    if raised:
        probe.expect(
            "deterministic" in raised.message, "an error says that it is not deterministic", str(raised)
        )
    for result in results[1:]:
        probe.expect_same(result, results[0], "a later result")


def default_device_is_used(probe: Probe) -> None:
    device = probe.device if probe.flag("with_index") else torch.device(probe.name)
    name = probe.text("factory")
    torch.set_default_device(device)
    try:
        with probe.step(f"{name}, after torch.set_default_device('{device}')"):
            made, reported = FACTORIES[name](), torch.get_default_device()
    finally:
        torch.set_default_device(None)
    probe.expect_on(made, probe.device, "the tensor")
    probe.expect_equal(reported.type, probe.name, "the type of torch.get_default_device()")
    probe.expect_same(made, FACTORIES[name](), "the tensor")
