"""Memory as Python sees it."""

import warnings

import torch
from openreg_conform.probes import Probe

BYTES = 4 << 20
COUNTERS = ("memory_allocated", "max_memory_allocated", "memory_reserved", "max_memory_reserved")


def accelerator_reports(probe: Probe) -> None:
    tensor = torch.empty(BYTES // 4, device=probe.device)
    with probe.step("torch.accelerator.memory_stats"):
        statistics = torch.accelerator.memory_stats(probe.device.index)
    for key, least in (
        ("allocated_bytes.all.current", tensor.nbytes),
        ("allocated_bytes.all.peak", tensor.nbytes),
        ("allocated_bytes.all.allocated", tensor.nbytes),
        ("allocation.all.current", 1),
    ):
        found = statistics.get(key, 0)
        probe.expect(found >= least, f"{key} is at least {least}", f"{key} is {found}")


def module_agrees(probe: Probe) -> None:
    names = [name for name in COUNTERS if hasattr(probe.module, name)]
    if not names:
        probe.skip("not_applicable", "the module has no memory counters")
    # One block stays and one goes, so that the counters differ from each other.
    tensors = [torch.empty(BYTES // 4, device=probe.device) for _ in range(2)]
    tensors.pop()
    for name in names:
        generic, own = getattr(torch.accelerator, name), getattr(probe.module, name)
        with probe.step(f"torch.{probe.name}.{name}"):
            # The collector may free an earlier case's tensors at any moment.
            before, found, after = (read(probe.device.index) for read in (generic, own, generic))
        probe.expect(
            after <= found <= before, f"it gives {before}, as torch.accelerator does", f"it gives {found}"
        )


def calls_before_any_tensor(probe: Probe) -> None:
    accelerator = torch.accelerator
    # PyTorch itself asserts here when the allocator is registered only by initialisation.
    with probe.step("torch.accelerator.empty_cache, as the first call"):
        if not probe.is_implemented(accelerator.empty_cache):
            probe.initialize_backend()
    for call in (accelerator.empty_cache, accelerator.memory_stats, accelerator.max_memory_allocated):
        with probe.step(f"torch.accelerator.{call.__name__}, before any tensor exists"):
            call()
    probe.initialize_backend()
    tensor = torch.empty(4, device=probe.device)
    for device in probe.devices:
        with probe.step(f"the statistics of {device}, when only {tensor.device} has been used"):
            found = accelerator.memory_allocated(device.index)
            accelerator.reset_peak_memory_stats(device.index)
        probe.expect(found >= 0, "the count of bytes is not negative", f"it is {found}")


def empty_host_cache(probe: Probe) -> None:
    host = probe.host_values([300])
    pinned = host.pin_memory()
    with probe.step("torch.accelerator.empty_host_cache"):
        torch.accelerator.empty_host_cache()
    probe.expect(pinned.is_pinned(), "a live tensor is still pinned")
    probe.expect_same(pinned, host, "that tensor")


def storage_pins(probe: Probe) -> None:
    host = probe.host_values([64])
    # Naming the device is deprecated, but older versions assume CUDA without it.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        storage = host.storage() if probe.text("kind") == "typed" else host.untyped_storage()
        with probe.step("pin_memory on a storage"):
            pinned = storage.pin_memory(probe.name)
        probe.expect_equal(storage.is_pinned(probe.name), False, "is_pinned() of the original")
        probe.expect_equal(pinned.is_pinned(probe.name), True, "is_pinned() of the result")
        probe.expect_same(torch.empty(0).set_(pinned), host, "its contents")
        inside = torch.empty(0, dtype=torch.uint8).set_(pinned.untyped()[2:])
        probe.expect_equal(inside.is_pinned(), True, "is_pinned() of a tensor that starts 2 bytes in")
