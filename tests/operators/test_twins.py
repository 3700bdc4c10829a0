"""The formulas that stand in for missing CPU kernels, against what PyTorch computes in other ways."""

import runpy
import types

# Autograd counts the devices at its first use, and other tests of this process need this one.
import openreg_reference  # noqa: F401
import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

from tests.support.paths import ROOT

norms, products = (
    types.SimpleNamespace(**runpy.run_path(str(ROOT / f"cases/ops/{name}.py")))
    for name in ("norms", "products")
)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_the_steps_of_sync_batch_norm_make_batch_norm():
    batch, upstream = torch.randn(2, 7, 3, 5, dtype=torch.float64)
    weight, bias, running_mean, running_var = torch.rand(4, 3, dtype=torch.float64)
    running = [running_mean.clone(), running_var.clone()]
    leaves = [each.clone().requires_grad_() for each in (batch, weight, bias)]
    expected = functional.batch_norm(leaves[0], *running, leaves[1], leaves[2], True, 0.1, 1e-3)
    gradients = torch.autograd.grad(expected, leaves, upstream)

    counts = torch.tensor([10.0, 25.0], dtype=torch.float64)
    parts = [norms.stats(part, 1e-3) for part in batch.split([2, 5])]
    means, invstds = map(torch.stack, zip(*parts, strict=True))
    mean, invstd = norms.gather_with_counts(
        batch, means, invstds, running_mean, running_var, 0.1, 1e-3, counts
    )
    assert_close([running_mean, running_var], running)
    assert_close(norms.elemt(batch, weight, bias, mean, invstd, 1e-3), expected)
    plain, centered, *of_parameters = norms.backward_reduce(
        upstream, batch, mean, invstd, weight, True, True, True
    )
    of_batch = norms.backward_elemt(upstream, batch, mean, invstd, weight, plain, centered, counts)
    assert_close([of_batch, *of_parameters], list(gradients))


def test_the_gradient_of_rms_norm_is_autograds():
    rows, upstream = torch.randn(2, 4, 3, 5, dtype=torch.float64)
    leaves = [rows.requires_grad_(), torch.randn(3, 5, dtype=torch.float64, requires_grad=True)]
    result, rstd = torch._fused_rms_norm(leaves[0], [3, 5], leaves[1], 0.1)
    found = norms.rms_backward(upstream, rows, [3, 5], rstd, leaves[1], [True, True])
    assert_close(found, torch.autograd.grad(result, leaves, upstream))


def test_a_widening_product_does_not_round_to_its_operands():
    added, left, right = torch.randn(3, 2, 9, 9).bfloat16()
    exact = torch.baddbmm(added.double(), left.double(), right.double(), beta=0.5, alpha=2)
    assert_close(products.addmm(added, left, right, torch.float32, beta=0.5, alpha=2), exact.float())


def test_scaled_products_are_the_cpus_where_it_has_them():
    left, right = (
        torch.randn(32, 16).to(torch.float8_e4m3fn),
        torch.randn(2, 48, 16).to(torch.float8_e4m3fn).mT,
    )
    first, second = torch.tensor(0.3), torch.tensor(1.7)
    expected = [
        torch._scaled_mm(rows, matrix, first, second, out_dtype=torch.float32)
        for rows, matrix in zip(left.split(16), right, strict=True)
    ]
    rest = None, None, torch.float32, False
    assert_close(products.scaled_mm(left[:16], right[0], first, second, *rest), expected[0])
    by_row, by_column = torch.rand(32), torch.rand(2, 48)
    found = products.scaled_grouped_mm(
        left, right, first * by_row, second * by_column, torch.tensor([16, 32]), *rest
    )
    assert_close(found, torch.cat(expected) * by_row[:, None] * by_column.repeat_interleave(16, 0))
