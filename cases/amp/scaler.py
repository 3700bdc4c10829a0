"""torch.amp.GradScaler."""

import torch
from openreg_conform.probes import Probe

RATE = 0.5


class Cycle:
    """Parameters of the given dtypes, whose loss is linear, so that every number is exact."""

    def __init__(self, probe: Probe, dtypes: list[torch.dtype]) -> None:
        self.probe = probe
        self.expected = [probe.host_small([6], dtype) for dtype in dtypes]
        self.parameters = [probe.upload(host).requires_grad_() for host in self.expected]
        self.optimizer = torch.optim.SGD(self.parameters, lr=RATE)
        self.scaler = torch.amp.GradScaler(probe.name, init_scale=16.0, growth_interval=2)

    def run(self, scale_after: float, overflow_in: int | None = None) -> None:
        probe = self.probe
        slopes = [probe.host_small([6], host.dtype) for host in self.expected]
        if overflow_in is None:
            self.expected = [host - RATE * slope for host, slope in zip(self.expected, slopes, strict=True)]
        else:
            slopes[overflow_in][3] = torch.inf
        probe.step(
            "a finite step" if overflow_in is None else f"a step where gradient {overflow_in} overflows"
        )
        self.optimizer.zero_grad()
        for parameter, slope in zip(self.parameters, slopes, strict=True):
            torch.autograd.backward(self.scaler.scale((parameter * probe.upload(slope)).float().sum()))
        self.scaler.step(self.optimizer)
        self.scaler.update()
        for index, (parameter, host) in enumerate(zip(self.parameters, self.expected, strict=True)):
            probe.expect_close(parameter.detach(), host, f"parameter {index}")
        probe.expect_equal(self.scaler.get_scale(), scale_after, "the scale")


def cycles(probe: Probe) -> None:
    cycle = Cycle(probe, [torch.float32])
    cycle.run(scale_after=16.0)
    cycle.run(scale_after=32.0)
    cycle.run(scale_after=16.0, overflow_in=0)
    cycle.run(scale_after=16.0)


def dtype_groups(probe: Probe) -> None:
    cycle = Cycle(probe, [probe.dtype(), torch.float32])
    cycle.run(scale_after=8.0, overflow_in=0)
    cycle.run(scale_after=4.0, overflow_in=1)
    cycle.run(scale_after=4.0)
