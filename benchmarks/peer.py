"""The float32 sweep against the OpInfo forward suite of TorchCTS, where that is installed."""

import importlib.util
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from benchmarks.measure import Bench

MANIFEST = """
import torch

manifest = {
    "manifest_version": 1,
    "device_name": "openreg",
    "backend_import": "openreg_reference",
    "supported_dtypes": {torch.float32: True},
    "capabilities": {"inference": True},
}
"""
SUITE = "torchcts.opinfo.test_opinfo_forward"
TALLY = "samples.txt"


def pytest_collection_finish() -> None:
    """This module is also a plugin of the peer's run, in which it counts each sample that is tried."""
    suite: Any = sys.modules[SUITE]
    prepare = suite.prepare_sample
    tally = os.open(TALLY, os.O_WRONLY | os.O_CREAT | os.O_APPEND)

    def counting(*arguments: object, **options: object) -> object:
        os.write(tally, b".")
        return prepare(*arguments, **options)

    suite.prepare_sample = counting


def samples_per_second(package: Path, folder: Path) -> float:
    folder.mkdir()
    (folder / "manifest.py").write_text(MANIFEST)
    paths = os.pathsep.join([str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")])
    suite = package.parent / f"{SUITE.replace('.', '/')}.py"
    flags = [
        str(suite),
        f"--confcutdir={package}",
        "-p",
        "benchmarks.peer",
        "--device",
        "openreg",
        "--non-interactive",
    ]
    start = time.perf_counter()
    # Its verdict does not matter here.
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *flags],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": paths},
        capture_output=True,
        text=True,
        check=False,
    )
    seconds = time.perf_counter() - start
    if done.returncode not in (0, 1):
        raise RuntimeError(f"TorchCTS did not run:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    samples = (folder / TALLY).stat().st_size
    print(f"  TorchCTS: {samples} samples in {seconds:.1f} s")
    return samples / seconds


def run(bench: Bench) -> None:
    found = importlib.util.find_spec("torchcts")
    if found is None or found.origin is None:
        print("  not measured; it needs: pip install --no-deps torchcts==0.4.1 psutil expecttest")
        return
    sweep = bench.check("--only", "ops.*/dtype=float32")
    calls = sum(result.get("calls", 0) for result in sweep.results)
    print(f"  the float32 sweep: {calls} calls in {sweep.seconds:.1f} s")
    ratio = calls / sweep.seconds / samples_per_second(Path(found.origin).parent, bench.folder / "peer")
    bench.show("calls checked in a second", ratio, "TorchCTS", at_least=50)
