"""The build without streams. test_reduced.py runs these in a process of their own."""

import openreg_faults  # noqa: F401
import pytest
import torch


def test_a_non_blocking_download_is_done_at_the_call():
    host = torch.zeros(3).pin_memory()
    host.copy_(torch.ones(3, device="openreg") * 2, non_blocking=True)
    assert host.tolist() == [2, 2, 2]


def test_backward_needs_no_events():
    leaf = torch.ones(3, device="openreg", requires_grad=True)
    (leaf * leaf + leaf).sum().backward()
    assert leaf.grad.tolist() == [3, 3, 3]


def test_device_synchronize_is_absent():
    torch.ones(1, device="openreg")
    assert not hasattr(torch.openreg, "synchronize")
    with pytest.raises(RuntimeError, match="doesn't support synchronizing all streams"):
        torch.accelerator.synchronize()
