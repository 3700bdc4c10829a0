"""Kernels that differ from the CPU's as CUDA's do. With an error added, each must still fail."""

import json

import pytest

from tests.support.paths import ROOT


def tensor(values):
    return {"values": values}


ORDINARY_INDICES = {"self": [3, 2], "dim": 0, "index": {"values": [0, 2], "dtype": "int64"}, "source": [2, 2]}
POOLING = {"kernel_size": [4, 4], "output_size": [4, 4]}

# By kernel: the operator, the dtype, and calls like those in which a card showed the difference.
RIGHT = {
    "size_rounds_up": ("abs.default", "complex64", [{"self": [16]}]),
    "cosh_reaches_the_largest_float": ("cosh.default", "int8", [{"self": tensor([1, 89] * 32)}]),
    "quotient_by_the_reciprocal": (
        "div.Scalar_mode",
        "bfloat16",
        [{"self": tensor([7.65625] * 64 + [100]), "other": 7.65625, "rounding_mode": "trunc"}],
    ),
    "threshold_in_halves": (
        "threshold.default",
        "float16",
        [{"self": tensor([-2.92578125, 1]), "threshold": -2.9267578125, "value": -6.5}],
    ),
    "windows_in_float32": (
        "fractional_max_pool2d.default",
        "bfloat16",
        [{"self": [1, 99, 9, 9], **POOLING, "random_samples": {"sizes": [1, 99, 2], "range": [0, 0.99]}}],
    ),
    "logarithm_on_another_branch": ("logcumsumexp.default", "complex64", [{"self": [3, 4], "dim": 1}]),
    "one_column_is_resized": (
        "_upsample_bilinear2d_aa.default",
        "float32",
        [{"self": [1, 1, 2, 1], "output_size": [4, width], "align_corners": False} for width in (1, 2)],
    ),
    "mean_by_a_rounded_constant": (
        "smooth_l1_loss_backward.default",
        "float16",
        [
            {
                "grad_output": tensor(-1.1181640625),
                "self": {"sizes": [5, 259], "range": [-12, 12]},
                "target": {"sizes": [5, 259], "range": [-12, 12]},
                "reduction": 1,
                "beta": 1.0,
            }
        ],
    ),
    "eigenvalues_by_rotations": (
        "linalg_eigvalsh.default",
        "float32",
        [{"self": {"sizes": [129, 129], "fill": "positive_definite"}}],
    ),
    "norm_in_another_order": (
        "triplet_margin_loss.default",
        "int64",
        [
            {
                "anchor": tensor([[0] * 74]),
                "positive": tensor([[9] * 73 + [last]]),
                "negative": tensor([[9] * 74]),
                "margin": 1e-6,
                "reduction": 0,
            }
            for last in (10, 11, 12, 13, 99)
        ],
    ),
    "indices_are_always_checked": (
        "index_add.default",
        "float32",
        [ORDINARY_INDICES, ORDINARY_INDICES | {"self": [2, 0, 3], "dim": 1, "source": [2, 2, 3]}],
    ),
    "padding_must_leave_something": (
        "pad.default",
        "float32",
        [{"self": [1, 2, 2, 1], "pad": [0, 0, 2, last], "mode": "replicate"} for last in (1, -4)],
    ),
    "normalized_shape_is_checked": (
        "_fused_rms_norm.default",
        "float32",
        [{"input": sizes, "normalized_shape": [4], "eps": 0.1} for sizes in ([3, 4], [3, 5])],
    ),
}
# Only the search makes these calls.
SEARCHED = {"members_at_once": "_foreach_add.Scalar", "steps_in_float32": "_fused_adam_.default"}


def check(cli, kernel, operator, dtype="float32", calls=(), error=0):
    (cli.folder / "cases").mkdir(exist_ok=True)
    (cli.folder / "cuda_kernels.py").write_text((ROOT / "tests/support/cuda_kernels.py").read_text())
    entry = {"operator": f"aten::{operator.removesuffix('.default')}", "dtypes": [dtype], "calls": calls}
    (cli.folder / "cases/own.json").write_text(
        json.dumps({"format": 1, "operators": [entry] if calls else []})
    )
    id = f"ops.aten.{operator}/dtype={dtype}"
    flags = ["--backend", "cuda_kernels", "--cases", "cases", "--depth", "quick" if calls else "standard"]
    run = cli.check("reference", *flags, only=[id], env={"KERNEL": kernel, "ERROR": error})
    return run.code, run.results[id]


@pytest.mark.long("variants")
@pytest.mark.each_torch
@pytest.mark.parametrize("kernel", [*RIGHT, *SEARCHED])
def test_a_right_kernel_passes_and_fails_with_an_error(cli, kernel):
    case = RIGHT.get(kernel) or (SEARCHED[kernel], "float32", ())
    code, result = check(cli, kernel, *case)
    assert (code, result["outcome"]) == (0, "pass"), result["message"]
    code, result = check(cli, kernel, *case, error=0.1 if "float16" in case[1] else 0.001)
    assert (code, result["outcome"]) == (1, "fail")


def test_a_fault_is_excused_only_under_the_condition_on_which_cuda_has_it(cli):
    code, result = check(cli, "padding_is_left_out", "avg_pool2d_backward.default")
    assert (code, result["outcome"], result["level"]) == (0, "fail", "should")
    code, result = check(cli, "padding_is_left_out", "avg_pool2d_backward.default", error=1)
    assert (code, result["findings"][0]["key"]) == (1, "result:channels_last")


def test_a_crash_that_cuda_has_is_a_warning_and_hides_no_other_finding(cli):
    code, result = check(cli, "empty_input_kills", "split_with_sizes_copy.out")
    assert (code, result["outcome"]) == (0, "crash")
    assert result["message"].endswith("CUDA does this too")
    code, result = check(cli, "empty_input_kills", "split_with_sizes_copy.out", error=0.1)
    assert (code, result["outcome"], result["findings"][-1]["key"]) == (1, "fail", "crash:empty")
    assert "SIGABRT" in result["findings"][-1]["message"]
