"""Timing and printing, shared by the benchmarks."""

import functools
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Bench:
    folder: Path
    repeats: int

    def best(self, measure: Callable[[], float]) -> float:
        """The least of several times: noise only ever adds."""
        return min(measure() for _ in range(self.repeats))

    def seconds(self, *command: object) -> float:
        """The wall time of a command, which must succeed."""

        def once() -> float:
            start = time.perf_counter()
            subprocess.run(list(map(str, command)), cwd=self.folder, stdout=subprocess.DEVNULL, check=True)
            return time.perf_counter() - start

        return self.best(once)

    @functools.cached_property
    def import_torch(self) -> float:
        seconds = self.seconds(sys.executable, "-c", "import torch")
        print(f'  python -c "import torch": {seconds:.2f} s')
        return seconds

    def show(
        self, label: str, ratio: float, of: str, *, at_most: float | None = None, detail: str = ""
    ) -> None:
        target = (
            "" if at_most is None else f"{'met' if ratio <= at_most else 'MISSED'}: at most {at_most:.3g}x"
        )
        print(f"  {label:<52} {ratio:8.3f}x {of:<14} {detail:<14} {target}".rstrip(), flush=True)

    def show_against_import(self, label: str, seconds: float, *, at_most: float | None = None) -> None:
        self.show(
            label, seconds / self.import_torch, "import torch", at_most=at_most, detail=f"{seconds:.3f} s"
        )
