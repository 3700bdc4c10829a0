"""What real accelerators do, and the CPU does not, raises no false alarm."""

import json

import pytest

from tests.support.vendor import write_config, write_vendor

pytestmark = pytest.mark.warm


def check(cli, fault, *flags, only):
    return cli.check(
        "openreg_faults", "--env", f"OPENREG_FAULT={fault}", "--depth", "quick", *flags, only=only
    )


def test_what_cuda_gets_wrong_too_is_a_warning_and_the_rest_is_not(cli):
    id = "ops.aten.avg_pool2d.default/dtype=float32"
    run = check(cli, "reduced_like_cuda", only=[id])
    assert (run.code, run.faults, run.results[id]["level"]) == (0, {id: "fail"}, "should")
    assert "CUDA does this too" in run.stdout
    both = check(cli, "reduced_like_cuda,avg_pool_reads_channels_last_as_planes", only=[id])
    assert (both.code, both.results[id]["findings"][0]["key"]) == (1, "result:channels_last")


def test_a_device_that_an_error_leaves_unusable_has_all_its_invalid_inputs_tried(cli):
    id = "ops.aten.gather.default/inputs=invalid"
    runs = [check(cli, fault, "--depth", "standard", only=[id]) for fault in ("none", "reduced_like_cuda")]
    assert runs[0].results[id]["calls"] == runs[1].results[id]["calls"] > 1


def test_a_dtype_with_no_capability_is_tried(cli):
    call = {"self": {"sizes": [3, 4], "dtype": "float8_e4m3fn"}}
    entry = {"operator": "aten::alias_copy", "dtypes": ["float32"], "calls": [call]}
    (cli.folder / "cases").mkdir()
    (cli.folder / "cases/narrow.json").write_text(json.dumps({"format": 1, "operators": [entry]}))
    id = "ops.aten.alias_copy.default/dtype=float32"
    result = check(cli, "none", "--cases", "cases", only=[id]).results[id]
    assert (result["outcome"], result["refused"]) == ("pass", 0)


REFUSING = """
    @kernel("tanh")
    def tanh(x):
        if x.dtype == getattr(torch, RELEASE):
            raise RuntimeError(os.environ["WORDS"])
        return on_cpu(torch.tanh, x)
"""


@pytest.mark.parametrize(
    ("dtype", "words", "refusals", "outcome"),
    [
        ("float16", "E1007", [], "unsupported"),
        ("float16", "the launch of tanh_f16 failed", [], "fail"),
        ("float32", "tanh is not supported", [], "fail"),
        ("float32", "tanh failed\nDT_DOUBLE is not supported", [], "unsupported"),
        ("float32", "tanh is not supported\nHint: the stream is an int64", [], "fail"),
        ("float32", "tanh is not supported. Please double-check the call", [], "fail"),
        ("float32", "tanh(FakeTensor(..., dtype=torch.int64)): .numpy() is not supported", [], "fail"),
        ("float32", "E1007: tanh is on the roadmap", ["E1007: * is on the roadmap"], "unsupported"),
    ],
)
def test_a_refusal_in_the_vendors_words(cli, dtype, words, refusals, outcome):
    write_vendor(cli, REFUSING)
    id = f"ops.aten.tanh.default/dtype={dtype}"
    flags = ("--env", f"RELEASE={dtype}", "--env", f"WORDS={words}", *write_config(cli, refusals=refusals))
    run = cli.check("vendor", "--depth", "quick", *flags, only=[id])
    assert run.outcomes[id] == outcome
    assert run.stdout.count("Raise NotImplementedError") == (outcome == "unsupported")


def test_a_second_derivative_that_is_only_rounding_is_no_failure(cli):
    # At this seed it is taken of the weights of two observations, which cancel wholly.
    id = "ops.aten.cov.default/dtype=float32"
    run = check(cli, "reduced_computes_otherwise", "--depth", "standard", "--seed", "1", only=[id])
    assert run.outcomes[id] == "pass", run.output
