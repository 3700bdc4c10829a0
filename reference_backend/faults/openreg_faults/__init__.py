"""The reference backend with the planted fault, or as the reduced build, that OPENREG_FAULT names.

Import it instead of openreg_reference. An edit may be in the library, in this package, or in both.
"""

import difflib
import importlib
import os
import pkgutil

from openreg_frontend import Driver, device_attributes, install, library_beside

from . import planted
from .edits import EDITS, Package

LIBRARY = library_beside(__file__, "libopenreg_faults.so")


def _load(given: str) -> Package:
    for module in pkgutil.iter_modules(planted.__path__):
        importlib.import_module(f"{planted.__name__}.{module.name}")
    native = LIBRARY.with_suffix(".txt").read_text().split()
    names = given.split(",")
    for name in names:
        if name not in {"none", *native, *EDITS}:
            nearest = difflib.get_close_matches(name, [*native, *EDITS], n=1)
            advice = f"did you mean '{nearest[0]}'?" if nearest else "see reference_backend/faults/table/"
            raise ImportError(f"OPENREG_FAULT has '{name}', which names no fault; {advice}")

    os.environ["OPENREG_FAULT"] = ",".join(name if name in native else "none" for name in names)
    try:
        driver = Driver(LIBRARY)
    finally:
        os.environ["OPENREG_FAULT"] = given

    package = Package(driver, device_attributes(driver))
    for name in names:
        if name in EDITS:
            EDITS[name](package)
    if package.registers_module:
        install(package.attributes, generate_methods=package.generates_methods, compiles=package.compiles)
    for action in package.afterwards:
        action()
    return package


package = _load(os.environ.get("OPENREG_FAULT", ""))
