"""The build backend: scikit-build-core, pointed at the PyTorch of the environment that is installed into.

pip hides that environment from an isolated build, and would give it a PyTorch of its own choice instead.
"""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

from packaging.requirements import Requirement
from scikit_build_core import build
from scikit_build_core.build import (
    build_sdist,
    get_requires_for_build_sdist,
    prepare_metadata_for_build_wheel,
)

__all__ = [
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_wheel",
]

Settings = dict[str, Any] | None

# How pip isolates.
HIDING = ("PYTHONPATH", "PYTHONNOUSERSITE")
# It does not import torch, which would load the vendor's backend.
QUESTION = """
import importlib.util, pathlib, runpy, sys
package = pathlib.Path(importlib.util.find_spec("torch").origin).parent
print(sys.implementation.cache_tag, runpy.run_path(str(package / "version.py"))["__version__"])
"""


class Target(NamedTuple):
    python: str
    hidden_by: tuple[str, ...]
    version: str


def supported_torch() -> Requirement:
    (written,) = re.findall(r'"(torch[<>=].*?)"', (Path(__file__).parents[1] / "pyproject.toml").read_text())
    return Requirement(written)


def find_target() -> Target | None:
    """The first of this interpreter, the same unhidden, and the activated environment that has PyTorch."""
    candidates: list[tuple[str, tuple[str, ...]]] = [(sys.executable, ()), (sys.executable, HIDING)]
    # Other installers build in a temporary environment. pip's is the target itself, which has had its say.
    activated = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
    if activated and "PYTHONNOUSERSITE" not in os.environ and Path(activated, "bin/python").exists():
        candidates.append((f"{activated}/bin/python", HIDING))
    for python, hidden_by in candidates:
        variables = {name: value for name, value in os.environ.items() if name not in hidden_by}
        asked = subprocess.run([python, "-c", QUESTION], env=variables, capture_output=True, text=True)
        answer = asked.stdout.split()[-2:]
        if asked.returncode == 0 and answer[0] == sys.implementation.cache_tag:
            return Target(python, hidden_by, answer[1])
    return None


def supported_target() -> Target | None:
    target, supported = find_target(), supported_torch()
    if target and not supported.specifier.contains(target.version, prereleases=True):
        sys.exit(
            f"{target.python} has PyTorch {target.version}, and openreg-conform needs {supported}. "
            "It stops here, so that pip does not replace that PyTorch."
        )
    return target


def get_requires_for_build_wheel(config_settings: Settings = None) -> list[str]:
    missing = [] if supported_target() else [str(supported_torch()), "numpy"]
    return [*build.get_requires_for_build_wheel(config_settings), *missing]


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    settings = dict(config_settings or {})
    if target := supported_target():
        print(f"Building against PyTorch {target.version} of {target.python}", flush=True)
        settings.setdefault("cmake.define.Python_EXECUTABLE", target.python)
        for name in target.hidden_by:
            os.environ.pop(name, None)
    return build.build_wheel(wheel_directory, settings, metadata_directory)
