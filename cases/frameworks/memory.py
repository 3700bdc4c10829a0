"""Memory, as frameworks ask about it."""

import torch
from openreg_conform.probes import Probe

from .calls import wanted

BYTES = 4 << 20


def out_of_memory_has_the_words(probe: Probe) -> None:
    raised = probe.expect_raises("asking for 256 PiB", lambda: torch.empty(1 << 56, device=probe.device))
    probe.expect(" out of memory." in raised.message, 'the message has " out of memory."', raised.message)


def none_is_the_current_device(probe: Probe) -> None:
    name = probe.text("function")
    (function,) = wanted(probe, name)
    # On each device another amount, so that an answer for the wrong one shows.
    kept = [
        torch.empty(BYTES * (1 + device.index), dtype=torch.bool, device=device) for device in probe.devices
    ]
    torch.empty(16 * BYTES, device=probe.device)
    with probe.step(f"torch.{probe.name}.{name}(None)"):
        found = function(None)
    if name == "reset_peak_memory_stats":
        peak, now = torch.accelerator.max_memory_allocated(), torch.accelerator.memory_allocated()
        probe.expect(peak - now < 16 * BYTES, "the current device's peak is reset", f"it is still {peak}")
    elif name == "mem_get_info":
        probe.expect_equal(found[1], function(probe.device.index)[1], "the total")
        probe.expect(0 <= found[0] <= found[1], "the free bytes come first, and then the total", str(found))
    else:
        probe.expect_equal(found, function(probe.device.index), "its answer")
    del kept


def empty_cache_releases(probe: Probe) -> None:
    (empty_cache,) = wanted(probe, "empty_cache")
    host = probe.host_values([300])
    kept = probe.upload(host)
    torch.empty(16 * BYTES, device=probe.device)
    with probe.step(f"torch.{probe.name}.empty_cache()"):
        empty_cache()
    probe.expect_same(kept, host, "a live tensor")
    if probe.has("memory_statistics"):
        after_own = torch.accelerator.memory_reserved()
        torch.accelerator.empty_cache()
        left = after_own - torch.accelerator.memory_reserved()
        probe.expect(
            left < 16 * BYTES, "it frees what torch.accelerator would", f"it left {left} bytes cached"
        )


def older_counters_agree(probe: Probe) -> None:
    cached, most_cached, reserved = wanted(probe, "memory_cached", "max_memory_cached", "memory_reserved")
    kept = torch.empty(BYTES, device=probe.device)
    torch.empty(BYTES, device=probe.device)
    with probe.step(f"torch.{probe.name}.memory_cached and max_memory_cached"):
        now, most = cached(probe.device.index), most_cached(probe.device.index)
    probe.expect_equal(now, reserved(probe.device.index), "memory_cached, like memory_reserved,")
    probe.expect(most >= now >= kept.nbytes, "the peak is no less", f"it is {most}, against {now}")


def properties_describe_the_device(probe: Probe) -> None:
    get_name, get_properties = wanted(probe, "get_device_name", "get_device_properties")
    with probe.step(f"torch.{probe.name}.get_device_name and get_device_properties"):
        name, total = get_name(probe.device.index), get_properties(probe.device.index).total_memory
    probe.expect(isinstance(name, str) and name, "the name is a string", f"it is {name!r}")
    probe.expect(isinstance(total, int) and total > 0, "total_memory is a count of bytes", f"it is {total!r}")
    if probe.has("memory_info"):
        # A driver may keep some for itself.
        _, usable = torch.accelerator.get_memory_info(probe.device.index)
        probe.expect(usable / 2 <= total <= 2 * usable, f"total_memory is near {usable}", f"it is {total}")


def pointers_tell_tensors_apart(probe: Probe) -> None:
    first, second = (probe.upload(probe.host_values([4, 8])) for _ in range(2))
    with probe.step("data_ptr() of tensors and of their storages"):
        tied, row = first.detach(), first[2]
        starts = [tensor.untyped_storage().data_ptr() for tensor in (first, tied, row, second)]
        probe.expect(all(starts), "no storage's pointer is 0", f"they are {starts}")
        probe.expect_equal([start == starts[0] for start in starts], [True, True, True, False], "which share")
        probe.expect_equal(row.data_ptr() - first.data_ptr(), 2 * row.nbytes, "the distance to a view's data")
