"""Twins of the steps of SyncBatchNorm, and of the gradient of RMS norm. The CPU has no kernel for them."""

import torch
from torch import Tensor


def _wide(tensor: Tensor) -> Tensor:
    return tensor if tensor.dtype == torch.float64 else tensor.float()


def _others(batch: Tensor) -> list[int]:
    if batch.dim() < 2:
        raise ValueError("a batch has channels")
    return [0, *range(2, batch.dim())]


def _like(upstream: Tensor, batch: Tensor) -> Tensor:
    if upstream.shape != batch.shape or upstream.dtype != batch.dtype:
        raise ValueError("a gradient has the sizes and the dtype of the input")
    return _wide(upstream)


def _by_channel(values: Tensor | None, batch: Tensor, default: float = 1) -> Tensor | float:
    if values is not None and values.shape != (batch.size(1),):
        raise ValueError("there is a value for each channel")
    return default if values is None else _wide(values).reshape([batch.size(1)] + [1] * (batch.dim() - 2))


def stats(batch: Tensor, eps: float) -> tuple[Tensor, Tensor]:
    variance, mean = torch.var_mean(_wide(batch), _others(batch), correction=0)
    return mean, (variance + eps).rsqrt()


def gather_with_counts(
    batch: Tensor,
    means: Tensor,
    invstds: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    momentum: float,
    eps: float,
    counts: Tensor,
) -> tuple[Tensor, Tensor]:
    """Each row of the statistics is one process's."""
    total = counts.sum()
    shares = (counts / total).unsqueeze(1)
    mean = (shares * means).sum(0)
    variance = (shares * (invstds**-2 - eps + (means - mean) ** 2)).sum(0)
    # The schema does not say that they change, so neither do their versions.
    for running, latest in ((running_mean, mean), (running_var, variance * total / (total - 1))):
        if running is not None:
            running.data.lerp_(latest.to(running.dtype), momentum)
    return mean, (variance + eps).rsqrt()


def gather(
    batch: Tensor,
    means: Tensor,
    invstds: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    momentum: float,
    eps: float,
    count: int,
) -> tuple[Tensor, Tensor]:
    counts = means.new_full([len(means)], count)
    return gather_with_counts(batch, means, invstds, running_mean, running_var, momentum, eps, counts)


def elemt(
    batch: Tensor, weight: Tensor | None, bias: Tensor | None, mean: Tensor, invstd: Tensor, eps: float
) -> Tensor:
    normalized = (_wide(batch) - _by_channel(mean, batch)) * _by_channel(invstd, batch)
    return (normalized * _by_channel(weight, batch) + _by_channel(bias, batch, 0)).to(batch.dtype)


def backward_reduce(
    upstream: Tensor,
    batch: Tensor,
    mean: Tensor,
    invstd: Tensor,
    weight: Tensor,
    input_g: bool,
    weight_g: bool,
    bias_g: bool,
) -> tuple[Tensor | None, ...]:
    plain = _like(upstream, batch).sum(_others(batch))
    centered = (_wide(upstream) * (_wide(batch) - _by_channel(mean, batch))).sum(_others(batch))
    results = plain, centered, (centered * invstd).to(weight.dtype), plain.to(weight.dtype, copy=True)
    wanted = input_g, input_g, weight_g, bias_g
    return tuple(result if is_wanted else None for result, is_wanted in zip(results, wanted, strict=True))


def backward_elemt(
    upstream: Tensor,
    batch: Tensor,
    mean: Tensor,
    invstd: Tensor,
    weight: Tensor | None,
    sum_dy: Tensor,
    sum_dy_xmu: Tensor,
    count: Tensor,
) -> Tensor:
    slope = _by_channel(invstd**2 * sum_dy_xmu / count.sum(), batch)
    fitted = _by_channel(sum_dy / count.sum(), batch) + (_wide(batch) - _by_channel(mean, batch)) * slope
    return ((_like(upstream, batch) - fitted) * _by_channel(invstd, batch) * _by_channel(weight, batch)).to(
        batch.dtype
    )


def rms_backward(
    upstream: Tensor, rows: Tensor, shape: list[int], rstd: Tensor, weight: Tensor | None, wanted: list[bool]
) -> tuple[Tensor | None, Tensor | None]:
    normalized = _wide(rows) * rstd
    weighted = _like(upstream, rows) * (1 if weight is None else _wide(weight))
    along = (weighted * normalized).mean(list(range(-len(shape), 0)), keepdim=True)
    of_rows = ((weighted - normalized * along) * rstd).to(rows.dtype)
    of_weight = (_wide(upstream) * normalized).sum_to_size(shape).to(rows.dtype)
    return of_rows if wanted[0] else None, of_weight if wanted[1] else None
