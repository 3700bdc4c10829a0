# The backend is loaded as the run's workers loaded it.

import contextlib
import ctypes
import faulthandler
import os
import pkgutil
from typing import Any

import torch
from openreg_conform.importing import import_steps
from openreg_conform.stand_in import supply


class GuardThroughPython:
    """What PyTorch's Python shows of the backend's guard and hooks."""

    def __init__(self, count: int) -> None:
        self.count, self.has_started = count, False

    def initialize_hooks(self) -> None:
        # Asking for pinned memory runs their init(), even if there is none. It also comes back here.
        if not self.has_started:
            self.has_started = True
            with contextlib.suppress(RuntimeError):
                torch.empty(1, pin_memory=True)

    def device_count(self) -> int:
        return self.count

    def current_device(self) -> int:
        return torch.accelerator.current_device_index()

    def set_device(self, index: int) -> None:
        torch.accelerator.set_device_index(index)

    def default_generator(self, index: int) -> torch.Generator:
        if not (find := getattr(torch._C, "_accelerator_getDefaultGenerator", None)):
            raise NotImplementedError
        generator: torch.Generator = find(index)
        return generator


def load(settings: dict[str, Any]) -> list[torch.device]:
    backend, name = settings["backend"], settings["name"]
    for library in backend["libraries"]:
        ctypes.CDLL(library, os.RTLD_NOW | os.RTLD_GLOBAL)
    for step in import_steps(backend["modules"], backend["entry_points"], lambda: hasattr(torch, name)):
        step.run()
    if init := backend["init"]:
        (pkgutil.resolve_name(init) if ":" in init else ctypes.CDLL(None)[init])()
    if settings["is_bare"] or "name" in settings["supplied"]:
        torch.utils.rename_privateuse1_backend(name)
    if settings["is_bare"]:
        guard = GuardThroughPython(settings["device_count"])
        supply(guard)
        guard.initialize_hooks()
    # A hang must end too, and say where it was.
    faulthandler.enable()
    faulthandler.dump_traceback_later(max(settings["seconds"], 10), exit=True)
    return [torch.device(name, index) for index in backend["devices"] or range(settings["device_count"])][:2]
