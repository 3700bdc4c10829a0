"""How many planted faults in streams, memory, copies and views the random programs find by themselves."""

import os
from pathlib import Path

from benchmarks.causes import TABLES, quick_faults
from benchmarks.measure import Bench

AREAS = ("streams", "memory", "copy", "view", "storage")
FAULTS = {"fail", "crash", "timeout"}
LIBRARY = Path(os.environ["OPENREG_CONFORM_COMMAND"]).parents[1] / "lib/openreg-conform/libopenreg_faults.so"


def outcomes_with(bench: Bench, fault: str, *flags: str) -> set[str]:
    backend = (f"--backend={LIBRARY}", "--no-python", f"--env=OPENREG_FAULT={fault}", "--timeout=5")
    results = bench.report(*backend, *flags, only=["programs.*=short", "programs.long_chains"])["results"]
    return {result["outcome"] for result in results if result["area"] == "programs"}


def run(bench: Bench) -> None:
    for area in AREAS:
        # Programs judge values alone, and do not go through the device module.
        faults = quick_faults(TABLES / f"{area}.json")
        names = [name for name, entry in faults.items() if entry["silent"] and not entry.get("python")]
        found, blocked = [], []
        for name in names:
            outcomes = outcomes_with(bench, name, "--fail-fast")
            # A case that the programs only use has failed first.
            if "not_run" in outcomes and not outcomes & FAULTS:
                outcomes = outcomes_with(bench, name)
            if outcomes & FAULTS:
                found.append(name)
            elif "blocked" in outcomes:
                blocked.append(name)
        missed = [name for name in names if name not in found + blocked]
        print(f"  {area}: {len(found)} of {len(names)} found, and {len(blocked)} fail a case that they need")
        print(f"    missed: {', '.join(missed)}", flush=True)
