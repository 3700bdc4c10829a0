"""Runs the benchmarks, and prints each figure as a ratio to something timed in the same run."""

import argparse
import importlib
import multiprocessing
import pkgutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.measure import Bench


def run(name: str, bench: Bench) -> None:
    importlib.import_module(f"benchmarks.{name}").run(bench)


def main() -> int:
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    known = [module.name for module in modules if module.name not in ("__main__", "measure")]
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(known)}; default all")
    parser.add_argument("--repeats", type=int, default=3, help="each time is the best of this many")
    options = parser.parse_args()
    for name in options.names:
        if name not in known:
            parser.error(f"there is no benchmark '{name}'; choose from {', '.join(known)}")

    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), options.repeats)
        for name in options.names or known:
            print(f"\n{name}", flush=True)
            # A process for each, since Linux counts a parent's peak of memory in that of its children.
            with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as apart:
                apart.submit(run, name, bench).result()
    return 0


if __name__ == "__main__":
    sys.exit(main())
