"""How many planted faults in streams, memory, copies and views the random programs find by themselves."""

import os
from pathlib import Path

from benchmarks.causes import TABLES, quick_faults
from benchmarks.measure import Bench

AREAS = ("streams", "memory", "copy", "view", "storage")
LIBRARY = Path(os.environ["OPENREG_CONFORM_COMMAND"]).parents[1] / "lib/openreg-conform/libopenreg_faults.so"


def run(bench: Bench) -> None:
    for area in AREAS:
        # Programs judge values alone, and do not go through the device module.
        faults = quick_faults(TABLES / f"{area}.json")
        names = [name for name, entry in faults.items() if entry["silent"] and not entry.get("python")]
        found, blocked = [], []
        for name in names:
            flags = [
                f"--backend={LIBRARY}",
                "--no-python",
                f"--env=OPENREG_FAULT={name}",
                "--timeout=5",
                "--fail-fast",
            ]
            results = bench.report(*flags, only=["programs.*=short", "programs.long_chains"])["results"]
            outcomes = {result["outcome"] for result in results if result["area"] == "programs"}
            if outcomes & {"fail", "crash", "timeout"}:
                found.append(name)
            elif "blocked" in outcomes:
                blocked.append(name)
        missed = [name for name in names if name not in found + blocked]
        print(f"  {area}: {len(found)} of {len(names)} found, and {len(blocked)} fail a case that they need")
        print(f"    missed: {', '.join(missed)}", flush=True)
