"""A reduced but correct backend in Python alone. Importing it registers the device `pydevice`.

It has one device and no allocator, streams, generators or pinned memory, and its tensors have no storage.
"""

from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

from .collectives import register_collectives
from .device_module import DeviceModule
from .kernels import register_kernels
from .memory import DEVICE_NAME

_setup_privateuseone_for_python_backend(DEVICE_NAME, DeviceModule(f"torch.{DEVICE_NAME}"))

# A kernel stays registered only while its library lives.
_libraries = register_kernels()
register_collectives()
