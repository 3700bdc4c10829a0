from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

pytestmark = pytest.mark.usefixtures("backend")

D = "openreg"


def settled(size, value=0.0):
    return torch.full((size,), value).to(D)


@pytest.mark.parametrize("wait", [False, True])
def test_a_result_crosses_streams_only_with_a_wait(backend, wait):
    x = settled(4)
    side = backend.Stream()
    with backend.stream(side):
        x.add_(1)
    if wait:
        backend.current_stream().wait_stream(side)
    assert x.tolist() == [float(wait)] * 4


def test_events_poll_and_time(backend):
    start, end = (backend.Event(enable_timing=True) for _ in range(2))
    start.record()
    x = torch.ones(4, device=D)
    end.record()
    assert not end.query()
    while not end.query():
        pass
    assert backend.current_stream().query()
    assert start.elapsed_time(end) > 0
    with backend.stream(backend.Stream()):
        assert x.tolist() == [1] * 4


@pytest.mark.each_torch
@pytest.mark.parametrize("blocking", [False, True])
def test_an_event_is_timed_whatever_else_is_asked_of_it(backend, blocking):
    start, end = (torch.Event(D, enable_timing=True, blocking=blocking) for _ in range(2))
    start.record()
    end.record()
    end.synchronize()
    assert start.elapsed_time(end) >= 0


def test_stream_context_restores_both_devices(backend):
    side = backend.Stream("openreg:1")
    with backend.stream(side):
        assert (backend.current_device(), backend.current_stream()) == (1, side)
    assert backend.current_device() == 0
    assert backend.current_stream(1) == backend.default_stream(1)


def test_peer_copy_is_ordered_on_both_devices():
    source = torch.ones(3, device="openreg:0")
    target = torch.zeros(3, device="openreg:1")
    earlier = target + 5
    target.copy_(source)
    source.fill_(9)
    assert (target.tolist(), earlier.tolist()) == ([1] * 3, [5] * 3)


@pytest.mark.parametrize("record", [False, True])
def test_a_block_is_kept_for_another_stream_only_if_recorded(backend, record):
    torch.accelerator.empty_cache()
    x = settled(100, 1.0)
    side = backend.Stream()
    with backend.stream(side):
        doubled = x * 2
    if record:
        x.record_stream(side)
    del x
    settled(100, 50.0)
    side.synchronize()
    assert doubled[0].item() == (2 if record else 100)


def test_non_blocking_copies_outlive_their_host_tensors(backend):
    pinned = torch.ones(8).pin_memory()[2:].to(D, non_blocking=True)
    junk = torch.zeros(8).pin_memory()
    host = torch.ones(6)
    pageable = host.to(D, non_blocking=True)
    host.zero_()
    junk[2:].copy_(pinned + pageable, non_blocking=True)
    assert junk[2:].is_pinned()
    assert not host.is_pinned()
    assert junk.sum() == 0
    backend.synchronize()
    assert junk[2:].tolist() == [2] * 6


def test_new_and_reused_memory_is_poisoned():
    settled(77)
    assert torch.empty(77, device=D).cpu().isnan().all()
    assert torch.empty(5_000_000, device=D)[::1000].cpu().isnan().all()


def test_statistics_follow_allocations():
    memory = torch.accelerator
    memory.empty_cache()
    memory.reset_peak_memory_stats(1)
    allocated, reserved, size = memory.memory_allocated(1), memory.memory_reserved(1), 4 << 20
    free = memory.get_memory_info(1)[0]
    x = torch.empty(size, dtype=torch.uint8, device="openreg:1")
    assert memory.memory_allocated(1) == allocated + size
    assert memory.get_memory_info(1)[0] == free - size
    del x
    assert (memory.memory_allocated(1), memory.max_memory_allocated(1)) == (allocated, allocated + size)
    assert memory.memory_reserved(1) == reserved + size
    memory.empty_cache()
    assert memory.memory_reserved(1) == reserved


def test_threads_run_backward_on_their_own_streams(backend):
    def gradient(scale):
        with backend.stream(backend.Stream(f"openreg:{scale % 2}")):
            x = torch.ones(4, device=D, requires_grad=True)
            for _ in range(50):
                (x * scale).sum().backward()
            return x.grad.tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(gradient, range(4))) == [[50 * scale] * 4 for scale in range(4)]


@pytest.mark.parametrize(
    "call", [lambda: torch.ones(2, device="openreg:7"), lambda: torch.accelerator.current_stream(7)]
)
def test_a_missing_device_is_an_error(call):
    with pytest.raises(RuntimeError, match="invalid device index 7"):
        call()
