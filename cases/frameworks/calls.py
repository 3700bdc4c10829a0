"""How a probe asks for what a framework calls."""

from typing import Any

from openreg_conform.probes import Probe


def wanted(probe: Probe, *names: str) -> list[Any]:
    """These attributes of the device module. The case is unsupported if it lacks one."""
    if missing := [name for name in names if not hasattr(probe.module, name)]:
        probe.unsupported(f"torch.{probe.name} has no {', '.join(missing)}")
    return [getattr(probe.module, name) for name in names]
