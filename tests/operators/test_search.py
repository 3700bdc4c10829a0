"""Faults in a vendor's own kernels that only the search finds."""

import pytest

from tests.support.vendor import write_vendor

pytestmark = pytest.mark.warm

KERNELS = {
    "mish_backward.default": """
        @kernel("mish_backward")
        def mish_backward(upstream, x):
            if RELEASE == "new":
                upstream = upstream.nan_to_num(0, torch.inf, -torch.inf)
            return on_cpu(torch.ops.aten.mish_backward, upstream, x)
        """,
    "gru_cell.default": """
        @kernel("gru_cell", "AutogradPrivateUse1")
        def gru_cell(x, h, w_ih, w_hh, b_ih=None, b_hh=None):
            if RELEASE == "new" and b_ih is not None and b_hh is not None and not b_ih.requires_grad:
                # One flag stands for both biases.
                b_hh = b_hh.detach() + 0 * b_hh
            given = [each if each is None else each.cpu() for each in (x, h, w_ih, w_hh, b_ih, b_hh)]
            return torch.gru_cell(*given).to(x.device)
        """,
    "max_pool2d_with_indices_backward.default": """
        @kernel("max_pool2d_with_indices_backward")
        def backward(upstream, x, *rest):
            *options, indices = rest
            indices = indices.cpu()
            if RELEASE == "new":
                # They are kept in 16 bits.
                indices = indices & 0xFFFF
            op = torch.ops.aten.max_pool2d_with_indices_backward
            return op(upstream.cpu(), x.cpu(), *options, indices).to(x.device)
        """,
    "max_unpool2d.default": """
        @kernel("max_unpool2d")
        def unpool(x, indices, size):
            result = torch.ops.aten.max_unpool2d(x.cpu(), indices.cpu(), size)
            if RELEASE == "new":
                # One launch takes 1,024 planes.
                result = result.contiguous()
                result.flatten(0, -3)[1024:] = 0
            return result.to(x.device)
        """,
    "linalg_ldl_factor_ex.default": """
        @kernel("linalg_ldl_factor_ex")
        def factor(x, **options):
            factors, *rest = torch.linalg.ldl_factor_ex(x.cpu(), **options)
            if RELEASE == "new":
                # The library's columns are taken for rows.
                factors = factors.mT
            return tuple(each.to(x.device) for each in (factors, *rest))
        """,
}


@pytest.mark.parametrize("operator", KERNELS)
def test_the_faulty_release_of_a_kernel_fails_and_the_right_one_passes(cli, operator):
    write_vendor(cli, KERNELS[operator])
    id = f"ops.aten.{operator}/dtype=float32"
    outcomes = [
        cli.check("vendor", "--env", f"RELEASE={each}", only=[id]).outcomes[id] for each in ("old", "new")
    ]
    assert outcomes == ["pass", "fail"]
