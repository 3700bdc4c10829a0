"""Imports a backend that is a Python package."""

import platform
import sys
import traceback
from typing import NamedTuple

import torch

from openreg_conform import _native, stand_in
from openreg_conform.importing import backend_entry_points, import_steps
from openreg_conform.probes import valid_text


class Failure(NamedTuple):
    cause: str
    next_step: str
    stack: str = ""
    bad_input: bool = False


def describe_host() -> tuple[str, str, str]:
    return str(torch.__version__), platform.python_version(), sys.executable


def _is_registered() -> bool:
    return _native.has_guard() or hasattr(torch, _native.device_name())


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


def import_backend(modules: list[str], use_entry_points: bool) -> Failure | None:
    for step in import_steps(modules, use_entry_points, _is_registered):
        try:
            step.run()
        except BaseException as error:
            if isinstance(error, ModuleNotFoundError) and f"{step.module}.".startswith(f"{error.name}."):
                next_step = (
                    "Install it there, name another interpreter with --python, or give the path of a .so."
                )
                return Failure(
                    f"{sys.executable} has no module named '{step.module}'", next_step, bad_input=True
                )
            return _raised(step.doing, error)
    if use_entry_points and not backend_entry_points():
        cause = f"no package of {sys.executable} has a torch.backends entry point"
        return Failure(cause, "Install the backend there, or name its module or library.", bad_input=True)
    return None


def name_device(name: str) -> None:
    torch.utils.rename_privateuse1_backend(name)


def supply_module() -> bool:
    return stand_in.supply(_native)
