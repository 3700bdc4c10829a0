"""Moving tensors from Python, which goes through the device module and empty_strided."""

from openreg_conform.probes import Probe


def round_trip(probe: Probe) -> None:
    host = probe.host_values([3, 5])
    with probe.step("Tensor.to(device)"):
        moved = host.clone().to(probe.device)
    probe.expect_on(moved, probe.device, "the moved tensor")
    with probe.step("Tensor.cpu()"):
        back = moved.cpu()
    probe.expect(back.is_cpu, "Tensor.cpu() gives a CPU tensor", f"it is on {back.device}")
    probe.expect_same(back, host, "the tensor that came back")
