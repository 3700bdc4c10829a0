"""What recording adds to the bundled decoder."""

import sys
import timeit
from pathlib import Path

import openreg_conform

from benchmarks.measure import Bench
from cases.workload import bundled

REPEATS = 100


def run(bench: Bench) -> None:
    steps = bundled.workloads()
    for name in ("decoder_inference", "decoder_training"):

        def plain(name: str = name) -> float:
            return timeit.timeit(steps[name], number=REPEATS)

        def recorded(name: str = name) -> float:
            start = timeit.default_timer()
            with openreg_conform.record(bench.folder / "recorded", name):
                plain()
            return timeit.default_timer() - start

        usual, longer = bench.best(plain), bench.best(recorded)
        bench.show(
            f"{name}, {REPEATS} times in a block",
            longer / usual,
            "unrecorded",
            at_most=3,
            detail=f"{longer:.3f} s",
        )

    folder = str(Path(bundled.__file__).parent)
    program = (
        f"import sys; sys.path.append({folder!r}); import bundled; bundled.workloads()['decoder_training']()"
    )
    usual = bench.seconds(sys.executable, "-c", program)
    longer = bench.seconds(
        "openreg-conform", "record", "--out", "recorded", "--", sys.executable, "-c", program
    )
    bench.show(
        "a whole program that trains it", longer / usual, "unrecorded", at_most=3, detail=f"{longer:.3f} s"
    )
