"""What a backend must leave working: the CPU, DataLoader's workers, and the interpreter's exit."""

import copy
import io
import pickle
from collections.abc import Callable

import torch
import torch.multiprocessing
from openreg_conform.probes import Probe
from torch.utils.data import DataLoader, TensorDataset

_kept_until_exit: list[object] = []


def saved_and_loaded(tensor: torch.Tensor) -> object:
    file = io.BytesIO()
    torch.save(tensor, file)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=True)


CPU_BEHAVIOURS: dict[str, Callable[[torch.Tensor], object]] = {
    "the defaults": lambda _: (torch.get_default_dtype(), torch.empty(1).device, torch.is_grad_enabled()),
    "determinism": lambda _: torch.are_deterministic_algorithms_enabled(),
    "matmul precision": lambda _: torch.get_float32_matmul_precision(),
    "deepcopy": lambda tensor: copy.deepcopy([tensor, tensor[1]]),
    "pickle": lambda tensor: pickle.loads(pickle.dumps(tensor)),
    "save and load": saved_and_loaded,
    "casts": lambda tensor: (tensor.double(), tensor.to(torch.int64), tensor.type(), tensor.to("cpu")),
    "views": lambda tensor: (tensor.T.contiguous(), tensor.T.stride(), tensor.reshape(-1)),
    "arithmetic": lambda tensor: (
        tensor + 1,
        tensor * tensor,
        tensor @ tensor.T,
        tensor.sum(),
        tensor.equal(-tensor),
    ),
    "functions": lambda tensor: (
        torch.sin(tensor),
        torch.nn.functional.gelu(tensor),
        torch.nn.LayerNorm(4)(tensor),
    ),
    "is_pinned": lambda tensor: tensor.is_pinned(),
    "a seeded draw": lambda _: torch.rand(3, generator=torch.Generator().manual_seed(1)),
    "Module.to": lambda _: torch.nn.Linear(2, 2).to(torch.float64).weight.dtype,
}


def cpu_is_unchanged(probe: Probe) -> None:
    tensor = probe.host_normal([3, 4])
    before = {name: repr(observe(tensor)) for name, observe in CPU_BEHAVIOURS.items()}
    with probe.step("loading the backend"):
        probe.load_backend()
        probe.initialize_backend()
    for name, expected in before.items():
        with probe.step(f"{name}, on the CPU"):
            probe.expect_equal(repr(CPU_BEHAVIOURS[name](tensor)), expected, f"the result of {name}")


def data_loader(probe: Probe) -> None:
    rows = probe.host_values([6, 5])
    probe.upload(rows)
    workers, pin = probe.integer("workers"), probe.flag("pinned")
    context = torch.multiprocessing.get_context("fork") if workers else None
    loader = DataLoader(
        TensorDataset(rows),
        batch_size=3,
        num_workers=workers,
        pin_memory=pin,
        multiprocessing_context=context,
    )
    with probe.step(f"loading two batches with {workers} workers, after using the device"):
        batches = [batch for (batch,) in loader]
    for batch, expected in zip(batches, rows.split(3), strict=True):
        probe.expect(batch.is_pinned() == pin, f"is_pinned() of a batch is {pin}")
        probe.expect_same(batch.to(probe.device, non_blocking=True), expected, "a batch on the device")


def exit_with_globals(probe: Probe) -> None:
    host = probe.host_values([4, 64])
    tensor = probe.upload(host)
    probe.expect_same(tensor.unbind()[1], host[1], "a row of the tensor")
    cycle: list[object] = [tensor.clone()]
    cycle.append(cycle)
    _kept_until_exit.extend([tensor, cycle])
