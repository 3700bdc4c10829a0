"""The Python side of a library built from the reference backend's parts.

Importing this registers nothing. `device_attributes` gives the contents of `torch.openreg` as a dict, in
which entries may be replaced or removed before `install` registers it.
"""

from .device_module import device_attributes
from .driver import DEVICE_NAME, Driver, library_beside
from .registration import install

__all__ = ["DEVICE_NAME", "Driver", "device_attributes", "install", "library_beside"]
