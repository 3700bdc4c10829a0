"""PyTorch's samples for sparse and jagged tensors.

Importing their database changes PyTorch's global flags and asks every device about itself, so they are made
in a process of their own, which has no backend.
"""

import functools
import importlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch

from openreg_conform import opinfo
from openreg_conform.probes import HarnessError, Probe

MOST_SAMPLES = 24

Arguments = tuple[tuple[Any, ...], dict[str, Any]]


def samples_for(probe: Probe, case_file: Path) -> list[Arguments]:
    """Those of the case's `operator` and `layout`. Those of the file's other cases are made with them."""
    samples, error = _samples_of_file(case_file)
    if error:
        raise HarnessError(f"PyTorch's samples could not be made: {error}")
    return samples.get((probe.text("operator"), probe.text("layout")), [])


@functools.cache
def _samples_of_file(case_file: Path) -> tuple[dict[tuple[str, str], list[Arguments]], str]:
    """Or an error, which is returned so that it is cached too."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "samples.pt")
        made = subprocess.run(
            [sys.executable, "-m", __name__, case_file, out],
            env=os.environ | {"TORCH_DEVICE_BACKEND_AUTOLOAD": "0", "PYTHONPATH": os.pathsep.join(sys.path)},
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        if made.returncode != 0:
            return {}, f"exit code {made.returncode}, {made.stderr[-300:]}"
        return torch.load(out, weights_only=False), ""


def _samples(entry: opinfo.Entry, layout: str) -> list[Arguments]:
    opinfo.seed_for(opinfo.name_of(entry), layout)
    try:
        # Those of the jagged database are jagged already, and most operators have only dense ones.
        samples = list(getattr(entry, f"sample_inputs_sparse_{layout}")("cpu", torch.float32))
    except (AttributeError, NotImplementedError):
        samples = list(entry.sample_inputs_func(entry, "cpu", torch.float32, False))
    spread = samples[:: len(samples) // MOST_SAMPLES + 1]
    return [((sample.input, *sample.args), sample.kwargs) for sample in spread]


def _write(case_file: Path, out: Path) -> None:
    dense = opinfo.load_entries()
    jagged = importlib.import_module("torch.testing._internal.opinfo.definitions.nested").njt_op_db
    samples = {}
    for case in json.loads(case_file.read_text())["cases"]:
        settings = {key: [value] for key, value in case.get("parameters", {}).items()} | case.get(
            "matrix", {}
        )
        for layout in settings["layout"] if "operator" in settings else ():
            for entry in jagged if layout == "jagged" else dense:
                if opinfo.name_of(entry) in settings["operator"]:
                    samples[opinfo.name_of(entry), layout] = _samples(entry, layout)
    # With PyTorch's default protocol, early releases of Python 3.12 cannot pickle a memory format.
    torch.save(samples, out, pickle_protocol=4)


if __name__ == "__main__":
    _write(*map(Path, sys.argv[1:]))
