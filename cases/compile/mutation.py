"""Writes and aliases in compiled code.

Tracing rewrites each write as an operator such as copy, slice_scatter or select_scatter. Eager code never
calls those, so a backend may not have met them.
"""

from collections.abc import Callable

from openreg_conform.compiling import compile_anew, expect_results
from openreg_conform.probes import Layout, Probe
from torch import Tensor

WRITES: dict[str, Callable[[Tensor, Tensor], object]] = {
    "whole": lambda target, update: target.mul_(update),
    "slice": lambda target, update: target[1:3, ::2].copy_(update[:2, :3]),
    "row": lambda target, update: target[2].add_(update[0]),
    "diagonal": lambda target, update: target.diagonal().mul_(update[0, :4]),
}


def writes_input(probe: Probe) -> None:
    write = WRITES[probe.text("write")]

    def write_then_read(target: Tensor, update: Tensor) -> Tensor:
        write(target, update)
        return target * update

    compiled = compile_anew(probe, write_then_read)
    layout = Layout(probe.text("view"), [4, 5])
    host, update = probe.host_small(layout.parent_sizes), probe.host_small([4, 5])
    parent = probe.upload(host)
    for call in ("first", "second"):
        with probe.step(f"the {call} call of compiled code that writes to its input"):
            result = compiled(layout.view(parent), probe.upload(update))
        expect_results(probe, result, write_then_read(layout.view(host), update))
        probe.expect_same(parent, host, "the input's parent")


def output_aliases_input(probe: Probe) -> None:
    def view_and_product(values: Tensor) -> tuple[Tensor, Tensor]:
        return values[1:, ::2], values * values

    host, update = probe.host_small([4, 5]), probe.host_values([3, 3])
    values = probe.upload(host)
    with probe.step("calling compiled code that returns a view of its input"):
        view, product = compile_anew(probe, view_and_product)(values)
    expect_results(probe, (view, product), view_and_product(host))
    with probe.step("writing through that view"):
        view.copy_(update)
    host[1:, ::2] = update
    probe.expect_same(values, host, "the input")


def inputs_alias_each_other(probe: Probe) -> None:
    def double_then_read(written: Tensor, read: Tensor) -> Tensor:
        written.mul_(2)
        return read * read

    host = probe.host_small([8])
    parent = probe.upload(host)
    with probe.step("calling compiled code that writes x[:5] and then reads x[3:]"):
        result = compile_anew(probe, double_then_read)(parent[:5], parent[3:])
    expect_results(probe, result, double_then_read(host[:5], host[3:]))
    probe.expect_same(parent, host, "the inputs' parent")
