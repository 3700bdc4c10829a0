import sys
from typing import Any

import torch

from ..edits import Package, fault, patch


def initializing_first(package: Package, name: str) -> None:
    function = package.attributes[name]

    def call(*arguments: object) -> Any:
        package.driver.initialize()
        return function(*arguments)

    package.attributes[name] = call


@fault
def bad_fork_is_never_reported(package: Package) -> None:
    package.attributes["_is_in_bad_fork"] = lambda: False


@fault
def seeding_a_forked_child_raises(package: Package) -> None:
    bad_fork_is_never_reported(package)
    initializing_first(package, "manual_seed_all")


@fault
def seeding_opens_the_device(package: Package) -> None:
    initializing_first(package, "manual_seed_all")


@fault
def counting_opens_the_device(package: Package) -> None:
    initializing_first(package, "device_count")


@fault
def patch_breaks_cpu_deepcopy(package: Package) -> None:
    deepcopy = torch.Tensor.__deepcopy__
    patch(
        torch.Tensor,
        "__deepcopy__",
        lambda self, memo: deepcopy(self, memo).to(self.device if self.is_openreg else "openreg"),
    )


@fault
def import_needs_a_warm_process(package: Package) -> None:
    package.attributes["tracer"] = sys.modules["openreg_conform"]


@fault
def import_needs_torch_first(package: Package) -> None:
    # A module moves to the end of sys.modules when its import ends.
    if list(sys.modules).index("openreg_faults") < list(sys.modules).index("torch"):
        raise ImportError("import torch before openreg_faults")
