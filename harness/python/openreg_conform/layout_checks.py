"""Compares calls on sparse and jagged tensors with the CPU's, and their gradients."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

from openreg_conform.layout_samples import Arguments
from openreg_conform.probes import Probe, Raised

# CUDA too refuses some layouts and arguments that the CPU takes, in errors of any type.
REFUSAL = re.compile(
    r"not (yet |currently )?(support|implemented)|unsupported|only support|supports? only|Could not run", re.I
)


def is_refusal(raised: Raised) -> bool:
    return raised.says_unimplemented or bool(REFUSAL.search(raised.message))


def _end_as_refused(probe: Probe, raised: Raised) -> NoReturn:
    # The dispatcher's error goes on for pages.
    probe.unsupported(f"it is refused: {raised.message.partition(' This could be')[0]}")


def unless_refused(probe: Probe, compute: Callable[[], Tensor]) -> Tensor:
    """Ends the case as unsupported if the device refuses."""
    results: list[Tensor] = []
    raised = probe.attempt(lambda: results.append(compute()))
    if raised and is_refusal(raised):
        _end_as_refused(probe, raised)
    probe.expect(not raised, "no exception", str(raised))
    return results[0]


def describe(value: object) -> str:
    if not isinstance(value, Tensor):
        return repr(value)
    sizes = ", ".join("*" if isinstance(size, torch.SymInt) else str(size) for size in value.shape)
    return f"{str(value.layout).removeprefix('torch.')} {str(value.dtype).removeprefix('torch.')} [{sizes}]"


def elements_of(tensor: Tensor) -> Tensor:
    """A dense tensor that has all of its values, by steps that have gradients."""
    if tensor.is_nested:
        return torch.cat([member.flatten() for member in tensor.unbind()])
    return tensor.to_dense()


def expect_like(probe: Probe, found: Tensor, expected: Tensor, what: str, *, is_exact: bool = False) -> None:
    """Which zeros a sparse tensor stores, and in what order, is left to the device."""
    probe.expect_equal(describe(found), describe(expected), what)
    probe.expect_on(found, probe.device, what)
    host = found.detach().cpu()
    if host.layout not in (torch.strided, torch.jagged):
        # The CPU's kernels trust the indices, and crash on wrong ones.
        invalid = probe.attempt(lambda: _validate_sparse(host))
        probe.expect(not invalid, f"{what} is a valid sparse tensor", f"{what}: {invalid}")
    if host.is_nested:
        sizes = [[member.shape for member in each.unbind()] for each in (host, expected)]
        probe.expect_equal(sizes[0], sizes[1], f"the list of the sizes in {what}")
    if is_exact:
        probe.expect_same(elements_of(host), elements_of(expected.detach()), what)
    else:
        probe.expect_close(elements_of(host), elements_of(expected.detach()), what, accumulated=True)


def _validate_sparse(host: Tensor) -> None:
    if host.is_sparse:
        flag = host.is_coalesced()
        torch._validate_sparse_coo_tensor_args(host._indices(), host._values(), host.shape, flag)
    elif host.layout in (torch.sparse_csr, torch.sparse_bsr):
        indices = host.crow_indices().contiguous(), host.col_indices().contiguous()
        _validate_compressed(host, *indices)
    else:
        _validate_compressed(host, host.ccol_indices().contiguous(), host.row_indices().contiguous())


def _validate_compressed(host: Tensor, compressed: Tensor, plain: Tensor) -> None:
    """Leaves out the order within a row, which PyTorch's own products do not keep."""
    by_rows = host.layout in (torch.sparse_csr, torch.sparse_bsr)
    length = host.shape[compressed.dim() - 1 + by_rows]
    counts_rise = (compressed.diff() >= 0).all() and (compressed[..., 0] == 0).all()
    if not (counts_rise and (compressed[..., -1] == plain.shape[-1]).all()):
        raise ValueError("its compressed indices do not rise from 0 to the number of elements")
    if not ((plain >= 0) & (plain < length)).all():
        raise ValueError("an index is out of range")


def _with_exact_sums(tensor: Tensor) -> Tensor:
    """Eighths add up exactly in any order, so no sum that cancels can raise a false alarm."""
    copy = tensor.detach().clone() if tensor.layout != torch.jagged else tensor.detach()
    if tensor.is_floating_point():
        values = copy if copy.layout == torch.strided else copy._values() if copy.is_sparse else copy.values()
        values.copy_((values * 8).round() / 8)
    return copy


def _outputs(function: Callable[..., Any], arguments: Arguments, device: torch.device) -> list[Tensor]:
    args, kwargs = tree_map_only(Tensor, lambda tensor: tensor.to(device), arguments)
    return [leaf for leaf in tree_leaves(function(*args, **kwargs)) if isinstance(leaf, Tensor)]


def _gradients(function: Callable[..., Any], arguments: Arguments, device: torch.device) -> list[Tensor]:
    def leaf_of(tensor: Tensor) -> Tensor:
        return tensor.to(device).detach().requires_grad_(tensor.is_floating_point())

    args, kwargs = tree_map_only(Tensor, leaf_of, arguments)
    result = elements_of(tree_leaves(function(*args, **kwargs))[0])
    upstream = (torch.arange(result.numel()) % 7 - 2).view(result.shape).to(device, result.dtype)
    leaves = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, Tensor) and leaf.requires_grad]
    return list(torch.autograd.grad(result, leaves, upstream))


def expect_calls_like_cpu(
    probe: Probe, name: str, function: Callable[..., Any], calls: Iterable[Arguments]
) -> None:
    """Calls that the CPU refuses are left out. The case is unsupported if the device refuses the rest."""
    refusals: list[Raised] = []

    def compare(compute: Callable[..., list[Tensor]], arguments: Arguments, what: str) -> bool:
        expected: list[Tensor] = []
        found: list[Tensor] = []
        if probe.attempt(lambda: expected.extend(compute(function, arguments, torch.device("cpu")))):
            return False
        args, kwargs = arguments
        words = [*map(describe, args), *(f"{key}={describe(value)}" for key, value in kwargs.items())]
        with probe.step(f"{what} of {name}({', '.join(words)})"):
            raised = probe.attempt(lambda: found.extend(compute(function, arguments, probe.device)))
        if raised and is_refusal(raised):
            refusals.append(raised)
            return False
        probe.expect(not raised, "no exception", str(raised))
        probe.expect_equal(len(found), len(expected), f"the number of {what}")
        for index, pair in enumerate(zip(found, expected, strict=True)):
            expect_like(probe, *pair, f"number {index} of the {what}")
        return True

    compared = 0
    for call in calls:
        arguments = tree_map_only(Tensor, _with_exact_sums, call)
        if compare(_outputs, arguments, "results"):
            compared += 1
            if probe.has("autograd"):
                compare(_gradients, arguments, "gradients")
    if not compared and refusals:
        _end_as_refused(probe, refusals[0])
    if not compared:
        probe.skip("torch_version", f"the CPU takes none of PyTorch's samples of {name}")


def function_named(name: str) -> Callable[..., Any]:
    """By the name of an entry in PyTorch's database of samples, which may end in that of a variant."""
    found: Any = torch if hasattr(torch, name.partition(".")[0]) else Tensor
    for part in name.split("."):
        found = getattr(found, part, found)
    function: Callable[..., Any] = found
    return function
