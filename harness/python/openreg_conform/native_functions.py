"""Reads the list of operators that the installed PyTorch was built from."""

import re
from pathlib import Path

import torch

FILE = "torchgen/packaged/ATen/native/native_functions.yaml"
# A key of `dispatch` that names CUDA, alone or in a list; or a loop from which a CUDA kernel is generated.
CUDA_KERNEL = re.compile(r"^    (\w+, *)*CUDA(, *\w+)*:|^  ufunc_inner_loop:", re.MULTILINE)


def with_cuda_kernels() -> list[str]:
    """Empty for a PyTorch that comes without the file."""
    file = Path(torch.__file__).parents[1] / FILE
    # PyTorch does not install a YAML parser, and its own tools rely on this layout too.
    entries = file.read_text(encoding="utf-8").split("\n- func: ")[1:] if file.is_file() else []
    return [f"aten::{entry.partition('(')[0]}" for entry in entries if CUDA_KERNEL.search(entry)]
