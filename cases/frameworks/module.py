"""Devices, dtypes and random state, as frameworks ask the device module about them."""

import importlib

import torch
from openreg_conform.probes import Probe

from .calls import wanted


def draws(probe: Probe) -> torch.Tensor:
    return torch.stack([probe.read_back(torch.rand(33, device=device)) for device in probe.devices])


def says_whether_bfloat16_works(probe: Probe) -> None:
    (is_supported,) = wanted(probe, "is_bf16_supported")
    with probe.step(f"torch.{probe.name}.is_bf16_supported()"):
        answer = is_supported()
    probe.expect(isinstance(answer, bool), "the answer is a bool", f"it is {answer!r}")
    # A device may hold bfloat16 and still advise against it.
    probe.expect(
        probe.has("bfloat16") or not answer, "it says no, since the device does not support bfloat16"
    )


def manual_seed_seeds_the_current_device(probe: Probe) -> None:
    manual_seed, initial_seed = wanted(probe, "manual_seed", "initial_seed")
    drawn = []
    for seed in (7, 7, 8):
        with probe.step(f"torch.{probe.name}.manual_seed({seed})"):
            manual_seed(seed)
        probe.expect_equal(initial_seed(), seed, "initial_seed()")
        drawn.append(probe.read_back(torch.rand(33, device=probe.device)))
    probe.expect_same(drawn[1], drawn[0], "the second draw with the same seed")
    probe.expect(not drawn[2].equal(drawn[0]), "draws with different seeds differ")


def all_states_are_restored(probe: Probe) -> None:
    get_all, set_all = wanted(probe, "get_rng_state_all", "set_rng_state_all")
    # So that no two devices are in the same state.
    torch.rand(5, device=probe.device)
    with probe.step("get_rng_state_all, a draw on each device, and set_rng_state_all"):
        states = get_all()
        first = draws(probe)
        set_all(states)
    probe.expect_same(draws(probe), first, "the draws after restoring")


def generic_state_is_accepted(probe: Probe) -> None:
    generic = importlib.import_module("torch.accelerator.random")
    torch.rand(5, device=probe.device)
    with probe.step("torch.accelerator.random.get_rng_state, a draw, and the module's set_rng_state"):
        state = generic.get_rng_state()
        first = torch.rand(33, device=probe.device)
        probe.module.set_rng_state(state)
    probe.expect_same(torch.rand(33, device=probe.device), first, "the draw after restoring")


def default_generators_are_used(probe: Probe) -> None:
    torch.rand(1, device=probe.device)
    (generators,) = wanted(probe, "default_generators")
    drawn = []
    for _ in range(2):
        with probe.step("seeding each of default_generators"):
            for device in probe.devices:
                generators[device.index].manual_seed(7 + device.index)
        drawn.append(draws(probe))
    probe.expect_same(drawn[1], drawn[0], "the second draws with the same seeds")


def lazy_call_runs(probe: Probe) -> None:
    (lazy_call,) = wanted(probe, "_lazy_call")
    calls: list[None] = []
    probe.upload(torch.ones(1))
    with probe.step(f"torch.{probe.name}._lazy_call, once the device is in use"):
        lazy_call(lambda: calls.append(None))
    probe.expect_equal(len(calls), 1, "the number of calls")
