"""What `shadow` adds to a decoder, against its runs on the CPU and on the reference backend together."""

import contextlib
import functools
import os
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


def run(bench: Bench) -> None:
    torch.set_num_threads(1)
    # First, or the memory that the wide decoder has freed would take up a leak.
    step = step_of("train", 64, "openreg")
    sizes = []
    with openreg_conform.shadow("reference", out=bench.folder / "shadow"):
        for repeats in (10, 90):
            timeit.timeit(step, number=repeats)
            sizes.append(resident_megabytes())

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
    bench.show(
        "memory after 200 steps", sizes[1] / sizes[0], "after 20", at_most=1.02, detail=f"{sizes[1]:.0f} MB"
    )
