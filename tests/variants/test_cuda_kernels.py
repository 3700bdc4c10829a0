"""Kernels that differ from the CPU's as CUDA's do. With an error added, each must still fail."""

import pytest

from tests.support.paths import ROOT

# By kernel: the case, its depth, and the seed with which a card showed the difference.
RIGHT = {
    "size_rounds_up": ("abs.default/dtype=complex64", "deep", 0),
    "cosh_reaches_the_largest_float": ("cosh.default/dtype=int64", "standard", 0),
    "quotient_by_the_reciprocal": ("div.Scalar_mode/dtype=bfloat16", "standard", 0),
    "threshold_in_halves": ("threshold.default/dtype=float16", "standard", 1),
    "windows_in_float32": ("fractional_max_pool2d.default/dtype=bfloat16", "standard", 0),
    "logarithm_on_another_branch": ("logcumsumexp.default/dtype=complex64", "deep", 0),
    "one_column_is_resized": ("_upsample_bilinear2d_aa.default/dtype=float32", "standard", 0),
    "mean_by_a_rounded_constant": ("smooth_l1_loss_backward.default/dtype=float16", "standard", 1),
    "eigenvalues_by_rotations": ("linalg_eigvalsh.default/dtype=float32", "standard", 0),
    "norm_in_another_order": ("triplet_margin_loss.default/dtype=int64", "standard", 1),
    "indices_are_always_checked": ("index_add.default/dtype=float32", "standard", 0),
    "padding_must_leave_something": ("pad.default/dtype=float16", "standard", 0),
    "normalized_shape_is_checked": ("_fused_rms_norm.default/dtype=float16", "standard", 0),
    "members_at_once": ("_foreach_add.Scalar/dtype=float32", "standard", 0),
    "steps_in_float32": ("_fused_adam_.default/dtype=float32", "standard", 0),
}

pytestmark = pytest.mark.long("variants")


def check(cli, kernel, case, depth="standard", seed=0, error=0):
    id = f"ops.aten.{case}"
    flags = ["--backend", "cuda_kernels", "--depth", depth, "--seed", seed]
    variables = {"KERNEL": kernel, "ERROR": error}
    run = cli.check("reference", *flags, only=[id], env=variables)
    return run.code, run.results[id]


@pytest.fixture(autouse=True)
def kernels_in_the_folder(cli):
    (cli.folder / "cuda_kernels.py").symlink_to(ROOT / "tests/support/cuda_kernels.py")


@pytest.mark.parametrize("kernel", RIGHT)
def test_a_right_kernel_passes(cli, kernel):
    code, result = check(cli, kernel, *RIGHT[kernel])
    assert (code, result["outcome"]) == (0, "pass"), result["message"]


@pytest.mark.parametrize("kernel", RIGHT)
def test_the_same_kernel_with_an_error_fails(cli, kernel):
    error = 0.1 if "float16" in RIGHT[kernel][0] else 0.001
    code, result = check(cli, kernel, *RIGHT[kernel], error=error)
    assert (code, result["outcome"]) == (1, "fail")


def test_a_fault_is_excused_only_under_the_condition_on_which_cuda_has_it(cli):
    case = "avg_pool2d_backward.default/dtype=float32"
    code, result = check(cli, "padding_is_left_out", case)
    assert (code, result["outcome"], result["level"]) == (0, "fail", "should")
    code, result = check(cli, "padding_is_left_out", case, error=1)
    assert (code, result["findings"][0]["key"]) == (1, "result:channels_last")


def test_a_crash_that_cuda_has_is_a_warning_and_hides_no_other_finding(cli):
    case = "split_with_sizes_copy.out/dtype=float32"
    code, result = check(cli, "empty_input_kills", case)
    assert (code, result["outcome"]) == (0, "crash")
    assert result["message"].endswith("CUDA does this too")
    code, result = check(cli, "empty_input_kills", case, error=0.1)
    assert (code, result["outcome"], result["findings"][-1]["key"]) == (1, "fail", "crash:empty")
    assert "SIGABRT" in result["findings"][-1]["message"]
