from ..edits import Package, fault


@fault
def module_counts_a_device_without_a_thread(package: Package) -> None:
    package.attributes["device_count"] = lambda: package.driver.device_count() + 1
