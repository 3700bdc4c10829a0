"""Fake tensors, which have a device and a layout but no data."""

from collections.abc import Callable

import torch
from openreg_conform.compiling import forget_fake_results
from openreg_conform.probes import Layout, Probe
from torch import Tensor
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv

OPERATORS: dict[str, Callable[[Tensor], Tensor]] = {
    "add": lambda matrix: matrix + matrix,
    "clone": lambda matrix: matrix.clone(),
    "empty_like": torch.empty_like,
    "cast": lambda matrix: matrix.to(torch.int64),
    "mm": lambda matrix: matrix @ matrix.T,
    "sum": lambda matrix: matrix.sum(0),
    "cat": lambda matrix: torch.cat([matrix, matrix]),
    "tanh": torch.tanh,
    "softmax": lambda matrix: matrix.softmax(1),
}


def add_on_current_device(probe: Probe) -> None:
    forget_fake_results()
    with FakeTensorMode():
        with probe.step(f"making fake tensors on '{probe.name}' and '{probe.device}'"):
            bare, indexed = torch.empty(4, 4, device=probe.name), torch.empty(4, 4, device=probe.device)
        probe.expect_on(bare, probe.device, "the fake tensor made with no index")
        with probe.step("adding them"):
            total = bare + indexed
    probe.expect(isinstance(total, FakeTensor), "the sum is fake", type(total).__name__)
    probe.expect_on(total, probe.device, "the sum")


def hold_no_data(probe: Probe) -> None:
    # Four petabytes, so that anything which reaches the allocator or a kernel fails.
    sizes = (2**25, 2**25)
    with FakeTensorMode(), probe.step(f"computing with fake tensors of sizes {sizes}"):
        ones = torch.ones(sizes, device=probe.device)
        result = (ones * ones).T[1:].clone().cpu().to(probe.device)
    probe.expect_equal(tuple(result.shape), (sizes[0] - 1, sizes[1]), "the result's shape")
    probe.expect_on(result, probe.device, "the result")


def mirror_real_tensor(probe: Probe) -> None:
    layout = Layout(probe.text("view"), [3, 5])
    real = layout.view(probe.upload(probe.host_values(layout.parent_sizes)))
    with probe.step("FakeTensorMode.from_tensor"):
        fake = FakeTensorMode().from_tensor(real)
    probe.expect_on(fake, probe.device, "the fake tensor")
    probe.expect_equal(
        (fake.shape, fake.stride(), fake.storage_offset()),
        (real.shape, real.stride(), real.storage_offset()),
        "its shape, strides and offset",
    )


def predict_strides(probe: Probe) -> None:
    name = probe.text("operator")
    matrix = probe.upload(probe.host_small([5, 3])).T
    with probe.step(f"{name} of a transposed matrix"):
        real = OPERATORS[name](matrix)
    with FakeTensorMode() as mode, probe.step(f"{name} of its fake"):
        fake = OPERATORS[name](mode.from_tensor(matrix))
    probe.expect_equal(
        (real.dtype, real.shape, real.stride()),
        (fake.dtype, fake.shape, fake.stride()),
        "the real result's dtype, shape and strides",
    )


def predict_nonzero_strides(probe: Probe) -> None:
    mask = probe.upload(torch.ones(3, 4).triu())
    with probe.step("nonzero of a matrix"):
        real = mask.nonzero()
    with FakeTensorMode(shape_env=ShapeEnv()) as mode, probe.step("nonzero of its fake"):
        fake = mode.from_tensor(mask, static_shapes=True).nonzero()
    # The number of rows is a symbol in the fake, and so may be the other stride.
    probe.expect_equal(real.stride(0), int(fake.stride(0)), "the real result's stride from row to row")
