"""The imports that bring in a backend which is a Python package. Repro scripts have a copy of this file."""

import functools
import importlib
import importlib.metadata
from collections.abc import Callable, Iterator
from typing import NamedTuple


class ImportStep(NamedTuple):
    doing: str
    module: str
    run: Callable[[], object]


def backend_entry_points() -> list[importlib.metadata.EntryPoint]:
    return list(importlib.metadata.entry_points(group="torch.backends"))


def call_entry_point(point: importlib.metadata.EntryPoint) -> None:
    point.load()()


def import_steps(
    modules: list[str], use_entry_points: bool, is_registered: Callable[[], bool]
) -> Iterator[ImportStep]:
    """Run each before asking for the next."""
    for name in modules:
        yield ImportStep(f"importing {name}", name, functools.partial(importlib.import_module, name))
    # Some packages register nothing until PyTorch calls their entry point.
    if use_entry_points or (modules and not is_registered()):
        packages = {name.partition(".")[0] for name in modules}
        for point in backend_entry_points():
            if use_entry_points or point.module.partition(".")[0] in packages:
                doing = f"the entry point {point.name} = {point.value}"
                yield ImportStep(doing, "", functools.partial(call_entry_point, point))
