"""How many causes a run reports for one fault, and whether the true one is first."""

import collections
import json
import os
import random
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.measure import Bench
from benchmarks.mutation import backend_with, case_of, draw_round, operator_calls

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
EVERYDAY_OPERATORS = [case_of(name) for name in ("mm.default", "add.Tensor", "sum.default", "exp.default")]
MOST_CALLERS = 12


@dataclass
class Fault:
    name: str
    flags: list[str]
    own_cases: list[str]


def family_of(overload: str) -> str:
    return overload.removeprefix("aten::").removeprefix("ops.aten.").partition(".")[0].removesuffix("_")


def cases_by_operator_called(bench: Bench) -> dict[str, set[str]]:
    bench.report("--backend=reference", "--depth=quick", only=[case_of("*")])
    callers = collections.defaultdict(set)
    for line in (bench.folder / "conformance-report/journal.jsonl").read_text().splitlines():
        result = json.loads(line)
        for overload in result.get("reached", []):
            callers[family_of(overload)].add(result["id"])
    return callers


def quick_faults(table: Path) -> dict[str, Any]:
    """Without those that are slow, or that some PyTorch lacks."""
    entries = json.loads(table.read_text()).get("faults", {})
    return {name: entry for name, entry in entries.items() if not entry.keys() & {"long", "torch_since"}}


def planted_faults(chance: random.Random) -> Iterator[Fault]:
    entries = [item for table in sorted(TABLES.glob("*.json")) for item in quick_faults(table).items()]
    for name, entry in chance.sample(entries, len(entries)):
        flags = ["--backend=openreg_faults", f"--env=OPENREG_FAULT={name}", *entry.get("flags", [])]
        yield Fault(name, [*flags, f"--cases={TABLES.parents[1] / 'cases'}"], entry["caught_by"])


def mutants(bench: Bench, count: int, chance: random.Random) -> Iterator[Fault]:
    for mutant in draw_round(operator_calls(bench, "*"), collections.Counter(), chance, count):
        name = mutant["operator"]
        yield Fault(f"{mutant['kind']} in {name}", backend_with(bench, [mutant]), [case_of(name)])


def run(bench: Bench) -> None:
    chance = random.Random(0)
    callers = cases_by_operator_called(bench)
    count = os.environ.get("OPENREG_CAUSE_COUNT")
    planted = list(planted_faults(chance))[: int(count) if count else None]
    for kind, faults in (("planted faults", planted), ("mutants", mutants(bench, len(planted) // 4, chance))):
        counts, first = [], 0
        for fault in faults:
            # A whole run for each fault would take days.
            calling = sorted({case for own in fault.own_cases for case in callers.get(family_of(own), ())})
            only = [*fault.own_cases, *chance.sample(calling, min(len(calling), MOST_CALLERS))]
            report = bench.report(*fault.flags, "--timeout=10", only=[*only, *EVERYDAY_OPERATORS, *AREAS])
            # The mutation benchmark counts those that are not found.
            if causes := report["causes"]:
                is_first = not set(fault.own_cases).isdisjoint(causes[0]["cases"])
                print(
                    f"  {fault.name}: {len(causes)}{'' if is_first else ', the true one not first'}",
                    flush=True,
                )
                counts.append(len(causes))
                first += is_first
        bench.show("causes, the median", statistics.median(counts), "one fault", at_most=1)
        bench.show("the true one is first", first / len(counts), f"{len(counts)} {kind}", at_least=0.9)
