"""Loads the backend's library and calls its C functions."""

import ctypes
from pathlib import Path

import torch

DEVICE_NAME = "openreg"


def library_beside(package_file: str, name: str) -> Path:
    """Finds a library from a package's `__file__`, which may be a link that must not be followed."""
    packages = Path(package_file).absolute().parents[1]
    in_wheel = packages / "_openreg_conform/lib/openreg-conform"
    return (in_wheel if in_wheel.is_dir() else packages.parent) / name


class Driver:
    """A loaded library. Loading registers its C++ parts, and does not initialise the device."""

    def __init__(self, path: Path) -> None:
        # A second backend would abort the process from inside the loader.
        taken_by = torch._C._get_privateuse1_backend_name()
        if taken_by not in ("privateuseone", DEVICE_NAME):
            raise ImportError(
                f"cannot load {path}: PyTorch has one PrivateUse1 slot, and '{taken_by}' holds it. "
                "If that backend loads itself, set TORCH_DEVICE_BACKEND_AUTOLOAD=0."
            )
        try:
            self.library = ctypes.CDLL(str(path))
        except OSError as error:
            raise ImportError(f"cannot load {path} into PyTorch {torch.__version__}: {error}") from error
        self.library.openreg_is_initialized.restype = ctypes.c_bool
        self.library.openreg_is_in_bad_fork.restype = ctypes.c_bool
        self.library.openreg_initialize.restype = ctypes.c_char_p

    def device_count(self) -> int:
        return int(self.library.openreg_device_count())

    def current_device(self) -> int:
        return int(self.library.openreg_current_device())

    def is_available(self) -> bool:
        return self.device_count() > 0

    def is_initialized(self) -> bool:
        return bool(self.library.openreg_is_initialized())

    def is_in_bad_fork(self) -> bool:
        return bool(self.library.openreg_is_in_bad_fork())

    def initialize(self) -> None:
        reason = self.library.openreg_initialize()
        if reason is not None:
            raise RuntimeError(reason.decode(errors="replace"))
