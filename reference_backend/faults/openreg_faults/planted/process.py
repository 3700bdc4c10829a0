import atexit
import functools
import os
import sys
from multiprocessing.reduction import ForkingPickler
from typing import Any

import torch
from torch.multiprocessing.reductions import reduce_tensor

from ..edits import Package, fault, patch
from .compile import keep_library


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


@fault
def tanh_is_also_registered_for_the_cpu(package: Package) -> None:
    keep_library("aten").impl("tanh", lambda values: 2 * torch.sigmoid(2 * values) - 1, "CPU")


@fault
def leak_check_at_exit_aborts(package: Package) -> None:
    """It runs before Python has freed its globals."""
    allocated = package.attributes["memory_allocated"]
    atexit.register(lambda: package.driver.is_initialized() and allocated() and os.abort())


@fault
def second_process_aborts_at_its_first_use(package: Package) -> None:
    initialize, is_taken = package.attributes["_lazy_init"], "OPENREG_OWNER" in os.environ
    os.environ["OPENREG_OWNER"] = str(os.getpid())
    package.attributes["_lazy_init"] = os.abort if is_taken else initialize


@fault
def tensor_is_sent_without_its_data(package: Package) -> None:
    def reduce(tensor: torch.Tensor) -> Any:
        if tensor.is_cpu:
            return reduce_tensor(tensor)
        return functools.partial(torch.zeros, dtype=tensor.dtype, device=tensor.device), (tensor.shape,)

    ForkingPickler.register(torch.Tensor, reduce)
