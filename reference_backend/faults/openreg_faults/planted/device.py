from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from ..edits import Package, fault, patch


@fault
def properties_query_switches_device(package: Package) -> None:
    set_device, query = package.attributes["set_device"], package.attributes["get_device_properties"]
    package.attributes["get_device_properties"] = lambda device: set_device(device) or query()


@fault
def module_caches_the_current_device(package: Package) -> None:
    set_device, chosen = package.attributes["set_device"], [0]

    def set_and_remember(index: int) -> None:
        set_device(index)
        chosen.append(index)

    package.attributes["set_device"] = set_and_remember
    package.attributes["current_device"] = lambda: chosen[-1]


@fault
def module_set_device_does_nothing(package: Package) -> None:
    package.attributes["set_device"] = lambda device: None


@fault
def device_context_forgets_exceptions(package: Package) -> None:
    set_device = package.attributes["set_device"]

    @contextmanager
    def context(device: Any) -> Iterator[None]:
        previous = package.driver.current_device()
        set_device(device)
        yield
        set_device(previous)

    package.attributes["device"] = context


@fault
def capability_is_a_version_as_in_cuda(package: Package) -> None:
    patch(torch.accelerator, "get_device_capability", lambda device=None: (9, 0))
