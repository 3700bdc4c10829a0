from ..edits import Package, fault


@fault
def module_is_not_registered(package: Package) -> None:
    package.registers_module = False


@fault
def module_counts_one_device(package: Package) -> None:
    package.attributes["device_count"] = lambda: 1
