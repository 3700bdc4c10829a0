"""Seeding, saving and restoring random state from Python."""

import copy
import importlib
import pickle

import torch
from openreg_conform.probes import Probe
from torch.utils.checkpoint import checkpoint


def draw(probe: Probe, generator: torch.Generator | None = None) -> torch.Tensor:
    return torch.rand(257, device=probe.device, generator=generator)


def manual_seed_replays(probe: Probe) -> None:
    draws = []
    for seed in (7, 7, 8):
        with probe.step(f"drawing after torch.manual_seed({seed})"):
            torch.manual_seed(seed)
            draws.append(probe.read_back(draw(probe)))
    probe.expect_same(draws[1], draws[0], "the second draw with the same seed")
    probe.expect(not draws[2].equal(draws[0]), "draws with different seeds differ")


def has_module_rng_state(probe: Probe) -> None:
    if not all(hasattr(probe.module, name) for name in ("get_rng_state", "set_rng_state")):
        probe.absent(f"torch.{probe.name} lacks get_rng_state or set_rng_state")
    with probe.step("get_rng_state"):
        probe.expect(isinstance(probe.module.get_rng_state(), torch.Tensor), "the state is a tensor")


def module_state_replays(probe: Probe) -> None:
    draw(probe)
    for device in (probe.device.index, probe.device):
        with probe.step(f"get_rng_state({device!r}), a draw, and set_rng_state"):
            state = probe.module.get_rng_state(device)
            first = draw(probe)
            probe.module.set_rng_state(state, device)
        probe.expect_same(draw(probe), first, "the draw after restoring")


def fork_rng_restores(probe: Probe) -> None:
    torch.manual_seed(7)
    draw(probe)
    undisturbed = draw(probe)
    torch.manual_seed(7)
    draw(probe)
    with probe.step("fork_rng"), torch.random.fork_rng(devices=[probe.device.index], device_type=probe.name):
        draw(probe)
        torch.manual_seed(8)
        draw(probe)
    probe.expect_same(draw(probe), undisturbed, "the draw after the block")


def checkpoint_redraws_the_mask(probe: Probe) -> None:
    """With inputs of 1, the output is the scaled mask, and so is the gradient if the same mask is redrawn."""
    if not hasattr(probe.module, "get_amp_supported_dtype"):
        probe.skip("not_applicable", "checkpointing enters autocast, which needs get_amp_supported_dtype")
    ones = torch.ones(257)
    leaf = probe.upload(ones).requires_grad_()
    with probe.step("dropout alone"):
        torch.nn.functional.dropout(leaf)
    with probe.step("dropout under activation checkpointing"):
        output = checkpoint(torch.nn.functional.dropout, leaf, use_reentrant=probe.flag("reentrant"))
        draw(probe)
        output.backward(probe.upload(ones))
    assert leaf.grad is not None
    probe.expect_same(leaf.grad, output.detach(), "the gradient, against the forward pass's mask")


def generator_survives_copying(probe: Probe) -> None:
    generator = torch.Generator(probe.device).manual_seed(7)
    probe.expect_equal(generator.device, probe.device, "the generator's device")
    draw(probe, generator)
    with probe.step(probe.text("by")):
        twin = (
            pickle.loads(pickle.dumps(generator))
            if probe.text("by") == "pickle"
            else copy.deepcopy(generator)
        )
    probe.expect_equal(twin.device, probe.device, "the copy's device")
    probe.expect_same(draw(probe, twin), draw(probe, generator), "the copy's next draw")


def accelerator_sees_the_seed(probe: Probe) -> None:
    generic = importlib.import_module("torch.accelerator.random")
    with probe.step("torch.manual_seed, then torch.accelerator.random"):
        torch.manual_seed(probe.seed % 1000)
        probe.expect_equal(generic.initial_seed(probe.device.index), probe.seed % 1000, "initial_seed()")
        seeded = generic.get_rng_state(probe.device.index)
    draw(probe)
    probe.expect(not generic.get_rng_state(probe.device.index).equal(seeded), "a draw changes the state")
