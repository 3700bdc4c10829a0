"""Kernels over the reference that do what CUDA's were seen to do. KERNEL names the one to register."""

import math
import os

import torch
from torch.utils._pytree import tree_map_only

aten = torch.ops.aten
library = torch.library.Library("aten", "IMPL")
# An error of this relative size is added, which makes a right kernel a wrong one.
ERROR = float(os.environ.get("ERROR", "0"))
KERNELS = {}


def kernel(op):
    """The function gets CPU tensors, and returns the results."""

    def add(function):
        def on_device(*arguments, **options):
            hosts, named = tree_map_only(
                torch.Tensor, lambda tensor: tensor.detach().cpu(), (arguments, options)
            )
            return tree_map_only(
                torch.Tensor,
                lambda result: spoiled(result).to(arguments[0].device),
                function(*hosts, **named),
            )

        KERNELS[function.__name__] = op, on_device
        return function

    return add


def spoiled(result):
    return result * (1 + ERROR) if ERROR and (result.is_floating_point() or result.is_complex()) else result


@kernel(aten.abs.default)
def size_rounds_up(values):
    sizes = values.abs()
    return sizes.where(sizes == 0, sizes.nextafter(2 * sizes)) if values.is_complex() else sizes


@kernel(aten.cosh.default)
def cosh_reaches_the_largest_float(values):
    dtype = values.cosh().dtype
    return values.double().cosh().to(dtype)


@kernel(aten.div.Scalar_mode)
def quotient_by_the_reciprocal(values, other, *, rounding_mode):
    if rounding_mode != "trunc" or not values.is_floating_point() or other == 0:
        return values.div(other, rounding_mode=rounding_mode)
    return (values.float() * (1 / torch.tensor(other, dtype=torch.float32))).trunc().to(values.dtype)


@kernel(aten.threshold.default)
def threshold_in_halves(values, threshold, value):
    return torch.threshold(values, torch.tensor(threshold, dtype=torch.double).to(values.dtype).item(), value)


@kernel(aten.fractional_max_pool2d.default)
def windows_in_float32(values, kernel_size, output_size, samples):
    wide = torch.promote_types(values.dtype, torch.float32)
    result, indices = aten.fractional_max_pool2d(values.to(wide), kernel_size, output_size, samples.to(wide))
    return result.to(values.dtype), indices


@kernel(aten._logcumsumexp.default)
def logarithm_on_another_branch(values, dim):
    return values.logcumsumexp(dim) + 2j * math.pi


@kernel(aten._upsample_bilinear2d_aa.default)
def one_column_is_resized(values, size, align_corners, scales_h=None, scales_w=None):
    if size[1] > 1:
        return aten._upsample_bilinear2d_aa(values, size, align_corners, scales_h, scales_w)
    return aten._upsample_bilinear2d_aa(
        values.mT, size[::-1], align_corners, scales_w, scales_h
    ).mT.contiguous()


@kernel(aten.smooth_l1_loss_backward.default)
def mean_by_a_rounded_constant(upstream, values, target, reduction, beta):
    if reduction != 1 or values.numel() == 0:
        return aten.smooth_l1_loss_backward(upstream, values, target, reduction, beta)
    norm = torch.tensor(1 / values.numel(), dtype=values.dtype)
    distance = values - target
    return torch.where(
        distance.abs() < beta, norm * distance * upstream / beta, norm * distance.sign() * upstream
    )


@kernel(aten._linalg_eigh.default)
def eigenvalues_by_rotations(matrices, triangle="L", compute_v=True):
    values, vectors = aten._linalg_eigh(matrices, triangle, compute_v)
    return values * (1 + 3 * matrices.size(-1) * torch.finfo(values.dtype).eps), vectors


@kernel(aten.norm.ScalarOpt_dim)
def norm_in_another_order(values, p, dim, keepdim=False):
    wide = aten.norm(values.double(), p, dim, keepdim).to(values.dtype)
    return torch.where(wide.view(torch.int32) % 2 == 0, wide, wide.nextafter(2 * wide))


@kernel(aten.index_add.default)
def indices_are_always_checked(values, dim, index, source, *, alpha=1):
    if values.dim() > 0 and index.numel() > 0 and values.size(dim) == 0:
        raise RuntimeError("an index is out of range")
    return values.index_add(dim, index, source, alpha=alpha)


@kernel(aten.replication_pad2d.default)
def padding_must_leave_something(values, padding):
    result = aten.replication_pad2d(values, padding)
    if result.numel() == 0 and values.numel() > 0:
        raise RuntimeError("the grid is empty")
    return result


@kernel(aten._fused_rms_norm.default)
def normalized_shape_is_checked(values, shape, weight, eps):
    torch.rms_norm(values, shape, weight, eps)
    return aten._fused_rms_norm(values, shape, weight, eps)


def members_at_once(tensors, scalar):
    results = [tensor.cpu().add_(scalar) for tensor in tensors]
    for tensor, result in zip(tensors, results, strict=True):
        tensor.copy_(spoiled(result))


def steps_in_float32(*lists, **options):
    hosts, named = tree_map_only(torch.Tensor, torch.Tensor.cpu, (lists, options))
    steps = [step.view(-1).view(torch.float32)[0] for step in hosts[5]]
    aten._fused_adam_(*hosts[:5], steps, **named)
    for tensors, results in zip(lists[:5], hosts[:5], strict=True):
        for tensor, result in zip(tensors, results, strict=True):
            tensor.data.copy_(spoiled(result))


def padding_is_left_out(upstream, values, *options):
    """With ERROR, it is wrong whether or not there is padding."""
    result = aten.avg_pool2d_backward(upstream.cpu(), values.cpu(), *options)
    is_channels_last = values.dim() == 4 and values.stride()[1:3] == (1, values.size(1) * values.size(3))
    is_wrong = is_channels_last and not values.is_contiguous() and (ERROR or any(options[2]))
    return (result + 1 if is_wrong else result).to(values.device)


def empty_input_kills(values, sizes, dim=0, *, out):
    if values.numel() == 0:
        os.abort()
    for tensor, part in zip(out, values.cpu().split(sizes, dim), strict=True):
        if tensor.shape != part.shape:
            tensor.resize_(part.shape)
        tensor.copy_(spoiled(part))


KERNELS["padding_is_left_out"] = aten.avg_pool2d_backward.default, padding_is_left_out
KERNELS["empty_input_kills"] = aten.split_with_sizes_copy.out, empty_input_kills
KERNELS["members_at_once"] = aten._foreach_add_.Scalar, members_at_once
KERNELS["steps_in_float32"] = aten._fused_adam_.default, steps_in_float32

library.impl(*KERNELS[os.environ["KERNEL"]], "PrivateUse1", allow_override=True)
