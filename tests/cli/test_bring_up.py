"""`new`, `next`, `explain` of a kernel, and `--budget`."""

import sys

import pytest

from tests.support.paths import FAULTS_LIBRARY

pytestmark = pytest.mark.warm


def test_next_lists_the_kernels_that_a_model_lacks(cli):
    cli.check(
        FAULTS_LIBRARY,
        "--no-python",
        "--env",
        "OPENREG_FAULT=reduced_few_operators",
        only=["workload.*_inference.*"],
    )
    done = cli("next", "conformance-report", "--goal", "cnn_inference")
    assert done.code == 0, done.output
    for words in (
        "Write aten::convolution_overrideable",
        "at::Tensor convolution_overrideable_kernel(const at::Tensor & input, const at::Tensor & weight",
        'm.impl("convolution_overrideable", convolution_overrideable_kernel);',
        "reference_backend/integration/network/convolution.cpp",
    ):
        assert words in done.stdout
    assert "_thnn_fused_lstm_cell" not in done.stdout
    assert "_thnn_fused_lstm_cell" in cli("next", "conformance-report", "--goal", "inference").stdout
    refused = cli("next", "conformance-report", "--goal", "inferense")
    assert (refused.code, "inference" in refused.stderr) == (2, True)


def test_next_starts_with_the_cause_of_the_failures(cli):
    cli.check(
        FAULTS_LIBRARY, "--no-python", "--env", "OPENREG_FAULT=allocator_is_not_registered", only=["tensor"]
    )
    text = cli("next", "conformance-report").stdout
    assert " toward core:\n\n1. Fix: the device has no allocator" in text, text


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("aten::_copy_from_and_resize", "at::Tensor _copy_from_and_resize_kernel(const at::Tensor & self"),
        ("mm", 'm.impl("mm.out", mm_out_kernel);'),
        ("linear.default", "it needs no kernel"),
        ("RegisterPrivateUse1HooksInterface", "has-hooks"),
    ],
)
def test_explain_takes_an_operator_or_a_symbol(cli, name, words):
    done = cli("explain", name)
    assert (done.code, words in done.stdout) == (0, True), done.output


def test_a_budget_leaves_the_least_telling_cases_and_says_so(cli):
    flags = ("--no-python", "--depth", "quick", "--budget")
    only = ["tensor.fill", "ops.aten.mm.default", "ops.aten.abs.default"]
    whole = cli.check("reference", *flags, "1000", only=only)
    order = [id for id in whole.results if id.startswith(("ops.", "tensor.fill"))]
    assert (order[0].startswith("tensor.fill"), next(id for id in order if "ops." in id)) == (
        True,
        "ops.aten.mm.default/dtype=float32",
    )
    assert "skipped" not in {whole.outcomes[id] for id in order}

    short = cli.check("reference", *flags, "0.001", only=only)
    assert (short.code, {short.results[id]["skip"] for id in order}) == (4, {"budget"})
    assert "were left when the --budget was spent" in short.stdout


def test_new_replaces_nothing(cli):
    assert cli("new", "acme").code == 0
    assert (cli.folder / "acme/.github/workflows/conformance.yml").is_file()
    assert [
        file for file in (cli.folder / "acme").rglob("*.*") if file.is_file() and "@NAME@" in file.read_text()
    ] == []
    for name, words in {
        "acme": "exists",
        "acme2": "only letters and underscores",
        "cuda": "PyTorch's own",
    }.items():
        done = cli("new", name)
        assert (done.code, words in done.stderr) == (2, True)


@pytest.mark.long("install")
def test_the_new_backend_meets_core(cli):
    assert cli("new", "acme").code == 0
    install = ("-m", "pip", "install", "--no-build-isolation", "--target", "site", "./acme")
    built = cli.finish(cli.start(*install, program=sys.executable))
    assert built.code == 0, built.output
    run = cli("--config", "acme/conformance.json", "--env", f"PYTHONPATH={cli.folder / 'site'}")
    assert (run.code, run.report["verdict"]["profiles"]["core"]) == (0, True), run.output
    assert "steps toward inference" in cli("next", "conformance-report").stdout
