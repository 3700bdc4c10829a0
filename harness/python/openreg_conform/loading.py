"""Imports a backend that is a Python package."""

import contextlib
import importlib
import importlib.metadata
import os
import platform
import sys
import traceback
from typing import NamedTuple

import torch

from openreg_conform import _native
from openreg_conform.probes import valid_text

_THERE_BEFORE = frozenset(sys.modules)


class Failure(NamedTuple):
    cause: str
    next_step: str
    stack: str = ""
    bad_input: bool = False


def describe_host() -> tuple[str, str, str]:
    return str(torch.__version__), platform.python_version(), sys.executable


def _entry_points() -> list[importlib.metadata.EntryPoint]:
    return list(importlib.metadata.entry_points(group="torch.backends"))


def _is_registered() -> bool:
    return _native.has_guard() or hasattr(torch, torch._C._get_privateuse1_backend_name())


def _raised(doing: str, error: BaseException) -> Failure:
    # PyTorch wraps the loader's words, which name the missing symbol, in a bare "could not load".
    causes: list[str] = []
    link: BaseException | None = error
    while link is not None and len(causes) < 8:
        causes.append(f"{type(link).__name__}: {link}")
        link = link.__cause__
    return Failure(
        valid_text(f"{doing} raised " + ", caused by ".join(causes)),
        f"Reproduce it with {sys.executable} and TORCH_DEVICE_BACKEND_AUTOLOAD=0; the traceback says where.",
        valid_text("".join(traceback.format_exception(error))),
    )


def _import(name: str) -> Failure | None:
    try:
        importlib.import_module(name)
    except BaseException as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            next_step = "Install it there, name another interpreter with --python, or give the path of a .so."
            return Failure(f"{sys.executable} has no module named '{name}'", next_step, bad_input=True)
        return _raised(f"importing {name}", error)
    return None


def _call(entry_point: importlib.metadata.EntryPoint) -> Failure | None:
    try:
        entry_point.load()()
    except BaseException as error:
        return _raised(f"the entry point {entry_point.name} = {entry_point.value}", error)
    return None


def import_backend(modules: list[str], use_entry_points: bool) -> Failure | None:
    for name in modules:
        if failure := _import(name):
            return failure

    entry_points = []
    if use_entry_points:
        entry_points = _entry_points()
        if not entry_points:
            cause = f"no package of {sys.executable} has a torch.backends entry point"
            return Failure(cause, "Install the backend there, or name its module or library.", bad_input=True)
    elif not _is_registered():
        # Some packages register nothing until PyTorch calls their entry point.
        packages = {name.partition(".")[0] for name in modules}
        entry_points = [point for point in _entry_points() if point.module.partition(".")[0] in packages]

    for entry_point in entry_points:
        if failure := _call(entry_point):
            return failure
    return None


def imported_files() -> list[bytes]:
    first = {name.partition(".")[0] for name in os.environ.get("OPENREG_CONFORM_IMPORT_FIRST", "").split(",")}
    others = {"torch", "openreg_conform", *sys.stdlib_module_names}
    files = []
    for name, module in list(sys.modules.items()):
        package = name.partition(".")[0]
        if package not in others and (package in first or name not in _THERE_BEFORE):
            # Not getattr, which would wake a lazy module.
            with contextlib.suppress(AttributeError, KeyError, TypeError):
                files.append(os.fsencode(object.__getattribute__(module, "__dict__")["__file__"]))
    return files
