"""The exported trace, which is what users look at."""

import json
from typing import Any

import torch
from openreg_conform.probes import Probe
from torch.profiler import record_function

from .profiles import Products, new_profile, now, profiling

Event = dict[str, Any]

DEVICE_CATEGORIES = {"kernel", "gpu_memcpy", "gpu_memset"}
# The device's clock is only matched to the host's.
SKEW_MICROSECONDS = 10_000


def exported(probe: Probe, profile: Any) -> list[Event]:
    file = probe.scratch / "trace.json"
    with probe.step("export_chrome_trace, and reading that as JSON"):
        profile.export_chrome_trace(str(file))
        events: list[Event] = json.loads(file.read_text(errors="replace"))["traceEvents"]
    file.unlink()
    return [event for event in events if event.get("ph") == "X"]


def work(probe: Probe, products: Products) -> None:
    with record_function("work"):
        probe.upload(probe.host_small([64, 64]))
        products.launch()
        products.wait()


def trace_of_work(probe: Probe, products: Products) -> list[Event]:
    with profiling(probe, "trace") as profile:
        work(probe, products)
    return exported(probe, profile)


def activities_in(probe: Probe, events: list[Event]) -> list[Event]:
    activities = [event for event in events if event.get("cat") in DEVICE_CATEGORIES]
    categories = sorted({str(event.get("cat")) for event in events})
    probe.expect(activities, "the trace has a kernel or a copy", f"its categories are {categories}")
    return activities


def expect_within_the_work(probe: Probe, events: list[Event]) -> None:
    span = next(event for event in events if event["name"] == "work" and event["cat"] == "user_annotation")
    for activity in activities_in(probe, events):
        start, duration = activity["ts"] - span["ts"], activity["dur"]
        probe.expect(
            duration >= 0
            and start >= -SKEW_MICROSECONDS
            and start + duration <= span["dur"] + SKEW_MICROSECONDS,
            f"each activity lies within the {span['dur']:.0f} us in which the work was launched and awaited",
            f"{activity['name']!r} starts at {start:.0f} us and lasts {duration:.0f} us",
        )


def has_activity(probe: Probe) -> None:
    activities_in(probe, trace_of_work(probe, Products(probe)))


def has_sane_times(probe: Probe) -> None:
    events = trace_of_work(probe, Products(probe))
    expect_within_the_work(probe, events)
    durations = [activity["dur"] for activity in activities_in(probe, events)]
    probe.expect(max(durations) > 0, "some activity takes time", f"the durations are {durations}")


def is_correlated(probe: Probe) -> None:
    events = trace_of_work(probe, Products(probe))

    def key(event: Event, name: str) -> object:
        return event.get("args", {}).get(name)

    operators = {key(event, "External id") for event in events if event.get("cat") == "cpu_op"} - {None}
    launches = {key(event, "correlation") for event in events if key(event, "External id") in operators}
    linked = [
        key(activity, "External id") in operators or key(activity, "correlation") in launches - {None}
        for activity in activities_in(probe, events)
    ]
    # A driver may do work of its own, which belongs to no operator.
    probe.expect(
        any(linked), "an activity is linked to the operator that launched it", f"none of {len(linked)} is"
    )


def outlast_the_skew(products: Products) -> None:
    start = now()
    while now() - start < 2 * SKEW_MICROSECONDS:
        products.launch()
        products.wait()


def stands_alone(probe: Probe) -> None:
    products = Products(probe)
    trace_of_work(probe, products)
    outlast_the_skew(products)
    expect_within_the_work(probe, trace_of_work(probe, products))


def follows_a_schedule(probe: Probe) -> None:
    products = Products(probe)
    traces: list[list[Event]] = []
    schedule = torch.profiler.schedule(wait=1, warmup=1, active=1, repeat=2)
    with new_profile(
        probe, "trace", schedule=schedule, on_trace_ready=lambda ready: traces.append(exported(probe, ready))
    ) as profile:
        for step in range(6):
            probe.step(f"step {step} of a schedule that waits, warms up and records, twice")
            work(probe, products)
            profile.step()
    probe.expect_equal(len(traces), 2, "the number of traces")
    for events in traces:
        activities_in(probe, events)
