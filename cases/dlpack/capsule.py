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
