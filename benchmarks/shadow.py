"""What `shadow` adds to a decoder, against its runs on the CPU and on the reference backend together."""

import contextlib
import functools
import os
import statistics
import timeit
from collections.abc import Callable
from pathlib import Path

import openreg_conform
import openreg_reference  # noqa: F401
import torch

from benchmarks.measure import Bench
from cases.workload import bundled


def step_of(task: str, width: int, device: str) -> Callable[[], None]:
    torch.manual_seed(0)
    model = bundled.Decoder(width).to(device)
    text = torch.randint(bundled.WORDS, (4, 129)).to(device)
    optimizer = torch.optim.AdamW(model.parameters())

    def step() -> None:
        if task == "generate":
            bundled.generate(model, text[:1, :16], 16)
        else:
            bundled.train(model, optimizer, text[:, :-1], text[:, 1:])
        model.norm.weight.cpu()

    step()
    return step


def seconds_of(bench: Bench, step: Callable[[], None], flags: list[str] | None = None) -> float:
    """The first step is left out: it brings the weights to the other side."""
    shadow = functools.partial(openreg_conform.shadow, "reference", out=bench.folder / "shadow")
    with contextlib.nullcontext() if flags is None else shadow(flags=flags):
        step()
        return bench.best(lambda: timeit.timeit(step, number=1))


def resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def megabytes_early_and_late(bench: Bench, device: str) -> tuple[float, float]:
    """Of steps 51 to 100 and 951 to 1,000. Medians, since the memory moves by 3% from step to step."""
    step = step_of("train", 64, device)
    sizes = []
    with openreg_conform.shadow("reference", out=bench.folder / "shadow"):
        for _ in range(500):  # Each makes two steps.
            step()
            sizes.append(resident_megabytes())
    return statistics.median(sizes[25:50]), statistics.median(sizes[-25:])


def run(bench: Bench) -> None:
    torch.set_num_threads(1)
    # First, or the memory that the wide decoder has freed would take up a leak.
    memory = {
        "on the CPU": megabytes_early_and_late(bench, "cpu"),
        "on the device": megabytes_early_and_late(bench, "openreg"),
    }

    rows = []
    for task, width in (("generate", 64), ("generate", 768), ("train", 64), ("train", 768)):
        on_cpu, on_device = step_of(task, width, "cpu"), step_of(task, width, "openreg")
        both = seconds_of(bench, on_cpu) + seconds_of(bench, on_device)
        for label, step, flags, most in (
            ("on the CPU", on_cpu, [], 4),
            ("on the device", on_device, ["--no-drift"], 4),
            ("on the device, with drift", on_device, [], None),
        ):
            rows.append((f"{task}, width {width}, {label}", seconds_of(bench, step, flags), both, most))

    # After the summaries that each block has printed.
    for label, seconds, both, most in rows:
        bench.show(label, seconds / both, "both runs", at_most=most, detail=f"{seconds:.3f} s")
    for label, (early, late) in memory.items():
        bench.show(
            f"memory after 1,000 steps {label}",
            late / early,
            "after 100",
            at_most=1.02,
            detail=f"{late:.0f} MB",
        )
