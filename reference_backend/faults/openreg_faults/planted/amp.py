from ..edits import Package, fault


@fault
def module_lacks_amp_dtypes(package: Package) -> None:
    del package.attributes["get_amp_supported_dtype"]
