"""Making, moving, converting and saving sparse tensors."""

import copy
import functools
import io

import torch
from openreg_conform.layout_checks import expect_like, unless_refused
from openreg_conform.probes import Probe
from torch import Tensor


def in_layout(dense: Tensor, layout: str) -> Tensor:
    blocks = (2, 3) if layout in ("bsr", "bsc") else None
    return dense.to_sparse(layout=getattr(torch, f"sparse_{layout}"), blocksize=blocks)


def matrices(probe: Probe) -> list[Tensor]:
    """With empty rows and columns, with no element, with all of them, and with more than a warp's worth."""
    thinned = [probe.host_values(sizes) * (probe.host_small(sizes) < 4) for sizes in ([6, 9], [130, 69])]
    thinned[0][2:4] = thinned[0][:, 6:] = 0
    return [matrix + 0 for matrix in (*thinned, torch.zeros(4, 6), probe.host_values([2, 3]))]


def members_of(sparse: Tensor) -> list[Tensor]:
    if sparse.is_sparse:
        return [sparse._indices(), sparse._values()]
    if sparse.layout in (torch.sparse_csr, torch.sparse_bsr):
        return [sparse.crow_indices(), sparse.col_indices(), sparse.values()]
    return [sparse.ccol_indices(), sparse.row_indices(), sparse.values()]


def from_members(members: list[Tensor], like: Tensor) -> Tensor:
    if like.is_sparse:
        return torch.sparse_coo_tensor(members[0], members[1], like.shape, device=members[1].device)
    return torch.sparse_compressed_tensor(
        members[0], members[1], members[2], like.shape, layout=like.layout, device=members[2].device
    )


def with_repeats(probe: Probe) -> Tensor:
    """Out of order, with most positions given several times, and with a dense dimension."""
    return torch.sparse_coo_tensor(
        probe.host_small([2, 300], torch.int64), probe.host_small([300, 3]), (12, 12, 3)
    )


def holds_layout(probe: Probe) -> None:
    host = in_layout(matrices(probe)[0], probe.text("layout"))
    with probe.step("moving a sparse tensor to the device and back"):
        unless_refused(probe, lambda: host.to(probe.device).cpu())
    expect_like(probe, host.to(probe.device), host, "the tensor", is_exact=True)


def is_made_of_its_members(probe: Probe) -> None:
    for matrix in matrices(probe):
        host = in_layout(matrix, probe.text("layout"))
        index_dtype = torch.int32 if not host.is_sparse and probe.has("int32") else torch.int64
        members = [each if each.is_floating_point() else each.to(index_dtype) for each in members_of(host)]
        with probe.step("making a sparse tensor of indices and values on the device"):
            sparse = from_members([probe.upload(member) for member in members], host)
        probe.expect_equal(sparse._nnz(), host._nnz(), "the number of stored elements")
        for found, expected in zip(members_of(sparse), members, strict=True):
            probe.expect_same(found, expected, "a member of it")
        with probe.step("writing to its values, after a clone"):
            clone = sparse.clone()
            members_of(sparse)[-1].copy_(members[-1] * 2)
        expect_like(probe, sparse, host * 2, "the tensor", is_exact=True)
        expect_like(probe, clone, host, "its clone", is_exact=True)


def moves_keep_repeats(probe: Probe) -> None:
    for host in (with_repeats(probe), with_repeats(probe).coalesce()):
        with probe.step("moving a COO tensor to the device, and cloning it"):
            moved = host.to(probe.device).clone()
        expect_like(probe, moved, host, "the tensor", is_exact=True)
        probe.expect(moved.is_coalesced() or not host.is_coalesced(), "a coalesced tensor still says so")


def coalesce_adds_repeats(probe: Probe) -> None:
    host = with_repeats(probe)
    with probe.step("coalesce"):
        coalesced = host.to(probe.device).coalesce()
    probe.expect(coalesced.is_coalesced(), "the result says that it is coalesced")
    for found, expected in zip(members_of(coalesced), members_of(host.coalesce()), strict=True):
        probe.expect_same(found, expected, "a member of the result")


def converts(probe: Probe) -> None:
    source, target = probe.text("from"), probe.text("to")

    def converted(tensor: Tensor, layout: str) -> Tensor:
        return tensor.to_dense() if layout == "dense" else in_layout(tensor, layout)

    hosts = [converted(matrix, source) for matrix in matrices(probe)]
    for host in hosts + [with_repeats(probe)] * (source == "coo" and target == "dense"):
        with probe.step(f"converting from {source} to {target}"):
            found = unless_refused(probe, functools.partial(converted, host.to(probe.device), target))
        expect_like(probe, found, converted(host, target), "the result", is_exact=True)


def survives_saving(probe: Probe) -> None:
    host = in_layout(matrices(probe)[0], probe.text("layout"))
    sparse = host.to(probe.device)
    file = io.BytesIO()
    with probe.step("torch.save and torch.load"):
        torch.save(sparse, file)
        loaded = torch.load(io.BytesIO(file.getvalue()))
    expect_like(probe, loaded, host, "the loaded tensor", is_exact=True)
    with probe.step("torch.load with map_location='cpu'"):
        on_cpu = torch.load(io.BytesIO(file.getvalue()), map_location="cpu")
    probe.expect_on(on_cpu, torch.device("cpu"), "the tensor loaded there")
    probe.expect_same(on_cpu.to_dense(), host.to_dense(), "the tensor loaded there")
    if host.is_sparse:
        with probe.step("copy.deepcopy"):
            expect_like(probe, copy.deepcopy(sparse), host, "the copy", is_exact=True)


def embedding_trains(probe: Probe) -> None:
    """The commonest sparse tensor: a gradient in which a row appears once for each time that it was used."""
    weights, rows = probe.host_small([12, 5]), probe.host_small([3, 4, 8], torch.int64)
    upstream = probe.host_small([4, 8, 5]) - 6

    def trained(device: torch.device) -> Tensor:
        table = torch.nn.Embedding.from_pretrained(weights.to(device, copy=True), freeze=False, sparse=True)
        optimizer = getattr(torch.optim, probe.text("optimizer"))(table.parameters(), lr=0.125)
        for batch in rows:
            optimizer.zero_grad()
            # Twice, so that sparse gradients are added to each other.
            for used in (batch, batch.flip(0)):
                table(used.to(device)).backward(upstream.to(device))
            optimizer.step()
        weight: Tensor = table.weight
        return weight.detach()

    with probe.step("three steps on an embedding with sparse gradients"):
        found = unless_refused(probe, lambda: trained(probe.device))
    probe.expect_close(found, trained(torch.device("cpu")), "the weights", accumulated=True)
