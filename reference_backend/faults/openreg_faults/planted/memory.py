from ..edits import Package, fault


@fault
def module_counts_no_memory(package: Package) -> None:
    package.attributes["memory_allocated"] = lambda device=None: 0
