"""Twins of the matrix products that the CPU has no kernel for, or only a partial one."""

import itertools

import torch
from torch import Tensor


def _wide(tensor: Tensor) -> Tensor:
    return tensor if tensor.dtype == torch.float64 else tensor.float()


def _check_operands(left: Tensor, right: Tensor, out_dtype: torch.dtype) -> None:
    if left.dtype != right.dtype or left.dim() != right.dim() or left.shape[:-2] != right.shape[:-2]:
        raise ValueError("the operands do not fit")
    if out_dtype not in (left.dtype, torch.float32) or (left.dtype == torch.float64 != out_dtype):
        raise ValueError("the result has the dtype of the operands, or for halves float32")


def mm(left: Tensor, right: Tensor, out_dtype: torch.dtype) -> Tensor:
    _check_operands(left, right, out_dtype)
    return (torch.mm if left.dim() == 2 else torch.bmm)(_wide(left), _wide(right)).to(out_dtype)


def addmm(
    added: Tensor, left: Tensor, right: Tensor, out_dtype: torch.dtype, *, beta: float, alpha: float
) -> Tensor:
    _check_operands(left, right, out_dtype)
    product = torch.addmm if left.dim() == 2 else torch.baddbmm
    return product(_wide(added), _wide(left), _wide(right), beta=beta, alpha=alpha).to(out_dtype)


def scaled_mm(
    left: Tensor,
    right: Tensor,
    scale_a: Tensor,
    scale_b: Tensor,
    bias: Tensor | None,
    scale_result: Tensor | None,
    out_dtype: torch.dtype,
    use_fast_accum: bool,
) -> Tensor:
    """A scale is one number, or one for each row of `left` or column of `right`."""
    product = (_wide(left) * scale_a) @ (_wide(right) * scale_b)
    return (product if bias is None else product + _wide(bias)).to(out_dtype)


def scaled_grouped_mm(
    left: Tensor,
    right: Tensor,
    scale_a: Tensor,
    scale_b: Tensor,
    offs: Tensor | None,
    bias: Tensor | None,
    scale_result: Tensor | None,
    out_dtype: torch.dtype,
    use_fast_accum: bool,
) -> Tensor:
    """`right` has a matrix for each group. So has `left`, unless `offs` ends its groups of rows."""
    rows, matrices = _wide(left) * scale_a.unsqueeze(-1), _wide(right) * scale_b.unsqueeze(-2)
    if offs is None:
        return (rows @ matrices).to(out_dtype)
    groups = zip(itertools.pairwise([0, *offs.tolist()]), matrices, strict=True)
    return torch.cat([rows[start:end] @ matrix for (start, end), matrix in groups]).to(out_dtype)
