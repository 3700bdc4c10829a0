"""Whether the device can be traced, and which compilers it has."""

import torch
from openreg_conform.probes import Probe
from openreg_conform.torch_compat import VERSION
from torch._subclasses.fake_tensor import FakeTensorMode


def has_tracing(probe: Probe) -> None:
    if probe.device.type == "cpu":
        # Fake tensors ask the CPU's module nothing.
        with FakeTensorMode():
            probe.expect_on(torch.empty(1, device=probe.device), probe.device, "a fake tensor")
        return
    for name in ("is_initialized", "current_device"):
        if not hasattr(probe.module, name):
            probe.absent(f"torch.{probe.name} has no {name}, which fake tensors ask")
    if probe.attempt(probe.upload(torch.ones(1)).untyped_storage):
        probe.absent("device tensors have no storage object, which fake tensors are made from")
    with probe.step("is_initialized() and current_device(), as a fake tensor calls them"):
        index = probe.module.current_device() if probe.module.is_initialized() else 0
    probe.expect(isinstance(index, int) and index >= 0, "they give a device index", repr(index))


def has_inductor(probe: Probe) -> None:
    from torch._inductor.codegen import common

    with probe.step("asking Inductor for the device's code generators"):
        common.init_backend_registration()
        if common.get_scheduling_for_device(probe.name) is None:
            has_hook = VERSION >= (2, 15) and hasattr(probe.module, "_inductor_backend_init")
            probe.expect(not has_hook, "_inductor_backend_init calls register_backend_for_device")
            probe.absent(f"Inductor has no code generation for {probe.name}")
        wrapper = common.get_wrapper_codegen_for_device(probe.name)
    probe.expect(wrapper is not None, "a wrapper generator comes with the scheduling", "there is none")


def has_vendor_compiler(probe: Probe) -> None:
    name = probe.source["compiler"]
    if not name:
        probe.skip("not_applicable", "no --compiler names the backend's own")
    with probe.step(f"looking up the compiler {name!r}"):
        raised = probe.attempt(lambda: torch._dynamo.lookup_backend(name))
    known = ", ".join(torch._dynamo.list_backends())
    probe.expect(raised is None, f"Dynamo knows the compiler {name!r}", f"it knows {known}; {raised}")
