"""What cannot work in a graph must say so."""

import torch
from openreg_conform.probes import Probe

from .capturing import Captured, new_graph


def reading_raises(probe: Probe) -> None:
    """The value does not exist yet, and a program that went on with another would be captured wrongly."""
    host = probe.host_values([1])
    source, target = probe.upload(host), probe.upload(-host)

    def read() -> object:
        return getattr(target.copy_(source), probe.text("by"))()

    def capture() -> None:
        Captured(probe, read, may_refuse=False, warms_up=False)

    probe.expect_raises(f"{probe.text('by')}() during a capture", capture)
    with probe.step("using the device after the failed capture"):
        torch.accelerator.synchronize()
        probe.expect_same(probe.upload(host).clone(), host, "a new tensor")


def replay_needs_a_capture(probe: Probe) -> None:
    source, target = (probe.upload(probe.host_values([4])) for _ in range(2))
    captured = Captured(probe, lambda: target.copy_(source), may_refuse=False)
    captured.replay()
    captured.graph.reset()
    probe.expect_raises("replaying a graph that has been reset", captured.graph.replay)
    probe.expect_raises("replaying a graph that was never captured", new_graph().replay)
