"""A release that is worse than the one before fails both its baseline and `compare`."""

import json

import pytest

from tests.support.faults import FAULTS
from tests.support.scripted import act, run_scripted, set_acts
from tests.support.vendor import write_vendor

pytestmark = pytest.mark.warm

TANH = "ops.aten.tanh.default/dtype=float32"


def wrong_when(old, new):
    return f"""
        @kernel("tanh")
        def tanh(x):
            return on_cpu(lambda host: host.tanh() + bool({old} if RELEASE == "old" else {new}), x)
    """


def refused_when(new):
    return f"""
        @kernel("tanh")
        def tanh(x):
            if RELEASE == "new" and {new}:
                raise NotImplementedError("not in this release")
            return on_cpu(torch.tanh, x)
    """


NO_GRADIENT = """
    @kernel("tanh_backward")
    def tanh_backward(upstream, result):
        if RELEASE == "new":
            raise NotImplementedError("not in this release")
        return on_cpu(torch.ops.aten.tanh_backward, upstream, result)
"""
WORSE_RELEASES = {
    "always wrong": (wrong_when("not x.is_contiguous()", "True"), "a new finding: result"),
    "wrong for more layouts": (
        wrong_when("x.storage_offset()", "x.storage_offset() or not x.is_contiguous()"),
        "a new finding: result:",
    ),
    "wrong from a smaller size": (
        wrong_when("x.numel() > 4000", "x.numel() > 230"),
        "its wrong calls went from",
    ),
    "refuses strides": (refused_when("not x.is_contiguous()"), "refuses calls that it took: broadcast"),
    "refuses sizes": (refused_when("x.numel() > 1000"), "refuses calls that it took: longer"),
    "refuses gradients": (NO_GRADIENT, "refuses calls that it took: gradients"),
}


@pytest.mark.parametrize("name", WORSE_RELEASES)
def test_a_worse_kernel(cli, name):
    source, words = WORSE_RELEASES[name]
    write_vendor(cli, source)
    cli.check("vendor", "--depth", "quick", "--out", "old", only=[TANH])
    assert cli("baseline", "old", "--out", "b.json").code == 0
    flags = ("--depth", "quick", "--env", "RELEASE=new", "--baseline", "b.json", "--out", "new")
    run = cli.check("vendor", *flags, only=[TANH])
    assert (run.code, words in run.report["baseline"]["changes"][TANH]["message"]) == (1, True), run.output
    compared = cli("compare", "old", "new")
    assert (compared.code, words in compared.stdout) == (1, True)


@pytest.mark.parametrize("root", ["fails_after_another", "fails"])
def test_what_a_flaky_case_blocks_stays_owed(cli, root):
    cases = {
        "script.a": act("passes"),
        "script.b": act("passes"),
        "script.c": act("passes", needs=["script.b"]),
    }
    for now in ("passes", "fails_after_another"):
        set_acts(cli, {"script.b": now})
        run_scripted(cli, cases)
        cli("baseline", "conformance-report", "--out", "b.json")
    set_acts(cli, {"script.b": root})
    run = run_scripted(cli, cases, "--baseline", "b.json")
    assert (run.code, list(run.report["baseline"]["changes"])) == (1, ["script.c"])


def test_a_pass_that_the_config_skips_or_the_catalog_loses_is_red(cli):
    cases = {"script.a": act("passes"), "script.b": act("passes")}
    run_scripted(cli, cases)
    cli("baseline", "conformance-report", "--out", "b.json")
    (cli.folder / "c.json").write_text(
        json.dumps({"format": 1, "skip": [{"cases": "script.b", "reason": "Slow."}]})
    )
    assert run_scripted(cli, cases, "--baseline", "b.json", "--config", "c.json").code == 1
    del cases["script.b"]
    run = run_scripted(cli, cases, "--baseline", "b.json")
    assert (run.code, "the catalog no longer has 'script.b'" in run.stdout) == (1, True)
    assert (
        "1 case that worked no longer must" in cli("baseline", "conformance-report", "--out", "b.json").stdout
    )
    assert run_scripted(cli, cases, "--baseline", "b.json").code == 0


def test_an_earlier_baseline_is_told_what_it_lacks(cli):
    operators = [{"dtypes": ["float32"], "names": ["acme::rope"]}]
    (cli.folder / "b.json").write_text(json.dumps({"format": 1, "operators": operators}))
    run = run_scripted(cli, {"script.a": act("passes")}, "--baseline", "b.json")
    assert run.code == 0
    assert ["acme.rope" in note or "guard more" in note for note in run.report["verdict"]["notes"]] == [
        True
    ] * 2


def test_a_change_to_one_kernel_changes_few_lines(cli):
    def baseline(fault):
        flags = ("--depth", "quick", "--env", f"OPENREG_FAULT={fault}")
        cli.check("openreg_faults", *flags, only=["ops.aten.e*", "copy.round_trip"])
        cli("baseline", "conformance-report", "--out", "b.json")
        return set((cli.folder / "b.json").read_text().splitlines())

    assert 0 < len(baseline("none") ^ baseline("erf_ignores_the_offset")) < 25


@pytest.mark.long("repeats")
@pytest.mark.parametrize("depth", ["quick", "standard"])
def test_a_faulty_backend_stays_green_against_its_own_baseline(cli, depth):
    faults = [
        "atan2_ignores_the_second_strides",
        "cos_writes_out_as_packed",
        "exp2_writes_past_the_end",
        "hardsigmoid_backward_ignores_upstream_strides",
        "relu_turns_nan_into_zero",
        "roll_overruns_its_row_buffer",
    ]
    only = [id.partition("/")[0] for name in faults for id in FAULTS[name]["caught_by"]]
    flags = ("--depth", depth, "--env", f"OPENREG_FAULT={','.join(faults)}")
    assert len(cli.check("openreg_faults", *flags, only=only).faults) >= len(faults)
    cli("baseline", "conformance-report", "--out", "b.json")
    for seed in [0] * 10 + [1, 2, 3]:
        run = cli.check("openreg_faults", *flags, "--baseline", "b.json", "--seed", seed, only=only)
        assert run.code == 0, run.output
