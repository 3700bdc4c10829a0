"""Finds the files that make up a backend, so that two builds are not taken for one."""

import os
import sys
from typing import Any

from openreg_conform.importing import backend_entry_points

EARLY_IMPORTS = ("OPENREG_CONFORM_IMPORT_FIRST", "OPENREG_CONFORM_PRELOAD")

_modules_before: set[str] = set()
_files_read: set[str] = set()
_is_watching = False


def _note_open(event: str, arguments: tuple[Any, ...]) -> None:
    if _is_watching and event == "open":
        path, _, flags = arguments
        if not isinstance(path, int) and flags & os.O_ACCMODE == os.O_RDONLY:
            _files_read.add(os.path.abspath(os.fsdecode(path)))  # noqa: PTH100


def watch() -> None:
    global _is_watching
    _modules_before.update(sys.modules)
    _is_watching = True
    sys.addaudithook(_note_open)


def _attributes(module: object) -> dict[str, Any]:
    """Not getattr, which would wake a lazy module."""
    try:
        return dict(object.__getattribute__(module, "__dict__"))
    except (AttributeError, TypeError):
        return {}


def _top(name: str) -> str:
    return name.partition(".")[0]


def _data_beside(file: str) -> set[str]:
    folder = os.path.join(os.path.dirname(os.path.abspath(file)), "")  # noqa: PTH100, PTH118, PTH120
    return {
        path
        for path in _files_read
        if path.startswith(folder)
        and "__pycache__" not in path
        and "-info/" not in path
        and "/torch/" not in path
    }


def collect(modules: list[str]) -> list[bytes]:
    global _is_watching
    _is_watching = False
    first = set(map(_top, ",".join(os.environ.get(name, "") for name in EARLY_IMPORTS).split(",")))
    others = {"torch", "openreg_conform", *sys.stdlib_module_names}
    own = {*first, *map(_top, modules or [point.module for point in backend_entry_points()])}
    paths = set()
    for name, module in list(sys.modules.items()):
        if _top(name) in others or (name in _modules_before and _top(name) not in first):
            continue
        attributes = _attributes(module)
        if isinstance(file := attributes.get("__file__"), str):
            paths.add(file)
            if name in own:
                paths.update(attributes.get("__path__") or _data_beside(file))
    return list(map(os.fsencode, paths))
