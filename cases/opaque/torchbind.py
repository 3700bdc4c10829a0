"""C++ classes that hold or compute with device tensors: eagerly, traced and compiled."""

from typing import Any

import torch
from openreg_conform import _native
from openreg_conform.compiling import Function, called_names, calls_of, compile_anew, expect_results
from openreg_conform.extension import classes, ops
from openreg_conform.probes import Probe
from torch import Tensor
from torch._dispatch.python import enable_python_dispatcher
from torch.fx.experimental.proxy_tensor import make_fx

from . import torchbind_fakes  # noqa: F401
from .sharing import expect_shared


def scaling(route: str) -> Function:
    """Calls the scaler's method, or the operator of that name."""
    if route == "method":
        return lambda scaler, values: scaler.scale(values * values)
    operator = getattr(ops, route)
    return lambda scaler, values: operator(scaler, values * values)


def expect_scales(probe: Probe, function: Function, scaler: Any, factor: int) -> None:
    host = probe.host_small([6])
    once, twice, thrice = (host * host * factor**power for power in (1, 2, 3))
    expected = {"scale_twice": (once, twice), "scale_thrice": [once, twice, thrice]}.get(
        probe.text("route"), once
    )
    with probe.step(f"scaling by {factor}"):
        expect_results(probe, function(scaler, probe.upload(host)), expected)


def trace(probe: Probe, function: Function, *arguments: object) -> torch.fx.GraphModule:
    with probe.step("make_fx"):
        graph: torch.fx.GraphModule = make_fx(function, tracing_mode="symbolic")(*arguments)
    return graph


def scaler_eager(probe: Probe) -> None:
    expect_scales(probe, scaling(probe.text("route")), classes.Scaler(2, 3), 5)


def scaler_traced(probe: Probe) -> None:
    route = probe.text("route")
    graph = trace(probe, scaling(route), classes.Scaler(2, 3), probe.upload(probe.host_small([6])))
    expect_scales(probe, graph, classes.Scaler(3, 4), 7)
    probe.expect_equal(
        called_names(graph), ["mul", "call_torchbind" if route == "method" else route], "the list of calls"
    )


def scaler_compiled(probe: Probe) -> None:
    compiled = compile_anew(probe, scaling(probe.text("route")))
    expect_scales(probe, compiled, classes.Scaler(2, 3), 5)
    expect_scales(probe, compiled, classes.Scaler(3, 4), 7)


def holder_eager(probe: Probe) -> None:
    host = probe.host_values([6])
    held = probe.upload(host)
    with probe.step("putting a device tensor into an object, and asking for it"):
        returned = classes.Holder(held).get()
    expect_results(probe, returned, host, "the held tensor")
    expect_shared(probe, returned, held, "the held tensor")


def holder_traced(probe: Probe) -> None:
    example = probe.upload(probe.host_small([6]))
    graph = trace(
        probe, lambda holder, values: holder.get() * values, classes.Holder(example.clone()), example
    )
    held, host = probe.host_small([6]), probe.host_small([6])
    with probe.step("running the graph on another object"):
        expect_results(probe, graph(classes.Holder(probe.upload(held)), probe.upload(host)), held * host)
    probe.expect_equal(called_names(graph), ["call_torchbind", "mul"], "the list of calls")
    probe.expect_on(calls_of(graph)[0].meta["val"], probe.device, "the fake of the held tensor")


def fifo_eager(probe: Probe) -> None:
    spare, *hosts = (probe.host_values([6]) for _ in range(3))
    fifo, items = classes.Fifo(probe.upload(spare)), [probe.upload(host) for host in hosts]
    with probe.step("pushing two device tensors"):
        for item in items:
            ops.push(fifo, item)
    probe.expect_equal(ops.size(fifo), 2, "the size")
    with probe.step("popping three times"):
        popped = [ops.pop(fifo) for _ in range(3)]
    expect_results(probe, popped, [*hosts, spare], "the popped tensors")
    expect_shared(probe, popped[0], items[0], "the first popped tensor")
    probe.expect_equal(ops.size(fifo), 0, "the size afterwards")


def through_operators(fifo: Any, values: Tensor) -> Any:
    ops.push(fifo, values * values)
    ops.push(fifo, values + 1)
    return ops.pop(fifo) + ops.size(fifo)


def through_methods(fifo: Any, values: Tensor) -> Any:
    fifo.push(values * values)
    fifo.push(values + 1)
    return fifo.pop() + fifo.size()


def expect_queues(probe: Probe, function: Function) -> None:
    host = probe.host_small([6])
    fifo = classes.Fifo(probe.upload(probe.host_small([6])))
    with probe.step("two pushes and a pop, on a new queue"):
        expect_results(probe, function(fifo, probe.upload(host)), host * host + 1)
    probe.expect_equal(fifo.size(), 1, "the number of items left")
    expect_results(probe, fifo.pop(), host + 1, "the item left")


def fifo_traced(probe: Probe) -> None:
    example = probe.upload(probe.host_small([6]))
    fifo = classes.Fifo(example.clone())
    graph = trace(probe, through_operators, fifo, example)
    probe.expect_equal(fifo.size(), 0, "the size of the real queue after tracing")
    expect_queues(probe, graph)


def fifo_compiled(probe: Probe) -> None:
    # Dynamo refuses an operator that returns a plain int, but not such a method.
    expect_queues(probe, compile_anew(probe, through_methods))


def temporary_kernel(probe: Probe) -> None:
    operator, key = ops.scale_once.default, getattr(torch._C.DispatchKey, _native.dispatch_key())
    host = probe.host_small([6])
    scaler, values = classes.Scaler(2, 3), probe.upload(host)
    operator.py_impl(key)(lambda scaler, values: values + 1)
    try:
        with enable_python_dispatcher(), probe.step("calling with a Python kernel for the device's key"):
            overridden = operator(scaler, values)
    finally:
        del operator.py_kernels[key]
        operator._dispatch_cache.clear()
    with enable_python_dispatcher(), probe.step("calling once that kernel is removed"):
        restored = operator(scaler, values)
    expect_results(probe, overridden, host + 1, "the Python kernel's result")
    expect_results(probe, restored, host * 5, "the original kernel's result")
