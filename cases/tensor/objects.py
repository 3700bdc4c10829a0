"""Device tensors as Python objects, and in modules."""

from typing import Any

import torch
from openreg_conform.probes import Probe


# Needs float64: PyTorch widens the values on the device to choose their format.
def prints(probe: Probe) -> None:
    host = torch.tensor([[1.5, -20.25], [0.0, 3.0]])
    with probe.step("str(tensor)"):
        text = str(probe.upload(host))
    values = str(host).removesuffix(")")
    probe.expect(text.startswith(values), f"it starts with {values!r}", f"it is {text!r}")
    probe.expect(f"device='{probe.name}" in text, "it names the device", f"it is {text!r}")


def type_name(probe: Probe) -> None:
    kind = torch.empty(1, dtype=probe.dtype()).type().removeprefix("torch.")
    with probe.step("Tensor.type()"):
        found = torch.empty(1, dtype=probe.dtype(), device=probe.device).type()
    probe.expect_equal(found, f"torch.{probe.name}.{kind}", "the type's name")


def size_beyond_int64(probe: Probe) -> None:
    tensor = probe.upload(probe.host_values([4]))
    probe.expect_raises("resize_ to 2**64 elements", lambda: tensor.resize_(2**64))
    probe.expect_equal(tensor.shape, (4,), "its shape afterwards")


def keeps_names(probe: Probe) -> None:
    options: dict[str, Any] = {"names": ["N", "C"], "device": probe.device}
    with probe.step("torch.empty with names"):
        tensor: Any = torch.empty(2, 3, **options)
    probe.expect_equal(tensor.names, ("N", "C"), "the names")


def module_keeps_parameters(probe: Probe) -> None:
    model: Any = torch.nn.Sequential(torch.nn.Linear(3, 3), torch.nn.Linear(3, 3))
    weight = model[1].weight = model[0].weight
    values = weight.detach().clone()
    with probe.step("Module.to(device)"):
        model.to(probe.device)
    probe.expect(
        model[0].weight is weight, "an optimizer built earlier still has the parameter", "it was replaced"
    )
    probe.expect(model[1].weight is model[0].weight, "tied weights stay tied")
    probe.expect_on(weight, probe.device, "the parameter")
    probe.expect_same(weight, values, "the parameter")
    with probe.step("Module.cpu()"):
        model.cpu()
    probe.expect(model[0].weight is weight and weight.is_cpu, "the same parameter comes back")
