"""What the tests of installed copies share."""

import os
import re
import subprocess
import sys
import venv
from pathlib import Path

from tests.support.paths import BUILD

# A vendor's shell has nothing of ./dev's.
OUTSIDE = {
    "PYTHONPATH": None,
    "OPENREG_CONFORM_COMMAND": None,
    "PATH": os.pathsep.join(entry for entry in os.get_exec_path() if Path(entry) != BUILD / "bin"),
}
SITE = "lib/python{}.{}/site-packages".format(*sys.version_info)
# Cases of each kind of installed part: C++ and Python probes, the extension and the operator files.
SAMPLE = ["tensor.fill", "tensor.printing", "opaque.torchbind", "ops.aten.add.Tensor/dtype=float32"]


def compiler():
    return re.search(r"^CMAKE_CXX_COMPILER:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)[1]


def command(*words, env=None, cwd=None):
    variables = {**os.environ, **OUTSIDE, **(env or {})}
    variables = {key: str(value) for key, value in variables.items() if value is not None}
    return subprocess.run(
        words, env=variables, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def output_of(*words, **options):
    done = command(*words, **options)
    assert done.returncode == 0, done.stdout
    return done.stdout


def new_environment(folder, *, sees_ours):
    """A venv, which may see this interpreter's packages: PyTorch and pip among them."""
    venv.create(folder, symlinks=True)
    if sees_ours:
        (folder / SITE / "ours.pth").write_text(f"{Path(sys.prefix, SITE)}\n")
    return folder / "bin/python"
