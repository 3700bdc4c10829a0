"""Operators on sparse tensors."""

from pathlib import Path

import torch
from openreg_conform.layout_checks import expect_calls_like_cpu, function_named
from openreg_conform.layout_samples import Arguments, samples_for
from openreg_conform.probes import Probe
from torch import Tensor

from .tensors import in_layout

CASE_FILE = Path(__file__).with_suffix(".json")


def follows_the_cpu(probe: Probe) -> None:
    name = probe.text("operator")
    expect_calls_like_cpu(probe, name, function_named(name), samples_for(probe, CASE_FILE))


def follows_the_cpu_on_thinned_samples(probe: Probe) -> None:
    """For operators whose samples are dense: the arguments at the positions `sparse` are made sparse."""

    def thinned(dense: Tensor) -> Tensor:
        sparse = in_layout(dense * (probe.host_small(dense.shape) < 6), probe.text("layout"))
        if not sparse.is_sparse:
            return sparse
        # Uncoalesced, as gradients are: each element is given as two parts of opposite signs.
        indices, values = sparse.indices(), sparse.values()
        return torch.sparse_coo_tensor(indices.repeat(1, 2), torch.cat([values * 2, -values]), sparse.shape)

    def with_sparse_arguments(arguments: Arguments) -> Arguments:
        args, kwargs = arguments
        return tuple(thinned(each) if index in positions else each for index, each in enumerate(args)), kwargs

    name, positions = probe.text("operator"), probe.sizes("sparse")
    least_rank = 1 if probe.text("layout") == "coo" else 2
    calls = [
        with_sparse_arguments(sample)
        for sample in samples_for(probe, CASE_FILE)
        if all(
            isinstance(dense := sample[0][index], Tensor) and least_rank <= dense.dim() <= 2
            for index in positions
        )
    ]
    # `torch.sparse` has the forms that count a missing element as absent, and that have sparse gradients.
    function = getattr(torch.sparse, name, None) or function_named(name)
    expect_calls_like_cpu(probe, name, function, calls)
