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


# Options that take each optimizer through all of its state.
FULL_SETTINGS: dict[str, dict[str, Any]] = SETTINGS | {
    "Adadelta": {"weight_decay": 0.1},
    "Adafactor": {"weight_decay": 0.1},
    "Adagrad": {"weight_decay": 0.1, "lr_decay": 0.1},
    "Adam": {"weight_decay": 0.1, "maximize": True},
    "Adamax": {"weight_decay": 0.1},
    "ASGD": {"weight_decay": 0.1, "t0": 1},
    "NAdam": {"weight_decay": 0.1},
    "RAdam": {"weight_decay": 0.1, "betas": (0.9, 0.99)},
    "RMSprop": {"momentum": 0.5, "centered": True},
    "Rprop": {},
}
# RAdam changes its formula at the sixth.
STEPS = 7
OVERFLOWING_STEP = 2


def awkward_parameters(flat: torch.Tensor, is_dense: bool) -> list[torch.Tensor]:
    """Parts of one buffer, as sharding makes them: at odd offsets, of no element, one, and over a chunk."""
    _, scalar, empty, matrix, image, long, gapped = flat.split([1, 1, 0, 35, 120, 70_001, 18])
    dense = [scalar.view(()), matrix.view(5, 7).t(), image.view(2, 4, 5, 3).permute(0, 3, 1, 2), long]
    return [*dense, empty] if is_dense else [*dense, gapped[::2]]


def awkward_steps(probe: Probe) -> None:
    name, form = probe.text("optimizer"), probe.text("form")
    is_fused, is_scaled = "fused" in form, "scaled" in form
    start = probe.host_normal([70_176])
    gradients = [probe.host_small(start.shape) - 5.5 for _ in range(STEPS)]

    def optimize(device: torch.device, options: dict[str, bool], is_tested: bool) -> torch.Tensor:
        flat = start.to(device, copy=True)
        parameters = [part.detach().requires_grad_() for part in awkward_parameters(flat, is_fused)]
        unused = start[:3].to(device, copy=True).requires_grad_()
        optimizer = getattr(torch.optim, name)(
            [unused, *parameters], lr=0.1, **FULL_SETTINGS[name], **options
        )
        scaler = torch.amp.GradScaler(device.type, init_scale=256, enabled=is_scaled and is_tested)
        for step, gradient in enumerate(gradients):
            overflows = is_scaled and step == OVERFLOWING_STEP
            if overflows and not is_tested:
                continue
            scale = scaler.scale(torch.ones((), device=device)).item()
            scaled = (gradient * scale).index_fill(
                0, torch.tensor([60_000] if overflows else [], dtype=torch.long), torch.inf
            )
            for parameter, part in zip(
                parameters, awkward_parameters(scaled.to(device), is_fused), strict=True
            ):
                parameter.grad = part
            scaler.step(optimizer)
            scaler.update()
        return flat

    options = {"fused": True} if is_fused else {"foreach": "single" not in form}
    if "capturable" in form:
        if probe.device.type == "cpu":
            probe.skip("not_applicable", "the CPU captures no graphs")
        options["capturable"] = True
    expected = optimize(torch.device("cpu"), {"foreach": False}, is_tested=False)
    with probe.step(f"{STEPS} steps of {name} with {options}"):
        try:
            found = optimize(probe.device, options, is_tested=True)
        except RuntimeError as error:
            # Older versions strike CUDA from their own list for Adagrad.
            if "`fused=True` requires" in str(error) and f"'{probe.name}'" not in str(error):
                probe.skip("not_applicable", f"torch.optim offers this device no fused {name}")
            raise
    probe.expect_close(found, expected, "the buffer of all parameters", accumulated=True)
