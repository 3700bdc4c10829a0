import torch

from ..edits import Package, fault, patch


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
