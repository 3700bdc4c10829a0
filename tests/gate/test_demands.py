"""What --require, --require-workload and declared capabilities demand is judged, or said not to be."""

import pytest

from tests.support.scripted import act, run_scripted
from tests.support.vendor import write_config, write_vendor

pytestmark = pytest.mark.warm

CASES = {"script.a": act("passes")}


def test_a_demand_that_a_narrow_run_drops_is_said_aloud(cli):
    run = run_scripted(cli, CASES, *write_config(cli, require="core", require_workload="cnn_*"))
    assert run.code == 0
    for text in (
        run.stdout,
        (run.folder / "summary.md").read_text(),
        (run.folder / "report.html").read_text(),
    ):
        assert text.count("was not judged") == 2
    shard = run_scripted(cli, CASES, "--shard", "1/1", "--require", "core")
    assert (shard.code, "a shard leaves that to" in shard.stdout) == (0, True)


def test_a_declared_capability_that_is_not_checked_fails_the_gate(cli):
    skip = [{"cases": "script.has", "reason": "Slow."}]
    cases = CASES | {"script.has": act("passes", provides="lasers")}
    assert run_scripted(cli, cases, *write_config(cli, capabilities={"lasers": True}, skip=skip)).code == 1


def test_a_required_workload_must_run(cli):
    write_vendor(
        cli,
        """
        @kernel("convolution_overrideable")
        def convolution(*arguments):
            raise NotImplementedError("no convolution yet")
        """,
    )
    flags = ("--depth", "quick", "--require-workload", "cnn_inf*")
    assert cli.check("reference", *flags, only=["workload"]).code == 0
    run = cli.check("vendor", *flags, only=["workload"])
    assert (run.code, run.faults) == (1, {})
    assert "the verdict on cnn_inference is 'cannot run'" in run.stdout
    assert run.junit.find(".//failure").get("type") == "workload"
    assert (
        "not all the cases" in cli.check("reference", *flags, only=["workload.cnn_inference.aten.c*"]).stdout
    )
    unknown = cli.check("reference", "--require-workload", "cnn_inferense")
    assert (unknown.code, "did you mean 'cnn_inference'" in unknown.stderr) == (2, True)
