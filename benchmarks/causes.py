"""How many causes a run reports for one planted fault, and whether the true one is first."""

import json
import os
import random
import statistics
import subprocess
from pathlib import Path

from benchmarks.measure import Bench

TABLES = Path(__file__).parents[1] / "reference_backend/faults/table"
AREAS = [
    "registration",
    "device",
    "tensor",
    "copy",
    "view",
    "storage",
    "memory",
    "streams",
    "rng",
    "serialization",
    "fallback",
    "autograd",
    "amp",
]


def run(bench: Bench) -> None:
    faults = {
        name: entry
        for file in sorted(TABLES.glob("*.json"))
        for name, entry in json.loads(file.read_text()).get("faults", {}).items()
        if not entry.get("long") and not entry.get("flags")
    }
    count = min(int(os.environ.get("OPENREG_CAUSE_COUNT", len(faults))), len(faults))
    counts, first = [], 0
    for name in random.Random(0).sample(sorted(faults), count):
        caught_by = faults[name]["caught_by"]
        # A whole run for each fault would take days.
        only = ["ops.aten.*mm.*/dtype=float32", "ops.aten.*add*.Tensor/dtype=float32", *caught_by]
        only += AREAS
        command = ["openreg-conform", "--backend", "openreg_faults", "--env", f"OPENREG_FAULT={name}"]
        command += ["--depth", "quick", "--timeout", "10", *(f"--only={each}" for each in only)]
        subprocess.run(command, cwd=bench.folder, capture_output=True, check=False)
        report = bench.folder / "conformance-report/report.json"
        causes = json.loads(report.read_text())["causes"] if report.exists() else []
        is_first = bool(causes) and not set(caught_by).isdisjoint(causes[0]["cases"])
        print(f"  {name}: {len(causes)}{'' if is_first else ', the true one not first'}", flush=True)
        counts.append(len(causes))
        first += is_first
    bench.show("causes, the median", statistics.median(counts), "one fault", at_most=1)
    bench.show("the true one is first", first / count, f"{count} faults", at_least=0.9)
