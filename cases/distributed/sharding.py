"""What is built on device meshes: DTensor, FSDP2 and distributed checkpoints."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import torch.distributed as dist
from openreg_conform.probes import Probe

from .group import parts, process_group
from .presence import says_absent
from .training import RATE, Network


def distributed(name: str) -> Any:
    """Each of these takes a second to import, so only the cases that use one do."""
    return importlib.import_module(f"torch.distributed.{name}")


@contextmanager
def named_group(probe: Probe) -> Iterator[None]:
    """All of this finds a group by its name, which one that is written in Python need not keep."""
    with process_group(probe):
        world: Any = dist.group.WORLD
        if raised := probe.attempt(lambda: world.group_name):
            probe.unsupported(f"the process group has no name: {raised}")
        yield


@contextmanager
def mesh_of_ranks(probe: Probe, *module_names: str) -> Iterator[Any]:
    wanted = ("is_initialized", "set_device", "device_count", "current_device", *module_names)
    if missing := [name for name in wanted if not hasattr(probe.module, name)]:
        probe.unsupported(f"torch.{probe.name} has no {', '.join(missing)}")
    with named_group(probe):
        with probe.step("init_device_mesh"):
            mesh = distributed("device_mesh").init_device_mesh(probe.name, (dist.get_world_size(),))
        yield mesh


def functional_collectives_work(probe: Probe) -> None:
    with named_group(probe):
        functional, world = distributed("_functional_collectives"), dist.group.WORLD
        rank, values = dist.get_rank(), parts(probe, 4, 3)
        total = values[0] + values[1]
        call, expected = {
            "all_reduce": (lambda mine: functional.all_reduce(mine, "sum", world), total),
            "all_gather": (lambda mine: functional.all_gather_tensor(mine, 0, world), torch.cat(values)),
            "reduce_scatter": (
                lambda mine: functional.reduce_scatter_tensor(mine, "sum", 0, world),
                total.chunk(2)[rank],
            ),
        }[probe.text("collective")]
        mine, results = probe.upload(values[rank]), []
        with probe.step(f"the functional {probe.text('collective')}"):
            # The first use of the result is what waits for it.
            raised = probe.attempt(lambda: results.append(call(mine).clone()))
        if raised and says_absent(raised):
            probe.unsupported(f"it is refused: {raised}")
        probe.expect(raised is None, "no exception", str(raised))
        probe.expect_same(results[0], expected, "the result")
        probe.expect_same(mine, values[rank], "the input")


def dtensor_redistributes(probe: Probe) -> None:
    with mesh_of_ranks(probe) as mesh:
        tensor, rank = distributed("tensor"), dist.get_rank()
        # Five rows do not divide by two, so the shards are padded on the way.
        left, right = probe.host_small([5, 6]), probe.host_small([6, 4])

        def sharded(host: torch.Tensor, dim: int) -> Any:
            return tensor.distribute_tensor(probe.upload(host), mesh, [tensor.Shard(dim)], src_data_rank=None)

        with probe.step("gathering a tensor that is sharded by rows"):
            probe.expect_same(sharded(left, 0).to_local(), left.chunk(2)[rank], "this rank's shard")
            probe.expect_same(sharded(left, 0).full_tensor().clone(), left, "the whole")
        with probe.step("a product of shards, whose partial sums are scattered"):
            product = (sharded(left, 1) @ sharded(right, 0)).redistribute(mesh, [tensor.Shard(0)])
        probe.expect_same(product.to_local().clone(), (left @ right).chunk(2)[rank], "this rank's rows")


def dtensor_draws(probe: Probe) -> None:
    with mesh_of_ranks(probe, "get_rng_state", "set_rng_state") as mesh:
        tensor = distributed("tensor")
        if (size := probe.module.get_rng_state().numel()) != 16:
            probe.unsupported(f"DTensor reads the RNG state as a seed and an offset, and it has {size} bytes")
        torch.manual_seed(7)

        def on_each_rank(placement: Any) -> list[torch.Tensor]:
            local = tensor.rand(8, 32, device_mesh=mesh, placements=[placement]).to_local()
            gathered = [torch.empty_like(local) for _ in range(dist.get_world_size())]
            dist.all_gather(gathered, local)
            return [probe.read_back(each) for each in gathered]

        with probe.step("drawing sharded and replicated DTensors"):
            shards = on_each_rank(tensor.Shard(0)) + on_each_rank(tensor.Shard(0))
            replicas = on_each_rank(tensor.Replicate())
        probe.expect_same(replicas[1], replicas[0], "the second rank's replica")
        distinct = len(torch.stack(shards).unique(dim=0))
        probe.expect_equal(distinct, len(shards), "the number of different shards in two draws")


def fully_shard_matches_one_process(probe: Probe) -> None:
    with mesh_of_ranks(probe, "Stream", "Event", "current_stream", "stream") as mesh:
        rank, size = dist.get_rank(), dist.get_world_size()
        weights = [[(probe.host_small(sizes) - 6) / 4 for sizes in ([5, 5], [5])] for _ in range(2)]
        network = torch.nn.Sequential(*(Network(*map(probe.upload, layer)) for layer in weights))
        expected = torch.nn.Sequential(*(Network(*layer) for layer in weights))
        with probe.step("fully_shard"):
            for module in (*network, network):
                distributed("fsdp").fully_shard(module, mesh=mesh)
        for step in range(2):
            rows, upstream = (probe.host_small([size, 4, 5]) - 6) / 4, probe.host_small([size, 4, 5]) / 16
            with probe.step(f"forward, backward and an update, in step {step}"):
                network(probe.upload(rows[rank])).backward(probe.upload(upstream[rank]))
                expected(rows.flatten(0, 1)).backward(upstream.flatten(0, 1) / size)
                for model in (network, expected):
                    torch.optim.SGD(model.parameters(), lr=RATE, foreach=False).step()
                    model.zero_grad()
            shards: list[Any] = list(network.parameters())
            for found, wanted in zip(shards, expected.parameters(), strict=True):
                mine = wanted.detach().chunk(size)[rank]
                probe.expect_close(found.to_local().detach(), mine, "a shard of a weight", accumulated=True)


def checkpoint_is_resharded(probe: Probe) -> None:
    with mesh_of_ranks(probe, "current_stream", "stream", "synchronize") as mesh:
        tensor, checkpoint = distributed("tensor"), distributed("checkpoint")
        folder, host = f"{probe.text('store')}.checkpoint", probe.host_values([6, 4])

        def state(values: torch.Tensor, dim: int) -> dict[str, Any]:
            # The clones may still be queued when saving begins.
            local = probe.upload(values.chunk(2, dim)[dist.get_rank()]).clone()
            sharded = tensor.DTensor.from_local(local, mesh, [tensor.Shard(dim)])
            return {"sharded": sharded, "whole": probe.upload(values).clone()}

        with probe.step("saving shards of rows"):
            checkpoint.save(state(host, 0), checkpoint_id=folder)
        loaded = state(-host, 1)
        with probe.step("loading them as shards of columns"):
            checkpoint.load(loaded, checkpoint_id=folder)
        probe.expect_same(
            loaded["sharded"].to_local(), host.chunk(2, 1)[dist.get_rank()], "this rank's shard"
        )
        probe.expect_same(loaded["whole"], host, "the tensor that is not sharded")
