"""--shard and merge give what one run gives."""

import json
import shutil

import pytest

from tests.support.paths import FAULTS_LIBRARY
from tests.support.scripted import CLEAN_EXIT, act, scripted_flags, set_acts

CASES = {
    "script.base": act("passes"),
    "script.broken": act("fails"),
    "script.many": act("passes", needs=["script.base"], matrix={"n": list(range(12))}),
    "script.stuck": act("passes", needs=["script.broken"], matrix={"n": list(range(6))}),
}


def shard(cli, number, *flags, count=3, env=None):
    place = ("--shard", f"{number}/{count}", "--out", f"shard{number}")
    return cli(*scripted_flags(cli, CASES), *place, *flags, env=env)


def merge(cli, *numbers, flags=()):
    return cli("merge", *(f"shard{number}" for number in numbers), "--out", "merged", *flags)


def lasting(run):
    """All but the times, and the number of exits that were seen."""
    results = [{**result, "seconds": 0, "bare_seconds": 0} for result in run.report["results"]]
    return [{**result, "checks": 0} if result["id"] == CLEAN_EXIT else result for result in results]


def test_the_merge_of_a_faulty_backend_is_the_unsharded_run(cli):
    flags = ("--no-python", "--depth", "quick", "--env", "OPENREG_FAULT=relu_turns_nan_into_zero")
    only = ["streams", "ops.aten.r*", "view"]
    whole = cli.check(FAULTS_LIBRARY, *flags, only=only)
    for number in (1, 2, 3):
        cli.check(FAULTS_LIBRARY, *flags, "--shard", f"{number}/3", "--out", f"shard{number}", only=only)
    merged = merge(cli, 3, 1, 2)
    assert (merged.code, whole.code) == (1, 1)
    assert lasting(merged) == lasting(whole)
    for key in ("verdict", "unreached", "overloads", "selection", "script_opening"):
        assert merged.report[key] == whole.report[key]
    assert {file.name for file in merged.folder.rglob("*")} == {file.name for file in whole.folder.rglob("*")}


def test_each_case_is_in_one_shard_s_junit_and_each_shard_runs_its_needs(cli):
    shards = [shard(cli, number) for number in (1, 2, 3)]
    names = [case.get("name") for run in shards for case in run.junit.iter("testcase")]
    assert all(run.outcomes["script.base"] == "pass" for run in shards)
    assert names.count("script.base") == names.count("script.many/n=5") == 1
    listed = cli("list", *scripted_flags(cli, CASES), "--shard", "2/3")
    assert listed.stdout.split() == list(shards[1].results)


def test_the_merge_judges_the_required_profile(cli):
    set_acts(cli, {"script.broken": "passes"})
    assert [shard(cli, number, "--require", "core").code for number in (1, 2, 3)] == [0, 0, 0]
    merged = merge(cli, 1, 2, 3)
    assert (merged.code, "--require core is not met" in merged.stdout) == (1, True)


def test_the_merge_keeps_the_baseline_s_findings(cli):
    entries = [{"cases": ["script.broken", "script.many/n=3"], "reason": "Known."}]
    (cli.folder / "known.json").write_text(json.dumps({"format": 1, "failures": entries}))
    whole = cli(*scripted_flags(cli, CASES), "--baseline", "known.json")
    for number in (1, 2, 3):
        shard(cli, number, "--baseline", "known.json")
    assert merge(cli, 1, 2, 3).report["baseline"] == whole.report["baseline"]


def test_a_prerequisite_that_fails_in_one_shard_fails_as_flaky(cli):
    shard(cli, 1), shard(cli, 2)
    set_acts(cli, {"script.base": "fails"})
    shard(cli, 3)
    result = merge(cli, 1, 2, 3).results["script.base"]
    assert (result["outcome"], result["flaky"]) == ("fail", True)


def test_a_shard_that_did_not_load_leaves_the_merge_incomplete(cli):
    set_acts(cli, {"script.broken": "passes"})
    shard(cli, 1, env={"SCRIPTED_LOADS": "refuse"}), shard(cli, 2), shard(cli, 3)
    merged = merge(cli, 1, 2, 3)
    assert (merged.code, merged.report["backend"]["name"]) == (4, "scripted")
    assert "in shard 1/3, the backend did not load: the card is busy" in merged.stdout


def test_the_merge_refuses_what_is_not_one_run(cli):
    def refusal(*numbers):
        done = merge(cli, *numbers)
        assert (done.code, done.report) == (2, None)
        return done.stderr

    for number in (1, 2, 3):
        shard(cli, number)
    assert merge(cli, 1, 2, 3).report
    assert "1 shard missing: 2/3" in refusal(1, 3)
    shutil.copytree(cli.folder / "shard1", cli.folder / "shard4")
    assert "shard 1/3 is given twice" in refusal(1, 2, 3, 4)
    assert "holds a shard" in cli("merge", "shard1", "shard2", "shard3", "--out", "shard2").stderr
    shard(cli, 3, "--seed", "1")
    assert "differ in their --seed" in refusal(1, 2, 3)
    shard(cli, 3, "--env", "MODE=other")
    assert "--env" in refusal(1, 2, 3)
    shard(cli, 3, count=4)
    assert "number of shards" in refusal(1, 2, 3)
    (cli.folder / "driver.bin").write_text("another build")
    shard(cli, 3)
    assert "build of the backend" in refusal(1, 2, 3)
    cli(*scripted_flags(cli, CASES), "--out", "shard3")
    assert "not a shard" in refusal(1, 2, 3)


@pytest.mark.parametrize("text", ["0/3", "4/3", "1", "1/0", "a/b", "1/2/3", "-1/2"])
def test_a_wrong_shard_is_refused(cli, text):
    done = cli("--backend", "reference", f"--shard={text}")
    assert (done.code, "is not K/N" in done.stderr) == (2, True)
