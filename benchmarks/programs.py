"""How many planted faults in streams, memory, copies and views the random programs find by themselves."""

import json

from benchmarks.causes import TABLES
from benchmarks.measure import Bench

AREAS = ("streams", "memory", "copy", "view", "storage")


def run(bench: Bench) -> None:
    for area in AREAS:
        entries = json.loads((TABLES / f"{area}.json").read_text())["faults"]
        # The programs run without Python, and judge values alone: they cannot see a wrong statistic or error.
        names = [name for name, entry in entries.items() if not entry.get("python") and not entry.get("long")]
        found, blocked = [], []
        for name in names:
            flags = ["--backend=openreg_faults", f"--env=OPENREG_FAULT={name}", "--timeout=10"]
            results = bench.report(*flags, only=["programs.*=short", "programs.long_chains"])["results"]
            outcomes = {result["outcome"] for result in results if result["area"] == "programs"}
            if outcomes & {"fail", "crash", "timeout"}:
                found.append(name)
            elif "blocked" in outcomes:
                blocked.append(name)
        missed = [name for name in names if name not in found + blocked]
        print(
            f"  {area}: {len(found)} of {len(names)} found, and {len(blocked)} fail a case that programs need"
        )
        print(f"    missed: {', '.join(missed)}", flush=True)
