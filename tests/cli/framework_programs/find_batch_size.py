"""accelerate lowers a batch size for as long as the device runs out of memory."""

import openreg_faults  # noqa: F401
import torch
from accelerate.utils import find_executable_batch_size


@find_executable_batch_size(starting_batch_size=64)
def fitting(batch_size):
    torch.empty(1 << (56 if batch_size > 32 else 10), device="openreg")
    return batch_size


assert 0 < fitting() <= 32
