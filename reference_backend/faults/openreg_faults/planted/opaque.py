from ..edits import Package, fault


@fault
def module_lacks_is_initialized(package: Package) -> None:
    del package.attributes["is_initialized"]
