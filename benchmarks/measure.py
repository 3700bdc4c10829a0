"""Timing and printing, shared by the benchmarks."""

import functools
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

RUN = ("openreg-conform", "--backend", "reference")


@dataclass
class Cost:
    seconds: float
    megabytes: float  # The peak of the largest process.


@dataclass
class Checked(Cost):
    results: list[dict[str, Any]]


@dataclass
class Bench:
    folder: Path
    repeats: int

    def best(self, measure: Callable[[], float]) -> float:
        """The least of several times: noise only ever adds."""
        return min(measure() for _ in range(self.repeats))

    def cost(self, *command: object, env: dict[str, str] | None = None) -> Cost:
        """Of one run of a command, which must succeed."""
        words = list(map(str, command))
        printed = self.folder / "stdout.txt"
        start = time.perf_counter()
        with printed.open("w") as stdout:
            process = subprocess.Popen(words, cwd=self.folder, stdout=stdout, env=os.environ | (env or {}))
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            print(printed.read_text(errors="replace"), file=sys.stderr)
            raise subprocess.CalledProcessError(process.returncode, words)
        return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024)

    def seconds(self, *command: object) -> float:
        return self.best(lambda: self.cost(*command).seconds)

    def record_samples(self) -> None:
        """`list` has the cases of PyTorch's samples only once a run has recorded them."""
        self.cost(*RUN, "--only", "ops.aten.abs.default/dtype=float32")

    def check(self, *flags: str) -> Checked:
        """The quickest of several runs on the reference backend."""

        def once() -> Checked:
            cost = self.cost(*RUN, *flags)
            report = json.loads((self.folder / "conformance-report/report.json").read_text())
            return Checked(cost.seconds, cost.megabytes, report["results"])

        return min((once() for _ in range(self.repeats)), key=lambda checked: checked.seconds)

    def report(self, *flags: str, only: list[str]) -> dict[str, Any]:
        """Of a run on all cores, which may find failures."""
        command = [
            "openreg-conform",
            f"--jobs={os.cpu_count()}",
            *flags,
            *(f"--only={each}" for each in only),
        ]
        finished = subprocess.run(command, cwd=self.folder, stdout=subprocess.DEVNULL, check=False)
        if finished.returncode > 1:
            raise subprocess.CalledProcessError(finished.returncode, command[:5])
        report: dict[str, Any] = json.loads((self.folder / "conformance-report/report.json").read_text())
        return report

    @functools.cached_property
    def import_torch(self) -> float:
        seconds = self.seconds(sys.executable, "-c", "import torch")
        print(f'  python -c "import torch": {seconds:.2f} s')
        return seconds

    def show(
        self,
        label: str,
        ratio: float,
        of: str,
        *,
        at_most: float | None = None,
        at_least: float | None = None,
        detail: str = "",
    ) -> None:
        target = ""
        if at_most is not None:
            target = f"{'met' if ratio <= at_most else 'MISSED'}: at most {at_most:.3g}x"
        if at_least is not None:
            target = f"{'met' if ratio >= at_least else 'MISSED'}: at least {at_least:.3g}x"
        print(f"  {label:<52} {ratio:8.3f}x {of:<14} {detail:<14} {target}".rstrip(), flush=True)

    def show_against_import(self, label: str, seconds: float, *, at_most: float | None = None) -> None:
        self.show(
            label, seconds / self.import_torch, "import torch", at_most=at_most, detail=f"{seconds:.3f} s"
        )
