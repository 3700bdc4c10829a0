"""Device time, and the operators that it is laid to.

The bounds are wide enough for a busy machine, and narrow enough for a wrong unit or the host's clock.
"""

import torch
from openreg_conform.probes import Probe
from torch.profiler import record_function

from .profiles import WORTH_TIMING_MICROSECONDS, Products, now, on_device, on_host, profiling

REPEATS = 3


def agrees_with_the_clock(probe: Probe) -> None:
    way = probe.text("way")
    products = Products(probe, worth_timing=True)
    least = products.least_time()
    start = now()
    with profiling(probe, way) as profile:
        for _ in range(REPEATS):
            with record_function("product"):
                products.launch()
            products.wait()
    whole = now() - start
    reported = [event.device_time_total for event in on_host(profile, "aten::mm")]
    longest = max(reported, default=0)
    probe.expect(
        longest <= 2 * whole,
        f"no product takes longer on the device than the whole profile, {whole:.0f} us",
        f"one took {longest:.0f} us",
    )
    # A trace rightly shows only the copies of an operator that falls back.
    if way == "trace" and on_host(profile, "aten::_to_cpu"):
        return
    least = min(least, products.least_time())
    if least < WORTH_TIMING_MICROSECONDS / 2:
        probe.skip("inconclusive", "no product takes long enough to be timed")
    probe.expect(
        longest >= least / 20,
        f"a product that takes at least {least:.0f} us with its wait has a device time near that",
        f"the longest is {longest:.1f} us",
    )


def goes_to_its_operator(probe: Probe) -> None:
    products, host = Products(probe), probe.host_small([64, 64])
    values = probe.upload(host)
    with profiling(probe, "trace") as profile:
        for _ in range(REPEATS):
            with record_function("busy"):
                products.launch()
            with record_function("idle"):
                values.t()
                host @ host
        products.wait()
    for name, is_right in (("busy", bool), ("idle", lambda time: time == 0)):
        times = [event.device_time_total for event in on_host(profile, name)]
        what = "a product on the device has" if name == "busy" else "a view and a product on the CPU have no"
        probe.expect(
            len(times) == REPEATS and all(map(is_right, times)), f"{what} device time", f"{times} us"
        )


def names_its_device(probe: Probe) -> None:
    products = Products(probe)
    with profiling(probe, "trace") as profile:
        products.launch()
        products.wait()
    indices = {event.device_index for event in on_device(profile)}
    probe.expect_equal(indices, {torch.device(probe.device).index}, "the set of devices in the trace")
