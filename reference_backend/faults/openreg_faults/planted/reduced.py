"""The device modules of the reduced builds, which offer nothing that their library lacks."""

from typing import Any

import torch
from torch._subclasses import FakeTensorMode
from torch.utils import _pytree

from ..edits import Package, fault, patch

DEVICE_FUNCTIONS = {
    "is_available",
    "device_count",
    "current_device",
    "is_initialized",
    "init",
    "_lazy_init",
    "_is_in_bad_fork",
    "device",
    "set_device",
}
STREAM_FUNCTIONS = {
    "synchronize",
    "Stream",
    "Event",
    "current_stream",
    "default_stream",
    "set_stream",
    "stream",
}


def keep(package: Package, names: set[str]) -> None:
    package.attributes = {name: value for name, value in package.attributes.items() if name in names}


def leave_out_compilers(package: Package) -> None:
    def computed_attribute(name: str) -> bool:
        if name == "_initialized":
            return package.driver.is_initialized()
        raise AttributeError(f"the device module has no attribute '{name}'")

    package.compiles = False
    package.attributes["__getattr__"] = computed_attribute


@fault
def reduced_synchronous(package: Package) -> None:
    keep(package, package.attributes.keys() - STREAM_FUNCTIONS)
    leave_out_compilers(package)


@fault
def reduced_few_operators(package: Package) -> None:
    keep(package, DEVICE_FUNCTIONS | STREAM_FUNCTIONS)
    leave_out_compilers(package)


@fault
def reduced_fallback_only_raises(package: Package) -> None:
    reduced_few_operators(package)


@fault
def reduced_computes_otherwise(package: Package) -> None:
    """Its fakes tell the truth about the results that its library lays out in rows."""
    in_rows = {"flip", "roll", "_adaptive_avg_pool2d", "reflection_pad2d", "cholesky_inverse"}
    in_rows |= {"_linalg_svd", "linalg_qr", "linalg_eig", "linalg_solve_triangular"}

    def as_rows(result: torch.Tensor) -> torch.Tensor:
        return result if result.is_cpu else result.new_empty(result.shape)

    def dispatch(mode: FakeTensorMode, operator: Any, *call: Any) -> Any:
        results = original(mode, operator, *call)
        name = operator.__name__.partition(".")[0]
        if name not in in_rows or operator._schema.is_mutable:
            return results
        with mode:
            return _pytree.tree_map_only(torch.Tensor, as_rows, results)

    original = FakeTensorMode.dispatch
    patch(FakeTensorMode, "dispatch", dispatch)
