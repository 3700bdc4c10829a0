"""Modules and optimizers in checkpoints."""

import copy

import torch
from openreg_conform.probes import Probe
from torch import nn

from .checkpoints import save_and_load


def tied_model(probe: Probe) -> nn.Module:
    """On the host, with a weight under two names, and buffers."""
    first, last = nn.Linear(4, 4), nn.Linear(4, 4)
    last.weight = first.weight
    model = nn.Sequential(first, nn.BatchNorm1d(4), last)
    for tensor in model.state_dict().values():
        tensor.copy_(probe.host_values(tensor.shape, tensor.dtype))
    return model


def expect_state(probe: Probe, model: nn.Module, expected: nn.Module, whose: str) -> None:
    found = model.state_dict()
    for name, tensor in expected.state_dict().items():
        probe.expect_on(found[name], probe.device, f"{name} of {whose}")
        probe.expect_same(found[name], tensor, f"{name} of {whose}")


def state_dict(probe: Probe) -> None:
    host = tied_model(probe)
    state = save_and_load(probe, copy.deepcopy(host).to(probe.device).state_dict())
    target = tied_model(probe).to(probe.device)
    with probe.step("load_state_dict"):
        target.load_state_dict(state, assign=probe.flag("assign"))
    expect_state(probe, target, host, "the restored model")


def deep_copy(probe: Probe) -> None:
    host = tied_model(probe)
    original = copy.deepcopy(host).to(probe.device)
    with probe.step("copy.deepcopy of a module"):
        copied = copy.deepcopy(original)
    expect_state(probe, copied, host, "the copy")
    probe.expect(copied.get_parameter("0.weight") is copied.get_parameter("2.weight"), "its weights are tied")
    with probe.step("loading other values into the copy"):
        copied.load_state_dict(tied_model(probe).state_dict())
    expect_state(probe, original, host, "the original")


def resume(probe: Probe) -> None:
    gradients = probe.host_small([4, 3, 5]) - 5.5

    def train(parameter: torch.Tensor, optimizer: torch.optim.Optimizer, steps: torch.Tensor) -> None:
        for gradient in steps:
            parameter.grad = probe.upload(gradient)
            optimizer.step()

    weight = nn.Parameter(probe.upload(probe.host_normal([3, 5])))
    optimizer = torch.optim.Adam([weight], lr=0.1)
    with probe.step("two steps of Adam"):
        train(weight, optimizer, gradients[:2])
    restored, state = save_and_load(probe, (weight, optimizer.state_dict()))
    with probe.step("two more steps, in the original and in a restored optimizer"):
        resumed = torch.optim.Adam([restored], lr=0.1)
        resumed.load_state_dict(state)
        train(weight, optimizer, gradients[2:])
        train(restored, resumed, gradients[2:])
    probe.expect_close(restored.detach(), weight.detach(), "the resumed run's weight")
