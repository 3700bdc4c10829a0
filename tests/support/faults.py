"""The table of planted faults, and how to run one."""

import json
from importlib.metadata import version

import pytest
from packaging.version import Version

from tests.support.paths import FAULTS_LIBRARY, ROOT

FOLDER = ROOT / "reference_backend/faults"
OWN_CASES = ROOT / "reference_backend/cases"

# The reference has no kernels for strided nested tensors, and no case would check them.
UNCHECKED = {"nested"}


def is_torch_before(release):
    return Version(version("torch")).release < Version(release).release


# Without PyTorch's registry for a Kineto plugin, the reference and its variants have none.
ABSENT_ON_THIS_TORCH = {"profiler_trace"} if is_torch_before("2.12") else set()


def read_table(kind):
    entries = {}
    for file in sorted(FOLDER.glob("table/*.json")):
        for name, entry in json.loads(file.read_text()).get(kind, {}).items():
            assert name not in entries, f"{file} repeats {name}"
            entries[name] = entry
    return entries


FAULTS = read_table("faults")


def memory_marks(name):
    return [pytest.mark.much_memory] if "large" in FAULTS[name].get("flags", []) else []


def run_fault(cli, name, *flags, only=(), python=False):
    """Under the native host, which starts sooner, unless the fault or its cases need Python."""
    entry = FAULTS[name]
    if is_torch_before(entry.get("torch_since", "0")):
        pytest.skip(f"what it breaks needs PyTorch {entry['torch_since']}")
    backend = ["openreg_faults"] if python or entry.get("python") else [FAULTS_LIBRARY, "--no-python"]
    if "config" in entry:
        (cli.folder / "fault.json").write_text(json.dumps({"format": 1, **entry["config"]}))
        flags = ("--config", "fault.json", *flags)
    flags = (*entry.get("flags", []), "--cases", OWN_CASES, *flags)
    return cli.check(*backend, "--env", f"OPENREG_FAULT={name}", *flags, only=only)
