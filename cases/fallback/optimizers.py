"""torch.optim, which takes the device to have foreach and fused operators."""

from typing import Any

import torch
from openreg_conform.probes import Probe

SETTINGS: dict[str, dict[str, Any]] = {
    "SGD": {"momentum": 0.5, "weight_decay": 0.1},
    "AdamW": {"weight_decay": 0.1, "amsgrad": True},
}
FORMS: dict[str, dict[str, bool]] = {
    "single": {"foreach": False},
    "foreach": {"foreach": True},
    "fused": {"fused": True},
}


# The gradients are given, and far from zero: Adam would magnify the rounding of computed ones.
def steps(probe: Probe) -> None:
    name, form = probe.text("optimizer"), probe.text("form")
    start = [probe.host_normal([3, 4]), probe.host_normal([5])]
    gradients = [[probe.host_small(tensor.shape) - 5.5 for tensor in start] for _ in range(3)]

    def optimize(device: torch.device) -> list[torch.Tensor]:
        def place(tensor: torch.Tensor) -> torch.Tensor:
            moved = tensor.to(device, copy=True)
            # Fused kernels may insist on contiguous tensors.
            return moved if form == "fused" else moved.t()

        parameters = [place(tensor).requires_grad_() for tensor in start]
        optimizer = getattr(torch.optim, name)(parameters, lr=0.1, **SETTINGS[name], **FORMS[form])
        for step in gradients:
            for parameter, gradient in zip(parameters, step, strict=True):
                parameter.grad = place(gradient)
            optimizer.step()
        return [parameter.detach() for parameter in parameters]

    expected = optimize(torch.device("cpu"))
    with probe.step(f"three steps of {name}"):
        found = optimize(probe.device)
    for index, (parameter, wanted) in enumerate(zip(found, expected, strict=True)):
        probe.expect_close(parameter, wanted, f"parameter {index}", accumulated=True)
