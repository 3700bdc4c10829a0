"""Whether the device module has what tracing asks of it."""

from openreg_conform.probes import Probe


def has_tracing(probe: Probe) -> None:
    for name in ("is_initialized", "current_device"):
        if not hasattr(probe.module, name):
            probe.absent(f"torch.{probe.name} has no {name}, which fake tensors ask")
    with probe.step("is_initialized() and current_device(), as a fake tensor calls them"):
        index = probe.module.current_device() if probe.module.is_initialized() else 0
    probe.expect(isinstance(index, int) and index >= 0, "they give a device index", repr(index))
