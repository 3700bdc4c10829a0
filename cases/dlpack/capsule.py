"""DLPack from Python."""

import torch.utils.dlpack
from openreg_conform.probes import Probe


# Through the capsule: torch.from_dlpack(tensor) fails in PyTorch itself for every renamed backend.
def round_trip(probe: Probe) -> None:
    host = probe.host_values([3, 5])
    tensor = probe.upload(host)
    with probe.step("to_dlpack, then from_dlpack"):
        imported = torch.utils.dlpack.from_dlpack(torch.utils.dlpack.to_dlpack(tensor))
    probe.expect_on(imported, probe.device, "the imported tensor")
    probe.expect_equal(imported.data_ptr(), tensor.data_ptr(), "its data_ptr")
    probe.expect_same(imported, host, "the imported tensor")


def protocol(probe: Probe) -> None:
    host = probe.host_values([3, 5])
    tensor = probe.upload(host)
    probe.step("__dlpack_device__")
    raised = probe.attempt(tensor.__dlpack_device__)
    if raised and raised.type == "ValueError" and "Unknown device type" in raised.message:
        probe.skip("torch_version", "this PyTorch's __dlpack_device__ recognises no renamed backend")
    probe.expect_equal(tensor.__dlpack_device__()[1], probe.device.index or 0, "the device index")
    with probe.step("from_dlpack of the tensor itself"):
        imported = torch.utils.dlpack.from_dlpack(tensor[1:])
    probe.expect_on(imported, probe.device, "the imported tensor")
    probe.expect_same(imported, host[1:], "the imported tensor")
