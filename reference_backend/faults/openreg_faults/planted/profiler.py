from collections.abc import Callable

import torch

from ..edits import Package, fault, patch


@fault
def making_a_profiler_opens_the_device(package: Package) -> None:
    def initialize(profile: object, **options: object) -> None:
        package.driver.initialize()
        original(profile, **options)

    original: Callable[..., None] = torch.profiler.profile.__init__
    patch(torch.profiler.profile, "__init__", initialize)
