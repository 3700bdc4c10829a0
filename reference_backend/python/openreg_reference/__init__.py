"""The reference backend. Importing this package makes the `openreg` device available.

It has no autoload entry point: PyTorch has one PrivateUse1 slot, and that is the vendor's.
"""

from openreg_frontend import Driver, device_attributes, install, library_beside

LIBRARY = library_beside(__file__, "libopenreg_reference.so")

device_module = install(device_attributes(Driver(LIBRARY)))
