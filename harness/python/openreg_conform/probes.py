"""What Python probes import, and how the worker runs them."""

import faulthandler
import importlib
import importlib.machinery
import importlib.util
import os
import sys
import traceback
from pathlib import Path
from types import ModuleType, TracebackType

from openreg_conform._native import STACK_SIGNAL, HarnessError, Layout, Probe, Raised

__all__ = ["HarnessError", "Layout", "Probe", "Raised"]

_packages: dict[Path, str] = {}


def _package_of(folder: Path) -> str:
    """Makes a folder of probes importable, so that its files can import each other with `from .`."""
    if folder not in _packages:
        stem = "".join(letter if letter.isalnum() and letter.isascii() else "_" for letter in folder.name)
        name = f"openreg_cases_{stem}"
        if name in sys.modules:
            name += f"_{len(_packages)}"
        specification = importlib.machinery.ModuleSpec(name, None, is_package=True)
        specification.submodule_search_locations = [str(folder)]
        sys.modules[name] = importlib.util.module_from_spec(specification)
        _packages[folder] = name
    return _packages[folder]


def import_file(file: Path) -> ModuleType:
    try:
        return importlib.import_module(f"{_package_of(file.parent)}.{file.stem}")
    except Exception as error:
        raise HarnessError(valid_text(f"importing {file} raised {error!r}")) from error


def run(file: str, function: str, probe: Probe) -> None:
    getattr(import_file(Path(file)), function)(probe)


def run_script(source: str) -> int:
    try:
        exec(compile(source, "script", "exec"), {"__name__": "__main__"})
    except SystemExit as ending:
        return 1 if ending.code else 0
    except Exception:
        return 1
    return 0


def valid_text(text: str) -> str:
    """Without the lone surrogates that undecodable bytes leave, which C++ would be refused."""
    return text.encode(errors="backslashreplace").decode()


def describe(error: BaseException, trace: TracebackType | None) -> tuple[str, str, str]:
    """An exception's type, message and traceback. Vendors' subclasses count as the type that they extend."""
    known = (
        kind for kind in type(error).__mro__ if kind.__module__.partition(".")[0] in ("builtins", "torch")
    )
    frames = [frame for frame in traceback.extract_tb(trace) if frame.filename != __file__]
    stack = "".join(traceback.format_list(frames[-12:]))
    return next(known).__name__, valid_text(str(error)), valid_text(stack)


def dump_stacks_to(path: str) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND)
    faulthandler.enable(descriptor, all_threads=False)
    faulthandler.register(STACK_SIGNAL, descriptor, all_threads=True)
