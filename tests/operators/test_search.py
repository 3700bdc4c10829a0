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
}


@pytest.mark.parametrize("operator", KERNELS)
def test_a_lost_nan_and_a_gradient_of_a_late_input_are_found(cli, operator):
    write_vendor(cli, KERNELS[operator])
    id = f"ops.aten.{operator}/dtype=float32"
    outcomes = [
        cli.check("vendor", "--env", f"RELEASE={each}", only=[id]).outcomes[id] for each in ("old", "new")
    ]
    assert outcomes == ["pass", "fail"]
