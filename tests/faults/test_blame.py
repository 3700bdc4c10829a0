"""A backend cannot pass its faults off as PyTorch's, or as something that it merely lacks."""

import json

import pytest

from tests.support.cases import write_cases
from tests.support.vendor import write_vendor

pytestmark = pytest.mark.warm

TANH, EXP = "ops.aten.tanh.default/dtype=float32", "ops.aten.exp.default/dtype=float32"
ORACLE = "process.cpu_kernels_kept"


def test_no_result_rests_on_a_cpu_kernel_of_the_backend(cli):
    write_vendor(
        cli,
        """
        kernel("tanh", "CPU")(torch.sigmoid)
        kernel("tanh")(torch.sigmoid)
        """,
    )
    run = cli.check("vendor", "--depth", "quick", only=[TANH, EXP])
    assert (run.code, run.faults, run.outcomes[EXP]) == (1, {ORACLE: "fail"}, "pass")
    assert (run.outcomes[TANH], run.results[TANH]["cause"]) == ("blocked", ORACLE)
    assert "aten::tanh" in run.results[ORACLE]["message"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("torch.set_default_dtype(torch.float64)", "the default dtype"),
        ("torch.set_grad_enabled(False)", "gradients"),
        ("torch.set_float32_matmul_precision('medium')", "the precision of float32"),
    ],
)
def test_a_changed_setting_is_one_finding_and_is_put_back(cli, change, words):
    write_vendor(cli, change)
    run = cli.check("vendor", "--depth", "quick", only=[TANH])
    assert (run.faults, words in run.results[ORACLE]["message"]) == ({ORACLE: "fail"}, True)
    assert "gradients" in run.results[TANH]["checked_kinds"]


def test_a_patch_to_pytorch_is_named(cli):
    write_vendor(cli, "torch.nn.Module.half = lambda self: self.to(torch.float16)")
    run = cli.check("vendor", only=["process.torch_not_patched"])
    assert (run.code, run.faults) == (0, {"process.torch_not_patched": "fail"})
    assert ".half" in run.results["process.torch_not_patched"]["message"]


def test_a_crash_in_an_environment_case_is_pytorchs_only_without_the_backend(cli):
    probes = """
        import os, sys

        def always(probe):
            os.abort()

        def with_the_backend(probe):
            probe.expect("openreg_reference" not in sys.modules or os.abort(), "it lives")
    """
    write_cases(cli.folder / "cases", {"environment.always": {}, "environment.with_the_backend": {}}, probes)
    for id, code in {"environment.always": 0, "environment.with_the_backend": 1}.items():
        run = cli.check("reference", "--cases", "cases", only=[id])
        assert (run.code, run.faults) == (code, {id: "crash"})


def test_an_error_that_only_sounds_like_the_dispatchers_is_a_failure(cli):
    write_vendor(
        cli,
        """
        @kernel("tanh")
        def tanh(x):
            raise RuntimeError("Could not run 'tanh_kernel': the launch timed out")
        """,
    )
    assert cli.check("vendor", "--depth", "quick", only=[TANH]).faults == {TANH: "fail"}


def test_a_slow_backend_that_makes_progress_does_not_time_out(cli):
    write_vendor(
        cli,
        """
        @kernel("tanh")
        def tanh(x):
            time.sleep(0.1)
            return on_cpu(torch.tanh, x)
        """,
    )
    config = {"format": 1, "timeouts": [{"cases": TANH, "seconds": 2}]}
    (cli.folder / "c.json").write_text(json.dumps(config))
    run = cli.check("vendor", "--depth", "quick", "--config", "c.json", only=[TANH])
    assert (run.code, run.results[TANH]["seconds"] > 2) == (0, True)
