from openreg_conform.probes import Probe


def clone_is_independent(probe: Probe) -> None:
    host = probe.host_values([4, 5])
    original = probe.upload(host)
    with probe.step("overwriting a clone"):
        original.clone().copy_(probe.host_values([4, 5]))
    probe.expect_same(original, host, "the original")
