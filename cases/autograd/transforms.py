"""vmap and forward-mode gradients, which reach a backend's kernels with views and zeros of their own."""

from collections.abc import Callable
from typing import Any

import torch
from openreg_conform.probes import Probe
from torch import Tensor
from torch.autograd import forward_ad


def layer(weight: Tensor, row: Tensor) -> Tensor:
    hidden = row.unsqueeze(0) @ weight
    return (hidden * hidden + row[:3]).squeeze(0)


def with_dual_weight(weight: Tensor, rows: Tensor) -> Tensor:
    """The row has no tangent, for which PyTorch uses a tensor of zeros that has no memory."""
    with forward_ad.dual_level():
        tangent: Tensor | None = forward_ad.unpack_dual(
            layer(forward_ad.make_dual(weight, weight + 1), rows[0])
        ).tangent
    assert tangent is not None
    return tangent


TRANSFORMS: dict[str, Callable[[Tensor, Tensor], Any]] = {
    "vmap": lambda weight, rows: torch.vmap(layer, in_dims=(None, 1), out_dims=1)(weight, rows),
    "gradient_of_each_sample": lambda weight, rows: torch.vmap(
        torch.func.grad(lambda *inputs: layer(*inputs).sum()), in_dims=(None, 0)
    )(weight, rows),
    "dual_tensors": with_dual_weight,
    "jacfwd": lambda weight, rows: torch.func.jacfwd(layer, argnums=1)(weight, rows[0]),
}


def follows_the_cpu(probe: Probe) -> None:
    transform = TRANSFORMS[probe.text("transform")]
    hosts = probe.host_small([4, 3]) - 6, probe.host_small([4, 4]) - 6
    with probe.step(probe.text("transform")):
        found = transform(*map(probe.upload, hosts))
    probe.expect_on(found, probe.device, "the result")
    probe.expect_close(found, transform(*hosts), "the result", accumulated=True)
