"""A queue of device tensors, eagerly and under make_fx."""

import torch
from openreg_conform.compiling import forget_fake_results
from openreg_conform.probes import Probe
from torch.fx.experimental.proxy_tensor import make_fx

from .objects import ITEM_LENGTH, Queue, ops
from .sharing import expect_shared

PROGRAM = ["push", "push", "push", "pop", "size", "pop", "size"]


def program(queue: Queue, values: torch.Tensor) -> torch.Tensor:
    ops.push(queue, values + 1)
    ops.push(queue, values * 3)
    ops.push(queue, values + 5)
    first = ops.pop(queue, values.device)
    first_size = ops.size(queue)
    # With no index, the fake kernel has to ask the device module which device is current.
    second = ops.pop(queue, torch.device(values.device.type))
    second_size = ops.size(queue)
    result: torch.Tensor = first * first_size + second + second_size
    return result


def trace(probe: Probe, values: torch.Tensor) -> torch.fx.GraphModule:
    queue = Queue(values)
    forget_fake_results()
    with probe.step(f"make_fx in {probe.text('mode')} mode"):
        graph: torch.fx.GraphModule = make_fx(program, tracing_mode=probe.parameters["mode"])(queue, values)
    probe.expect_equal(queue.calls, [], "the list of real calls made while tracing")
    return graph


def eager(probe: Probe) -> None:
    default, item = probe.host_values([ITEM_LENGTH]), probe.host_values([ITEM_LENGTH])
    queue = Queue(probe.upload(default))
    pushed = probe.upload(item)
    with probe.step("pushing a device tensor"):
        ops.push(queue, pushed)
    probe.expect_equal(ops.size(queue), 1, "the size after a push")
    with probe.step("popping it"):
        popped = ops.pop(queue, probe.device)
    probe.expect_on(popped, probe.device, "the popped tensor")
    probe.expect_same(popped, item, "the popped tensor")
    expect_shared(probe, popped, pushed, "the popped tensor")
    probe.expect_equal(ops.size(queue), 0, "the size after the pop")
    probe.expect_same(ops.pop(queue, probe.device), default, "what an empty queue gives")


def traced(probe: Probe) -> None:
    graph = trace(probe, probe.upload(probe.host_small([ITEM_LENGTH])))
    host = probe.host_small([ITEM_LENGTH])
    queue = Queue(probe.upload(host))
    with probe.step("running the graph on another queue"):
        result = graph(queue, probe.upload(host))
    probe.expect_on(result, probe.device, "the result")
    probe.expect_same(result, program(Queue(host), host), "the result")
    probe.expect_equal(queue.calls, PROGRAM, "the list of calls that the graph made")
    probe.expect_equal(len(queue.items), 1, "the number of items left")


def traced_order(probe: Probe) -> None:
    graph = trace(probe, probe.upload(probe.host_small([ITEM_LENGTH]))).graph
    queue = next(iter(graph.find_nodes(op="placeholder")))
    calls = [node for node in graph.nodes if getattr(node.target, "namespace", "") == "conform_opaque"]
    probe.expect_equal([node.target._opname for node in calls], PROGRAM, "the order of the calls")
    probe.expect(all(node.args[0] is queue for node in calls), "each call takes the queue from the inputs")
    probe.expect(all(node.users for node in calls[3:]), "the sizes and popped tensors stay graph values")
    probe.expect_on(calls[3].meta["val"], probe.device, "the fake popped tensor")
