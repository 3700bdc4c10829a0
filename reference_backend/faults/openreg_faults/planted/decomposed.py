"""A correct backend whose kernels we did not write: they are PyTorch's decompositions and `torch._refs`."""

import functools
from collections.abc import Callable
from typing import Any, TypeGuard

import torch

from ..edits import Package, fault

# What tensors are made and moved with.
OWN = {
    "copy",
    "copy_",
    "_to_copy",
    "clone",
    "fill_",
    "zero_",
    "resize_",
    "resize_as_",
    "set_",
    "_local_scalar_dense",
    "_unsafe_view",
    "item",
}

_libraries: list[torch.library.Library] = []


def is_served(op: object) -> TypeGuard[torch._ops.OpOverload]:
    if not isinstance(op, torch._ops.OpOverload) or op.namespace != "aten":
        return False
    schema = op._schema
    return (
        torch._C._dispatch_has_kernel(op.name())
        and not op.has_kernel_for_dispatch_key(torch.DispatchKey.CompositeImplicitAutograd)
        and torch._C._dispatch_has_computed_kernel_for_dispatch_key(op.name(), "CPU")
        and not op.is_view
        and not {torch.Tag.nondeterministic_seeded, torch.Tag.inplace_view} & set(op.tags)
        and schema.name.removeprefix("aten::") not in OWN
        and "empty" not in schema.name
        # They read the storage around their input, which a copy on the host lacks.
        and "as_strided" not in schema.name
        and not any(argument.name == "device" for argument in schema.arguments)
    )


# PyTorch's pytree functions would take longer than most of these kernels.
def leaves(value: object) -> list[Any]:
    if isinstance(value, dict):
        value = list(value.values())
    return [leaf for item in value for leaf in leaves(item)] if isinstance(value, list | tuple) else [value]


def tensors_in(value: object) -> list[torch.Tensor]:
    return [leaf for leaf in leaves(value) if isinstance(leaf, torch.Tensor)]


def on_host(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: on_host(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [on_host(item) for item in value]
    return value.to("cpu", copy=True) if isinstance(value, torch.Tensor) else value


@functools.cache
def parameters_of(op: torch._ops.OpOverload) -> dict[str, bool]:
    """Whether each is written."""
    return {each.name: each.is_write for each in op._schema.arguments}


def written(op: torch._ops.OpOverload, arguments: Any, options: dict[str, Any]) -> list[torch.Tensor]:
    """Schemas do not mark the running statistics of every batch norm."""
    parameters = parameters_of(op)
    given = {**dict(zip(parameters, arguments, strict=False)), **options}
    return tensors_in(
        [
            given.get(name)
            for name, is_written in parameters.items()
            if is_written or (name.startswith("running_") and given.get("training"))
        ]
    )


def kernel_for(op: torch._ops.OpOverload, decomposition: Callable[..., Any]) -> Callable[..., Any]:
    def kernel(*arguments: Any, **options: Any) -> Any:
        tensors = tensors_in((arguments, options))
        device = next(tensor.device for tensor in tensors if not tensor.is_cpu)
        if any(
            each.device != device and not (each.is_cpu and (each.dim() == 0 or "index" in op.name()))
            for each in tensors
        ):
            raise RuntimeError(f"Expected all tensors to be on the same device in {op.name()}")
        # The CPU's kernel checks the arguments, and gives the results their strides.
        checked = on_host((arguments, options))
        expected = op(*checked[0], **checked[1])
        own = on_host((arguments, options))
        # Those of scans compare every position with every other.
        is_affordable = "::cum" not in op.name() or tensors[0].numel() < 10_000
        try:
            found = decomposition(*own[0], **own[1]) if is_affordable else NotImplemented
        except Exception:
            found = NotImplemented
        # Some decline a call, and leave it to the kernel.
        if found is NotImplemented:
            own, found = checked, expected
        # The CPU's backward kernel, which this backend falls back to, needs the saved norms in float32.
        if op is torch.ops.aten._weight_norm_interface.default:
            found = found[0], found[1].to(expected[1].dtype)
        # This decomposition wrongly gives a dimension to the loss of an input that has no batch.
        if op.overloadpacket is torch.ops.aten.multilabel_margin_loss_forward and tensors[0].dim() < 2:
            own, found = checked, expected
        targets = written(op, arguments, options)
        returned = {id(host): target for host, target in zip(written(op, *checked), targets, strict=True)}
        # Some cast their out= to float32, and so only return what belongs there.
        given = {id(like): values for like, values in zip(leaves(expected), leaves(found), strict=False)}
        for host, values in zip(written(op, *checked), written(op, *own), strict=True):
            torch.ops.aten._copy_from_and_resize(
                given.get(id(host), values).to(host.dtype), returned[id(host)]
            )

        def result(like: Any, values: Any) -> Any:
            if not isinstance(like, torch.Tensor) or values is None:
                return values if like is None or not isinstance(like, torch.Tensor) else like.to(device)
            if id(like) in returned:
                return returned[id(like)]
            fits = like.shape == values.shape and like.dtype == values.dtype
            return (torch.empty_like(like).copy_(values) if fits else values).to(device)

        if not isinstance(expected, list | tuple):
            return None if expected is None else result(expected, found)
        return type(expected)(
            [
                None if like is None else result(like, values)
                for like, values in zip(expected, found, strict=True)
            ]
        )

    return kernel


@fault
def reduced_decomposed(package: Package) -> None:
    def register() -> None:
        import torch._refs.nn.functional
        from torch._decomp import decomposition_table

        library = torch.library.Library("aten", "IMPL")
        _libraries.append(library)
        for op, decomposition in decomposition_table.items():
            if is_served(op):
                library.impl(op, kernel_for(op, decomposition), "PrivateUse1", allow_override=True)

    package.afterwards.append(register)
