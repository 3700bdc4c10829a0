from typing import Any

import torch
from torch.utils import backend_registration

from ..edits import Package, fault, patch


@fault
def module_is_not_registered(package: Package) -> None:
    package.registers_module = False


@fault
def module_counts_one_device(package: Package) -> None:
    package.attributes["device_count"] = lambda: 1


@fault
def python_keeps_the_default_name(package: Package) -> None:
    package.afterwards.append(
        lambda: patch(backend_registration, "_privateuse1_backend_name", "privateuseone")
    )


@fault
def module_answers_every_name(package: Package) -> None:
    def attribute(name: str) -> Any:
        if name.startswith("_"):
            return computed(name)
        return lambda *arguments: None

    computed = package.attributes["__getattr__"]
    package.attributes["__getattr__"] = attribute


@fault
def module_is_never_initialized(package: Package) -> None:
    package.attributes["is_initialized"] = lambda: False


@fault
def tensor_method_ignores_its_index(package: Package) -> None:
    package.afterwards.append(lambda: patch(torch.Tensor, "openreg", lambda self, *_: self.to("openreg")))


@fault
def rename_is_patched_away(package: Package) -> None:
    patch(torch.utils, "rename_privateuse1_backend", lambda name: None)


@fault
def storage_method_does_not_move(package: Package) -> None:
    package.afterwards.append(
        lambda: patch(torch.UntypedStorage, "openreg", lambda self, *rest, **options: self)
    )


@fault
def registering_a_module_replaces_the_first(package: Package) -> None:
    package.afterwards.append(
        lambda: patch(torch, "_register_device_module", lambda name, module: setattr(torch, name, module))
    )


@fault
def accelerator_claims_to_be_cuda(package: Package) -> None:
    patch(torch.accelerator, "current_accelerator", lambda check_available=False: torch.device("cuda"))


@fault
def module_raises_key_error_for_storage_classes(package: Package) -> None:
    def attribute(name: str) -> Any:
        if name.endswith("Storage"):
            raise KeyError(name)
        return computed(name)

    computed = package.attributes["__getattr__"]
    package.attributes["__getattr__"] = attribute


@fault
def tensor_method_is_written_by_hand(package: Package) -> None:
    package.generates_methods = False
    patch(torch.Tensor, "openreg", lambda self, index=0: self.to(f"openreg:{index}"))
