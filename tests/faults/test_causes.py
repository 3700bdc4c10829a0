"""One defect is one cause, however many cases it breaks."""

import re

import pytest

from tests.support.faults import run_fault
from tests.support.paths import FAULTS_LIBRARY
from tests.support.vendor import write_vendor

pytestmark = pytest.mark.warm

FEW_OPERATORS = [
    f"ops.aten.{name}/dtype=float32"
    for name in (
        "t.default",
        "tanh.default",
        "exp.default",
        "cumsum.default",
        "mm.default",
        "matmul.default",
        "linear.default",
        "_softmax.default",
        "softmax.int",
    )
]
SOME = ["registration", "copy.from_view", "copy.into_view", "copy.casts", "view", *FEW_OPERATORS]
DEFECTS = {
    "allocator_is_not_registered": ("c10::SetAllocator", "c10::SetAllocator("),
    "as_strided_is_left_to_the_fallback": ("aten::as_strided", "Register a kernel for aten::as_strided"),
    "copy_is_a_memcpy": ("aten::_copy_from", "stride"),
    "copy_from_and_resize_has_no_kernel": ("aten::_copy_from_and_resize", "your fallback passed the call on"),
    "empty_out_is_not_resized": ("aten::", "at::native::resize_output"),
    "download_ignores_strides": ("aten::_copy_from", ""),
    "mm_ignores_transposes": ("aten::mm", "stride"),
    "softmax_does_not_subtract_the_maximum": ("aten::_softmax", "overflow"),
}


@pytest.mark.parametrize("fault", DEFECTS)
@pytest.mark.parametrize(
    "only", [pytest.param(SOME, id="some"), pytest.param([], id="all", marks=pytest.mark.long("faults"))]
)
def test_the_true_cause_is_first_and_is_named(cli, fault, only):
    run = run_fault(cli, fault, "--depth", "quick", "--timeout", "10", only=only)
    causes = run.report["causes"]
    symbol, advice = DEFECTS[fault]
    assert 1 <= len(causes) <= 2, [cause["title"] for cause in causes]
    assert (causes[0]["symbol"].startswith(symbol), advice in causes[0]["advice"]) == (True, True), causes[0]
    assert run.faults.keys() <= {id for cause in causes for id in cause["cases"]}
    assert len(run.stdout.splitlines()) < 400
    for text in (
        run.stdout,
        (run.folder / "summary.md").read_text(),
        (run.folder / "report.html").read_text(),
    ):
        assert "Fix these first" in text


def test_an_input_of_one_number_is_printed(cli):
    run = run_fault(
        cli, "softmax_does_not_subtract_the_maximum", only=["ops.aten._softmax.default/dtype=float32"]
    )
    assert re.search(r"step +aten::_softmax\(self=float32 \[.*\] holding -?\d", run.stdout)


def test_three_defects_are_three_causes_with_the_silent_one_first(cli):
    write_vendor(
        cli,
        """
        def raising(name):
            def fail(x):
                raise RuntimeError(f"{name}_kernel: 7 of {x.numel()} blocks were left in {list(x.shape)}")
            kernel(name)(fail)

        for name in ("sin", "cos", "sinh", "cosh"):
            raising(name)

        @kernel("tanh")
        def tanh(x):
            return on_cpu(torch.sigmoid, x)

        @kernel("exp")
        def exp(x):
            raise ValueError("no table")
        """,
    )
    only = [
        f"ops.aten.{name}.default/dtype=float32"
        for name in ("sin", "cos", "sinh", "cosh", "tanh", "exp", "abs")
    ]
    run = cli.check("vendor", "--label", "build <7>", only=only)
    assert [(cause["title"], cause["failed"]) for cause in run.report["causes"]] == [
        ("aten::tanh is wrong", 1),
        ("many calls raise RuntimeError: * of * blocks were left in *", 4),
        ("aten::exp raises", 1),
    ]
    assert (
        "openreg build <7>" in run.stdout
        and "openreg build &lt;7&gt;" in (run.folder / "report.html").read_text()
    )
    support = (run.folder / "support.md").read_text()
    assert "tanh | fails |" in support and "abs | yes |" in support
    script = (run.folder / run.results[only[4]]["repro"]).read_text().splitlines()
    assert any("check(call" in line for line in script[:30])

    assert cli("baseline", "conformance-report", "--out", "b.json").code == 0
    run = cli.check("vendor", "--baseline", "b.json", only=[*only, "ops.aten.exp.default/dtype=float16"])
    assert [(cause["symbol"], cause["known"]) for cause in run.report["causes"]][:2] == [
        ("aten::exp", False),
        ("aten::tanh", True),
    ]


@pytest.mark.parametrize(
    "only", [pytest.param(SOME, id="some"), pytest.param([], id="all", marks=pytest.mark.long("faults"))]
)
def test_a_fallback_that_raises_in_its_own_words_is_one_warning(cli, only):
    flags = ("--no-python", "--env", "OPENREG_FAULT=reduced_fallback_only_raises", "--depth", "quick")
    run = cli.check(FAULTS_LIBRARY, *flags, only=[*only, "fallback.has_fallback"] if only else [])
    assert (run.code, run.outcomes["fallback.has_fallback"]) == (0, "unsupported"), run.output
    assert len(run.report["causes"]) <= 1
    assert "NotImplementedError" in run.stdout


def test_a_backend_with_its_own_event_class_fails_no_case_about_pytorch(cli):
    write_vendor(
        cli,
        """
        class Event(torch.Event):
            def elapsed_time(self, other):
                return 0.0

        torch.Event = Event
        """,
    )
    id = "environment.elapsed_time_refusals"
    assert cli.check("vendor", only=[id]).outcomes[id] == "pass"


def test_only_the_first_failures_that_rest_on_a_wrong_copy_get_all_their_scripts(cli):
    only = ["copy.from_view", "ops.aten.a*/dtype=float32"]
    run = run_fault(cli, "download_ignores_strides", "--depth", "quick", "--jobs", "1", only=only)
    (cause,) = run.report["causes"]
    scripts = [
        sum(bool(finding["repro"]) for finding in run.results[id]["findings"])
        for id in cause["cases"]
        if id.startswith("ops.") and len(run.results[id]["findings"]) > 1
    ]
    assert (scripts[0] > 1, scripts[-1]) == (True, 1), scripts
