"""The device modules of the reduced builds, which offer nothing that their library lacks."""

from ..edits import Package, fault

DEVICE_FUNCTIONS = {
    "is_available",
    "device_count",
    "current_device",
    "is_initialized",
    "init",
    "_lazy_init",
    "_is_in_bad_fork",
    "device",
    "set_device",
}
STREAM_FUNCTIONS = {
    "synchronize",
    "Stream",
    "Event",
    "current_stream",
    "default_stream",
    "set_stream",
    "stream",
}


def keep(package: Package, names: set[str]) -> None:
    package.attributes = {name: value for name, value in package.attributes.items() if name in names}


@fault
def reduced_synchronous(package: Package) -> None:
    keep(package, package.attributes.keys() - STREAM_FUNCTIONS)


@fault
def reduced_few_operators(package: Package) -> None:
    keep(package, DEVICE_FUNCTIONS | STREAM_FUNCTIONS)

    def computed_attribute(name: str) -> bool:
        if name == "_initialized":
            return package.driver.is_initialized()
        raise AttributeError(f"the device module has no attribute '{name}'")

    package.attributes["__getattr__"] = computed_attribute
