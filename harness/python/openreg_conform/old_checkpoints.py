"""Checkpoints as PyTorch once wrote them, for the probes of more than one area."""

from contextlib import AbstractContextManager
from typing import Any

import torch

from openreg_conform.probes import Probe


class NumpyTensor:
    """Saves as a device tensor did when its values went through NumPy."""

    def __init__(self, probe: Probe, host: torch.Tensor) -> None:
        try:
            self._array = host.numpy()
        except RuntimeError:
            probe.skip("not_applicable", "this PyTorch has no NumPy")
        self._arguments = (self._array, host.dtype, str(probe.device), False)

    def __reduce__(self) -> tuple[Any, ...]:
        return torch._utils._rebuild_device_tensor_from_numpy, self._arguments

    def allowed(self) -> AbstractContextManager[Any]:
        """Lets `weights_only` load it."""
        parts: tuple[Any, ...] = (self._array, self._array.dtype)
        return torch.serialization.safe_globals(
            [*map(type, parts), *(part.__reduce__()[0] for part in parts)]
        )
