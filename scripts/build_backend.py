"""The build backend: scikit-build-core, pointed at the PyTorch of the environment that is installed into.

Installers hide that environment from an isolated build, and would give it a PyTorch of their own choice.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

from packaging.requirements import Requirement
from packaging.version import Version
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

# With .dev0 it takes in nightly and patched builds, so that an installer leaves a vendor's PyTorch alone.
SUPPORTED_TORCH = Requirement("torch>=2.10.0.dev0")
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


def python_of_uv() -> str | None:
    """What the uv that runs this build installs into. It tells the build nothing, so it is asked."""
    uv = Path(f"/proc/{os.getppid()}")
    if "UV" not in os.environ or not (uv / "exe").samefile(os.environ["UV"]):
        return None
    words, entries = (os.fsdecode((uv / name).read_bytes()).split("\0") for name in ("cmdline", "environ"))
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("-p", "--python", action="append", default=[])
    parser.add_argument("--system", action="append_const", const="--system", default=[])
    given = parser.parse_known_args(words[1:])[0]
    asked = subprocess.run(
        [os.environ["UV"], "python", "find", *given.system[:1], *given.python[-1:]],
        cwd=uv / "cwd",
        env=dict(entry.split("=", 1) for entry in entries if "=" in entry),
        capture_output=True,
        text=True,
    )
    return str((uv / "cwd").resolve() / asked.stdout.strip()) if asked.returncode == 0 else None


def python_of_installer() -> str | None:
    """The target of an installer that builds in a temporary environment. pip builds in the target itself."""
    if "PYTHONNOUSERSITE" in os.environ:
        return None
    activated = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
    python = python_of_uv() or (activated and f"{activated}/bin/python")
    return python if python and Path(python).exists() else None


def find_target() -> Target | None:
    """The first of this interpreter, the same unhidden, and the installer's target that has PyTorch."""
    candidates: list[tuple[str, tuple[str, ...]]] = [(sys.executable, ()), (sys.executable, HIDING)]
    if python := python_of_installer():
        candidates.append((python, HIDING))
    for python, hidden_by in candidates:
        variables = {name: value for name, value in os.environ.items() if name not in hidden_by}
        asked = subprocess.run([python, "-c", QUESTION], env=variables, capture_output=True, text=True)
        answer = asked.stdout.split()[-2:]
        if asked.returncode == 0 and answer[0] == sys.implementation.cache_tag:
            return Target(python, hidden_by, answer[1])
    return None


def supported_target() -> Target | None:
    target = find_target()
    if target and not SUPPORTED_TORCH.specifier.contains(target.version, prereleases=True):
        sys.exit(
            f"{target.python} has PyTorch {target.version}, and openreg-conform needs {SUPPORTED_TORCH}. "
            "It stops here, so that pip does not replace that PyTorch."
        )
    return target


class Dependencies:
    """The provider of the project's dependencies, which scikit-build-core calls."""

    def build_state(self, state: str) -> None:
        self._is_sdist = state == "sdist"

    def dynamic_metadata(self, _settings: object, _project: object) -> dict[str, list[str]]:
        torch = str(SUPPORTED_TORCH)
        if not self._is_sdist and (target := supported_target()):
            major, minor = Version(target.version).release[:2]
            torch = f"torch>={major}.{minor}.0.dev0,<{major}.{minor + 1}"
        return {"dependencies": [torch, "numpy"]}

    def dynamic_wheel(self, _settings: object) -> dict[str, bool]:
        return {"dependencies": True}


def get_requires_for_build_wheel(config_settings: Settings = None) -> list[str]:
    missing = [] if supported_target() else [str(SUPPORTED_TORCH), "numpy"]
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
