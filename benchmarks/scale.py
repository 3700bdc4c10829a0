"""How the journal, the merge and the reports grow with the number of results."""

import json
from pathlib import Path

from benchmarks.measure import RUN, Bench, Cost

FEW, MANY = 20_000, 200_000
IN_A_MATRIX = 10_000
SHARDS = 4


def write_cases(folder: Path, count: int) -> None:
    cases = [
        {
            "id": f"bench.trivial_{number}",
            "requirement": "guard-is-privateuse1",
            "probe": "guard_type",
            "matrix": {"number": list(range(IN_A_MATRIX))},
        }
        for number in range(count // IN_A_MATRIX)
    ]
    folder.mkdir()
    (folder / "cases.json").write_text(json.dumps({"format": 1, "cases": cases}))


def costs(bench: Bench, count: int) -> dict[str, Cost]:
    cases, out = bench.folder / f"cases-{count}", bench.folder / f"run-{count}"
    write_cases(cases, count)
    check = (*RUN, "--no-python", "--cases", cases, "--only", "bench")
    shards = [bench.folder / f"shard-{count}-{number}" for number in range(SHARDS)]
    for number, shard in enumerate(shards, 1):
        bench.cost(*check, "--shard", f"{number}/{SHARDS}", "--out", shard)
    commands = {
        "a run, with its journal and reports": (*check, "--out", out),
        "resuming it from the journal": (*check, "--out", out, "--resume"),
        "merging its shards": ("openreg-conform", "merge", *shards, "--out", bench.folder / "merged"),
        "rendering its reports": ("openreg-conform", "report", out),
    }
    return {
        label: min((bench.cost(*command) for _ in range(bench.repeats)), key=lambda cost: cost.seconds)
        for label, command in commands.items()
    }


def run(bench: Bench) -> None:
    few = costs(bench, FEW)
    for label, cost in costs(bench, MANY).items():
        ratio = cost.seconds / few[label].seconds
        bench.show(
            f"{MANY} results: {label}", ratio, f"for {FEW}", at_most=12, detail=f"{cost.seconds:.2f} s"
        )
        bench.show(
            "  its largest process",
            cost.megabytes / 500,
            "500 MB",
            at_most=1,
            detail=f"{cost.megabytes:.0f} MB",
        )
