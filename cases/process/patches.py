"""Whether loading a backend replaces parts of PyTorch."""

import inspect
from collections.abc import Iterator
from pathlib import Path

import torch
from openreg_conform.probes import Probe

TORCH = f"{Path(torch.__file__).parent}/"


def owners() -> Iterator[tuple[str, object]]:
    yield from {"torch": torch, "torch.Tensor": torch.Tensor, "torch.nn": torch.nn}.items()
    yield from {"torch.nn.functional": torch.nn.functional, "torch.autograd": torch.autograd}.items()
    for module in (torch.nn, torch.optim):
        for name, value in vars(module).items():
            if inspect.isclass(value):
                yield f"{module.__name__}.{name}", value


def is_pytorchs(value: object) -> bool:
    """PyTorch wraps some of its own functions when Dynamo is imported."""
    if inspect.isclass(value):
        return value.__module__.partition(".")[0] == "torch"
    code = getattr(getattr(value, "__func__", value), "__code__", None)
    return code is not None and code.co_filename.startswith(TORCH)


def torch_is_not_patched(probe: Probe) -> None:
    before = [
        (f"{path}.{name}", owner, name, value)
        for path, owner in owners()
        for name in dir(owner)
        if callable(value := inspect.getattr_static(owner, name, None))
    ]
    with probe.step("loading the backend"):
        probe.load_backend()
        probe.initialize_backend()
    replaced: dict[int, str] = {}
    for path, owner, name, value in before:
        if (now := inspect.getattr_static(owner, name, None)) is not value and not is_pytorchs(now):
            # Subclasses inherit a patch.
            replaced.setdefault(id(now), path)
    probe.expect(not replaced, "PyTorch is as it was", f"the backend replaced {', '.join(replaced.values())}")
