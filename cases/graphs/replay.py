"""What is captured, and what a replay does."""

import torch
from openreg_conform.probes import Probe
from torch import Tensor

from .capturing import Captured, new_graph

SIZES = [8, 8]


def reads_new_inputs(probe: Probe) -> None:
    source, target = (probe.upload(probe.host_values(SIZES)) for _ in range(2))
    form = probe.text("instantiated")
    graph = new_graph(keep_graph=form != "at_the_end")
    captured = Captured(probe, lambda: target.copy_(source), graph=graph, may_refuse=False)
    if form == "by_a_call":
        with probe.step("instantiate"):
            graph.instantiate()
    for round_ in range(3):
        host = probe.host_values(SIZES)
        source.copy_(host)
        captured.replay()
        probe.expect_same(target, host, f"the output of replay {round_}")


def runs_only_when_replayed(probe: Probe) -> None:
    host, step = probe.host_small(SIZES), probe.host_small(SIZES)
    total, addend = probe.upload(host), probe.upload(step)
    # In this order and once each, or the result differs.
    captured = Captured(probe, lambda: total.mul_(2).add_(addend))
    for replays in range(4):
        host = host * 2 + step
        torch.accelerator.synchronize()
        probe.expect_same(total, host, f"the total after the warm-up, the capture and {replays} replays")
        captured.replay()


def works_as_a_context(probe: Probe) -> None:
    host = probe.host_values(SIZES)
    source, target = probe.upload(host), probe.upload(-host)
    graph = new_graph()
    with probe.step("with stream, graph"), torch.Stream(probe.device), graph:
        target.copy_(source)
    with probe.step("replay"):
        graph.replay()
        torch.accelerator.synchronize()
    probe.expect_same(target, host, "the output")


def is_in_stream_order(probe: Probe) -> None:
    source, target, staged, seen = (probe.upload(probe.host_values(SIZES)) for _ in range(4))
    captured = Captured(probe, lambda: target.copy_(source), may_refuse=False)
    ballast = torch.empty(2, 1 << 22, device=probe.device)
    for stream in (torch.accelerator.current_stream(), torch.Stream(probe.device)):
        host = probe.host_values(SIZES)
        staged.copy_(host)
        torch.accelerator.synchronize()
        with probe.step("a replay between two copies on another stream than the capture's"), stream:
            ballast[0].copy_(ballast[1])
            source.copy_(staged)
            captured.graph.replay()
            probe.expect_same(seen.copy_(target), host, "what the second copy read")


def is_captured_again_after_reset(probe: Probe) -> None:
    hosts = [probe.host_values(SIZES) for _ in range(3)]
    source, first, second = map(probe.upload, hosts)
    old = Captured(probe, lambda: first.copy_(source), may_refuse=False)
    old.replay()
    with probe.step("reset"):
        old.graph.reset()
    new = Captured(probe, lambda: second.copy_(source), graph=old.graph, may_refuse=False)
    first.copy_(hosts[1])
    second.copy_(hosts[2])
    new.replay()
    probe.expect_same(second, hosts[0], "the output of the new capture")
    probe.expect_same(first, hosts[1], "the output of the old capture, which nothing writes now")


def stream_says_so(probe: Probe) -> None:
    source, target = (probe.upload(probe.host_values(SIZES)) for _ in range(2))
    bystander = torch.accelerator.current_stream()

    def are_capturing() -> list[bool]:
        return [
            vars(torch.Stream)["is_capturing"](each)
            for each in (torch.accelerator.current_stream(), bystander)
        ]

    captured = Captured(probe, lambda: (target.copy_(source), are_capturing())[1], may_refuse=False)
    probe.expect_equal(
        captured.result, [True, False], "is_capturing() of the capture's stream and of another"
    )
    with captured.stream:
        probe.expect_equal(are_capturing(), [False, False], "is_capturing() of both, after the capture")


def follows_a_forked_stream(probe: Probe) -> None:
    source, middle, target = (probe.upload(probe.host_values(SIZES)) for _ in range(3))
    side = torch.Stream(probe.device)

    def work() -> None:
        origin = torch.accelerator.current_stream()
        side.wait_stream(origin)
        with side:
            middle.copy_(source)
        origin.wait_stream(side)
        target.copy_(middle)

    captured = Captured(probe, work)
    for host in (probe.host_values(SIZES) for _ in range(2)):
        source.copy_(host)
        captured.replay()
        probe.expect_same(target, host, "what passed through the side stream")


def draws_new_numbers(probe: Probe) -> None:
    def draw() -> Tensor:
        return torch.empty(257, device=probe.device).uniform_()

    captured = Captured(probe, lambda: [draw(), draw()])

    def draws_after(seed: int) -> Tensor:
        torch.manual_seed(seed)
        draws = []
        for _ in range(2):
            captured.replay()
            draws += [probe.read_back(each) for each in (*captured.result, draw())]
        return torch.stack(draws)

    draws = draws_after(7)
    distinct = len(draws.unique(dim=0))
    probe.expect_equal(distinct, len(draws), "the number of different draws, in and between two replays")
    probe.expect_same(draws_after(7), draws, "the draws after the same seed")


def trains(probe: Probe) -> None:
    hosts = [(probe.host_small(sizes) - 6) / 16 for sizes in ([6, 4], [4, 3])]
    batches = [[(probe.host_small(sizes) - 6) / 4 for sizes in ([5, 6], [5, 3])] for _ in range(4)]

    def train(weights: list[Tensor], rows: Tensor, targets: Tensor) -> None:
        optimizer = torch.optim.SGD(weights, lr=1 / 64, foreach=False)
        optimizer.zero_grad()
        hidden = rows @ weights[0]
        output = (hidden * hidden) @ weights[1]
        output.backward(output.detach() - targets)
        optimizer.step()

    weights = [probe.upload(host).requires_grad_() for host in hosts]
    inputs = [probe.upload(host) for host in batches[0]]
    captured = Captured(probe, lambda: train(weights, *inputs))
    expected = [host.clone().requires_grad_() for host in hosts]
    train(expected, *batches[0])
    for batch in batches[1:]:
        for static, host in zip(inputs, batch, strict=True):
            static.copy_(host)
        captured.replay()
        train(expected, *batch)
    for found, wanted in zip(weights, expected, strict=True):
        probe.expect_close(found.detach(), wanted.detach(), "a weight after three replays", accumulated=True)
