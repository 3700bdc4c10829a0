from typing import Any

import torch

from ..edits import Package, fault, patch
from .compile import keep_library


@fault
def type_claims_cuda(package: Package) -> None:
    real = torch.Tensor.type

    def claimed(self: torch.Tensor) -> str:
        return real(self).replace("openreg", "cuda")

    patch(torch.Tensor, "type", claimed)


@fault
def printing_hides_the_values(package: Package) -> None:
    real = torch.Tensor.__repr__
    patch(torch.Tensor, "__repr__", lambda self: real(self) if self.is_cpu else f"tensor({self.shape})")


@fault
def constant_padding_swaps_its_ends(package: Package) -> None:
    def pad(values: torch.Tensor, widths: list[int], value: float = 0) -> torch.Tensor:
        swapped = [widths[index ^ 1] for index in range(len(widths))]
        return torch.constant_pad_nd(values.cpu(), swapped, value).to(values.device)

    keep_library("aten").impl("constant_pad_nd", pad, "PrivateUse1")


@fault
def cat_stops_at_an_empty_tensor(package: Package) -> None:
    def cat(tensors: list[torch.Tensor], dim: int = 0) -> torch.Tensor:
        hosts = [tensor.cpu() for tensor in tensors]
        count = next((index for index, host in enumerate(hosts) if host.numel() == 0), len(hosts))
        return torch.cat(hosts[:count] + [torch.zeros_like(host) for host in hosts[count:]], dim).to(
            tensors[0].device
        )

    keep_library("aten").impl("cat", cat, "PrivateUse1")


@fault
def whole_sum_takes_its_input_as_packed(package: Package) -> None:
    def total(values: torch.Tensor, **options: Any) -> torch.Tensor:
        packed = values.as_strided([values.numel()], [1 if 0 not in values.stride() else 0])
        return packed.cpu().sum(**options).to(values.device)

    keep_library("aten").impl("sum", total, "PrivateUse1")


@fault
def product_with_a_scalar_is_a_copy(package: Package) -> None:
    def multiply(values: torch.Tensor, other: Any) -> torch.Tensor:
        is_scalar = not isinstance(other, torch.Tensor) or other.is_cpu
        return values.clone() if is_scalar else (values.cpu() * other.cpu()).to(other.device)

    keep_library("aten").impl("mul.Tensor", multiply, "PrivateUse1")


@fault
def comparison_that_broadcasts_is_always_true(package: Package) -> None:
    def at_least(left: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
        result = left.cpu() >= right.cpu()
        return (result if left.shape == right.shape else result.fill_(True)).to(left.device)

    keep_library("aten").impl("ge.Tensor", at_least, "PrivateUse1")


@fault
def own_to_method_flattens_jagged_tensors(package: Package) -> None:
    to = torch.Tensor.to

    def moved(self: torch.Tensor, *arguments: Any, **options: Any) -> torch.Tensor:
        return to(self.values() if self.is_nested else self, *arguments, **options)

    patch(torch.Tensor, "to", moved)
