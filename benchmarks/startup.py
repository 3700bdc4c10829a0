"""What it costs to start: the program, the first result, and each further worker."""

import json
import subprocess
import time
from pathlib import Path

from benchmarks.measure import RUN, Bench

WORKERS = 40


def write_fresh_cases(folder: Path) -> None:
    case = {
        "id": "bench.fresh",
        "requirement": "guard-is-privateuse1",
        "probe": "guard_type",
        "worker": "fresh",
        "matrix": {"number": list(range(WORKERS + 1))},
    }
    folder.mkdir(exist_ok=True)
    (folder / "fresh.json").write_text(json.dumps({"format": 1, "cases": [case]}))


def fresh_worker(bench: Bench, *flags: str) -> float:
    """From the fork to the reaping, with the load, the initialisation and one trivial case between."""
    cases = bench.folder / "fresh"
    write_fresh_cases(cases)
    one = bench.seconds(*RUN, *flags, "--cases", cases, "--only", "bench.fresh/number=0")
    many = bench.seconds(*RUN, *flags, "--cases", cases, "--only", "bench.fresh")
    return (many - one) / WORKERS


def first_result(bench: Bench) -> float:
    """Until a default run's journal has a line after its header."""
    journal = bench.folder / "first" / "journal.jsonl"
    journal.unlink(missing_ok=True)
    start = time.perf_counter()
    with subprocess.Popen([*RUN, "--out", journal.parent], stdout=subprocess.DEVNULL) as process:
        while not (journal.exists() and journal.read_bytes().count(b"\n") > 1):
            if process.poll() is not None:
                raise RuntimeError("the run ended with no result")
            time.sleep(0.002)
        seconds = time.perf_counter() - start
        process.terminate()
    return seconds


def run(bench: Bench) -> None:
    bench.record_samples()
    bench.show_against_import("--help", bench.seconds("openreg-conform", "--help"))
    bench.show_against_import("list", bench.seconds("openreg-conform", "list"))
    bench.show_against_import("the first result", bench.best(lambda: first_result(bench)), at_most=2)
    bench.show_against_import("a fresh worker with the reference", fresh_worker(bench), at_most=1 / 15)
    bench.show_against_import("the same with --no-python", fresh_worker(bench, "--no-python"), at_most=1 / 15)
