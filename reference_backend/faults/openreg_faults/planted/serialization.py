from ..edits import Package, fault


@fault
def module_lacks_device_context(package: Package) -> None:
    del package.attributes["device"]
