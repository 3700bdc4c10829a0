"""Tells from the interpreter's stack where in a program an operator call is made."""

import sys
import sysconfig
import weakref
from pathlib import Path
from types import FrameType

import torch

TORCH = f"{Path(torch.__file__).parent}/"
LOADER = f"{TORCH}utils/data/"
NEVER_THE_USERS = (TORCH, f"{Path(__file__).parent}/", "<")
LIBRARIES = tuple(f"{sysconfig.get_path(name)}/" for name in ("purelib", "platlib", "stdlib"))

_paths: weakref.WeakKeyDictionary[torch.nn.Module, dict[int, str]] = weakref.WeakKeyDictionary()


def _describe(modules: list[torch.nn.Module]) -> str:
    """`modules` are those being called, the innermost first."""
    if not modules:
        return ""
    inner, root = modules[0], modules[-1]
    if id(inner) not in _paths.get(root, {}):
        _paths[root] = {id(module): path for path, module in root.named_modules()}
    path = _paths[root].get(id(inner))
    return f"{path} ({type(inner).__name__})" if path else type(inner).__name__


def _place(frame: FrameType) -> str:
    file = Path(frame.f_code.co_filename)
    # A recording may be handed on, and should not say where its maker's files are.
    short = file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else Path(*file.parts[-2:])
    return f"{short}:{frame.f_lineno}"


def find_origin() -> tuple[bytes, bytes] | None:
    """The module and the source line. None for work that stays on the CPU when the model leaves it."""
    modules: list[torch.nn.Module] = []
    users = library = None
    frame = sys._getframe().f_back
    while frame:
        code = frame.f_code
        if code.co_filename.startswith(LOADER):
            return None
        if code.co_name in ("_call_impl", "__init__") and isinstance(
            owner := frame.f_locals.get("self"), torch.nn.Module
        ):
            if code.co_name == "__init__":
                return None
            modules.append(owner)
        if not code.co_filename.startswith(NEVER_THE_USERS):
            library = library or frame
            users = users or (None if code.co_filename.startswith(LIBRARIES) else frame)
        frame = frame.f_back
    chosen = users or library
    return _describe(modules).encode(errors="replace"), (_place(chosen) if chosen else "").encode(
        errors="replace"
    )
