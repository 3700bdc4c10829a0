"""How many faults a run finds that nobody planted by hand. docs/explanation/performance.md has the method."""

import collections
import dataclasses
import json
import multiprocessing
import os
import random
import subprocess
import warnings
from pathlib import Path
from typing import Any

from benchmarks.measure import Bench

ROOT = Path(__file__).parents[2]
SECONDS_TO_DRAW = 30


def case_of(operator: str) -> str:
    return f"ops.aten.{operator}/dtype=float32"


def backend_with(bench: Bench, mutants: list[dict[str, Any]]) -> list[str]:
    """The flags of a run on these mutants."""
    file = bench.folder / "mutants.json"
    file.write_text(json.dumps(mutants))
    path = f"{ROOT}:{os.environ.get('PYTHONPATH', '')}"
    return [
        "--backend=benchmarks.mutation.backend",
        f"--env=OPENREG_MUTANTS={file}",
        f"--env=PYTHONPATH={path}",
    ]


def failed_cases(bench: Bench, mutants: list[dict[str, Any]], depth: str) -> set[str]:
    cases = [case_of(mutant["operator"]) for mutant in mutants]
    results = bench.report(*backend_with(bench, mutants), f"--depth={depth}", only=cases)["results"]
    return {result["id"] for result in results if result["outcome"] in ("fail", "crash")}


def draw_apart(name: str, kinds: list[str], calls: list[Any], seed: float) -> dict[str, Any] | None:
    """A mutant of the first kind that shows. A child draws it, since a witness may crash a CPU kernel."""
    from benchmarks.mutation.witnesses import draw

    context = multiprocessing.get_context("fork")
    reader, writer = context.Pipe(duplex=False)

    def send() -> None:
        chance = random.Random(seed)
        for kind in kinds:
            if mutant := draw(name, kind, calls, chance):
                writer.send(dataclasses.asdict(mutant))
                return

    child = context.Process(target=send)
    child.start()
    child.join(SECONDS_TO_DRAW)
    child.kill()
    child.join()
    return reader.recv() if child.exitcode == 0 and reader.poll() else None


def draw_round(
    calls: dict[str, Any], drawn: collections.Counter[str], chance: random.Random, most: int
) -> list[dict[str, Any]]:
    """At most one mutant for each operator, of the kind that is rarest so far among those that show in it."""
    from benchmarks.mutation.mutants import KINDS

    mutants: list[dict[str, Any]] = []
    for name in chance.sample(sorted(calls), len(calls)):
        kinds = sorted(KINDS, key=lambda kind: (drawn[kind], chance.random()))
        if len(mutants) < most and (mutant := draw_apart(name, kinds, calls[name], chance.random())):
            drawn[mutant["kind"]] += 1
            mutants.append(mutant)
    return mutants


def operator_calls(bench: Bench, glob: str) -> dict[str, Any]:
    """The calls from which mutants of the operators that match are drawn."""
    import torch

    from benchmarks.mutation.samples import sample_calls

    # A pool of threads would not survive the forks.
    torch.set_num_threads(1)
    # PyTorch's samples provoke its warnings on purpose.
    warnings.simplefilter("ignore")
    bench.record_samples()
    listed = subprocess.run(
        ["openreg-conform", "list", "--only", case_of(glob)], capture_output=True, text=True, check=True
    ).stdout
    return sample_calls(
        {
            word.removeprefix("ops.aten.").partition("/")[0]
            for word in listed.split()
            if word.startswith("ops.aten.")
        }
    )


def run(bench: Bench) -> None:
    wanted, seed = (
        int(os.environ.get("OPENREG_MUTANT_COUNT", "1000")),
        int(os.environ.get("OPENREG_MUTANT_SEED", "0")),
    )
    calls = operator_calls(bench, os.environ.get("OPENREG_MUTANT_OPERATORS", "*"))
    chance = random.Random(seed)
    drawn: collections.Counter[str] = collections.Counter()
    counted: collections.Counter[str] = collections.Counter()
    missed = {depth: collections.Counter[str]() for depth in ("standard", "deep")}
    while counted.total() < wanted:
        mutants = draw_round(calls, drawn, chance, wanted - counted.total())
        counted.update(mutant["kind"] for mutant in mutants)
        # A deep run makes more calls of every kind, so it gets only those that are left.
        for depth, misses in missed.items():
            failed = failed_cases(bench, mutants, depth) if mutants else set()
            mutants = [mutant for mutant in mutants if case_of(mutant["operator"]) not in failed]
            misses.update(mutant["kind"] for mutant in mutants)
            for mutant in mutants:
                print(f"  missed at {depth}: {json.dumps(mutant)}", flush=True)
    for kind, count in sorted(counted.items()):
        print(
            f"  {kind:<16} {count:4} mutants; found: "
            + ", ".join(f"{count - misses[kind]} at {depth}" for depth, misses in missed.items())
        )
    for depth, target in (("standard", 0.9), ("deep", 0.97)):
        bench.show(
            f"found at {depth}", 1 - missed[depth].total() / wanted, f"{wanted} mutants", at_least=target
        )
