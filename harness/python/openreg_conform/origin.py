"""Tells from the interpreter's stack where in a program an operator call is made."""

import enum
import functools
import sys
import sysconfig
import weakref
from pathlib import Path

# By name: Dynamo would compile a function that refers to `torch`.
from torch import __file__ as torch_file
from torch.nn import Module

TORCH = f"{Path(torch_file).parent}/"
LOADERS = (f"{TORCH}utils/data/", f"{TORCH}serialization.py")
LOADING_FUNCTIONS = {"from_pretrained", "load_state_dict", "load_file", "_load_from_state_dict"}
NEVER_THE_USERS = (TORCH, f"{Path(__file__).parent}/", "<")
LIBRARIES = tuple(f"{sysconfig.get_path(name)}/" for name in ("purelib", "platlib", "stdlib"))


class Role(enum.Enum):
    OTHER = enum.auto()
    CALLS_MODULE = enum.auto()
    INITIALISES = enum.auto()
    LOADS = enum.auto()


class Outermost:
    """What is known of a module that no other has called."""

    def __init__(self) -> None:
        self.calls = 0
        self.names: dict[int, bytes] = {}


_outermost: weakref.WeakKeyDictionary[Module, Outermost] = weakref.WeakKeyDictionary()


def restart_steps() -> None:
    _outermost.clear()


@functools.lru_cache(maxsize=8192)
def _classify(file: str, function: str) -> tuple[Role, int]:
    """The number is 2 for the user's code, 1 for a library's and 0 for PyTorch's."""
    role = {"_call_impl": Role.CALLS_MODULE, "__init__": Role.INITIALISES}.get(function, Role.OTHER)
    if function in LOADING_FUNCTIONS or file.startswith(LOADERS):
        role = Role.LOADS
    is_users = file in ("<string>", "<stdin>")
    return role, 0 if file.startswith(NEVER_THE_USERS) and not is_users else 2 - file.startswith(LIBRARIES)


@functools.lru_cache(maxsize=8192)
def _place(name: str, line: int) -> bytes:
    file = Path(name)
    # A report may be handed on, and should not say where its maker's files are.
    short = file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else Path(*file.parts[-2:])
    return f"{short}:{line}".encode(errors="replace")


def _name(inner: Module, root: Module, known: Outermost) -> bytes:
    if id(inner) not in known.names:
        known.names = {
            id(module): (f"{path} ({type(module).__name__})" if path else type(module).__name__).encode(
                errors="replace"
            )
            for path, module in root.named_modules()
        }
    return known.names.get(id(inner)) or type(inner).__name__.encode(errors="replace")


def locate() -> tuple[bytes, bytes, int, bool]:
    """The module, the source line, how often the outermost module has been called, and whether the program is
    only making a module or loading something."""
    inner = outer = source = None
    best = 0
    is_setup = False
    frame = sys._getframe().f_back
    while frame:
        code = frame.f_code
        role, rank = _classify(code.co_filename, code.co_name)
        if rank > best:
            best, source = rank, frame
        if role is Role.OTHER:
            pass
        elif role is Role.CALLS_MODULE and code.co_filename.startswith(TORCH):
            inner, outer = inner or frame, frame
        elif role is Role.LOADS or isinstance(frame.f_locals.get("self"), Module):
            is_setup = True
        frame = frame.f_back
    place = _place(source.f_code.co_filename, source.f_lineno) if source else b""
    if not inner or not outer:
        return b"", place, 0, is_setup
    root = outer.f_locals["self"]
    known = _outermost.get(root) or _outermost.setdefault(root, Outermost())
    # To keep the frame would keep its tensors, so it is marked. Only a debugger reads this flag.
    if outer.f_trace_lines:
        outer.f_trace_lines = False
        known.calls += 1
    return _name(inner.f_locals["self"], root, known), place, known.calls, is_setup
