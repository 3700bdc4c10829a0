"""A compiled function answers for the inputs of each call, not for those that it was traced with."""

import torch
from openreg_conform import _native
from openreg_conform.compiling import compile_anew, expect_results
from openreg_conform.probes import Layout, Probe
from torch import Tensor


def gated(values: Tensor, gate: Tensor) -> Tensor:
    return values * gate + values


def repeated_calls(probe: Probe) -> None:
    compiled = compile_anew(probe, gated)
    calls = [[probe.host_small([3, 5]) for _ in range(2)] for _ in range(3)]
    with probe.step("calling the compiled function three times, with other values each time"):
        results = [compiled(*map(probe.upload, hosts)) for hosts in calls]
    # Only now, so that a later call which overwrites an earlier result shows.
    expect_results(probe, results, [gated(*hosts) for hosts in calls], "the results")


def views_and_repeats(probe: Probe) -> None:
    def widened(values: Tensor) -> Tensor:
        return (values * values).view(2, 6).repeat_interleave(2, dim=0)

    host = probe.host_small([3, 4])
    with probe.step("calling a compiled view and repeat_interleave"):
        expect_results(probe, compile_anew(probe, widened)(probe.upload(host)), widened(host))


def each_offset(probe: Probe) -> None:
    compiled = compile_anew(probe, gated)
    host, gate = probe.host_small([12, 5]), probe.host_small([4, 5])
    parent = probe.upload(host)
    for start in (0, 4, 7):
        with probe.step(f"calling the compiled function on x[{start}:{start + 4}]"):
            result = compiled(parent[start : start + 4], probe.upload(gate))
        expect_results(probe, result, gated(host[start : start + 4], gate))


def other_layout(probe: Probe) -> None:
    compiled = compile_anew(probe, gated)
    gate = probe.host_small([4, 5])
    for name in ("contiguous", probe.text("view")):
        layout = Layout(name, [4, 5])
        host = probe.host_small(layout.parent_sizes)
        parent = probe.upload(host)
        with probe.step(f"calling the compiled function on the layout {name}"):
            result = compiled(layout.view(parent), probe.upload(gate))
        expect_results(probe, result, gated(layout.view(host), gate))
        probe.expect_same(parent, host, "the input's parent")


def other_shapes(probe: Probe) -> None:
    def by_size(values: Tensor) -> Tensor:
        return (values * values).view(-1) + values.shape[0]

    dynamic = {"always": True, "on_demand": None}[probe.text("dynamic")]
    compiled = compile_anew(probe, by_size, dynamic=dynamic)
    for sizes in ([3, 5], [6, 5], [2, 5]):
        host = probe.host_small(sizes)
        with probe.step(f"calling the compiled function on sizes {sizes}"):
            expect_results(probe, compiled(probe.upload(host)), by_size(host))


def any_device(probe: Probe) -> None:
    def with_factory(values: Tensor) -> tuple[Tensor, Tensor]:
        return values * values, torch.ones(4, device=values.device)

    host = probe.host_small([4])
    values, current = probe.upload(host), _native.current_device()
    with probe.step(f"calling the compiled function on {probe.device}, with device {current} current"):
        result = compile_anew(probe, with_factory)(values)
    probe.expect_equal(_native.current_device(), current, "the current device afterwards")
    expect_results(probe, result, with_factory(host))


def crosses_to_host(probe: Probe) -> None:
    def there_and_back(values: Tensor, host_factor: Tensor) -> Tensor:
        return ((values * host_factor).cpu() + 1).to(values.device) * values

    compiled = compile_anew(probe, there_and_back)
    for factor in (torch.tensor(2.0), torch.tensor(5.0)):
        host = probe.host_small([3, 5])
        with probe.step(f"calling compiled code that copies to the host and back, with {factor}"):
            expect_results(probe, compiled(probe.upload(host), factor), there_and_back(host, factor))


def scalars_and_reductions(probe: Probe) -> None:
    def mixed(values: Tensor, row: Tensor, scale: int) -> tuple[Tensor, Tensor]:
        shifted = (values - row).T * scale
        return shifted, shifted.sum(1)

    compiled = compile_anew(probe, mixed)
    for scale in (2, 3):
        host, row = probe.host_small([7, 33]), probe.host_small([33])
        with probe.step(f"calling a compiled broadcast, transpose and sum, with the number {scale}"):
            expect_results(
                probe, compiled(probe.upload(host), probe.upload(row), scale), mixed(host, row, scale)
            )
