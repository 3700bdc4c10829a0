"""The build without double precision. test_reduced.py runs these in a process of their own."""

import openreg_faults  # noqa: F401
import pytest
import torch


@pytest.mark.parametrize(
    "action",
    [
        lambda x: x.new_empty(2, dtype=torch.complex128),
        lambda x: x.double(),
        lambda x: x.sum(dtype=torch.float64),
        lambda x: x.view(torch.float64),
        lambda x: torch.ones(2, dtype=torch.float64).to(x.device),
    ],
)
def test_no_call_gives_a_double_precision_tensor(action):
    with pytest.raises(TypeError, match="cannot hold"):
        action(torch.ones(4, device="openreg"))


def test_host_doubles_convert_both_ways():
    host = torch.tensor([0.1, -2.5], dtype=torch.float64)
    back = host.to("openreg", torch.float32).to("cpu", torch.float64)
    assert back.tolist() == host.float().tolist()


def test_the_declared_capability_agrees():
    declared = set(torch.accelerator.get_device_capability()["supported_dtypes"])
    assert {torch.float32, torch.complex64} <= declared
    assert not {torch.float64, torch.complex128} & declared
