"""`record` and `shadow` put this folder on PYTHONPATH. They start once PyTorch is imported."""

import atexit
import functools
import importlib
import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

# Not resolved: in a build tree this folder is a link.
HERE = Path(__file__).absolute().parent


def start_recorder() -> None:
    # The program's children are not recorded, and of several programs only the first to import PyTorch is.
    folder = os.environ.pop("OPENREG_CONFORM_RECORD", None)
    if not folder:
        return
    try:
        (Path(folder) / "claimed").touch(exist_ok=False)
    except OSError:
        return
    sys.path.insert(0, str(HERE.parents[1]))
    try:
        from openreg_conform import recorder

        recorder.start(folder, keep_values="OPENREG_CONFORM_KEEP_VALUES" in os.environ)
        atexit.register(recorder.stop)
    except Exception as error:
        print(f"openreg-conform: {error}", file=sys.stderr)
    finally:
        sys.path.remove(str(HERE.parents[1]))


def start_shadow() -> None:
    # It stays set: a launcher's child may be the one that makes the calls.
    folder = os.environ.get("OPENREG_CONFORM_SHADOW")
    if not folder or not Path(folder).is_dir():
        return
    # The backend is looked for where a worker would.
    sys.path[:] = [str(HERE.parents[1]), *sys.path, here := str(Path.cwd())]
    try:
        from openreg_conform.shadowing import Shadowing

        shadowing = Shadowing(folder)
    except Exception as error:
        if (Path(folder) / "claimed").exists():
            return
        raise SystemExit(f"openreg-conform: {error}") from None
    finally:
        sys.path.remove(str(HERE.parents[1]))
        del sys.path[-1 - sys.path[::-1].index(here)]
    if not shadowing.has_loaded:
        raise SystemExit(1)
    atexit.register(lambda: shadowing.stop(getattr(sys, "last_value", None)))


def listed_in(variable: str) -> list[str]:
    return list(filter(None, os.environ.get(variable, "").split(",")))


def awaited_packages() -> set[str]:
    """PyTorch, and the backend's: one that imports PyTorch cannot be loaded until that import has ended."""
    names = ["torch", *listed_in("OPENREG_CONFORM_IMPORT_FIRST"), *listed_in("OPENREG_CONFORM_MODULES")]
    if "auto" in names:
        from importlib.metadata import entry_points

        names += [point.module for point in entry_points(group="torch.backends")]
    return {name.partition(".")[0] for name in names}


class AfterTorch:
    """PyTorch is not imported any sooner, since programs set its variables first."""

    def __init__(self) -> None:
        self.awaited = awaited_packages()
        self.is_searching = False
        self.open_imports = 0

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name not in self.awaited or self.is_searching:
            return None
        self.is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.is_searching = False
        loader: Any = spec and spec.loader
        if loader:
            loader.exec_module = functools.partial(self.execute_and_start, loader.exec_module)
        return spec

    def execute_and_start(self, execute: Callable[[ModuleType], None], module: ModuleType) -> None:
        self.open_imports += 1
        try:
            execute(module)
        finally:
            self.open_imports -= 1
        if self.awaited and not self.open_imports and "torch" in sys.modules:
            self.awaited = set()
            start_recorder()
            start_shadow()


def run_the_usual_one() -> None:
    sys.path[:] = [entry for entry in sys.path if Path(entry).absolute() != HERE]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize")
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


sys.meta_path.insert(0, AfterTorch())
run_the_usual_one()
for name in listed_in("OPENREG_CONFORM_IMPORT_FIRST"):
    importlib.import_module(name)
