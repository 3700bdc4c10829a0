"""A baseline keeps the gate green for what is known, and for nothing else."""

import json

import jsonschema
import pytest

from tests.support.paths import FAULTS_LIBRARY, ROOT
from tests.support.scripted import act, scripted_flags, set_acts, write_scripted_python

SCHEMA = json.loads((ROOT / "schemas/baseline.schema.json").read_text())
CASES = {"script.a": act("passes"), "script.b": act("passes", matrix={"n": [1, 2, 3]})}
FAMILY = [f"script.b/n={number}" for number in (1, 2, 3)]


def update(cli, run="conformance-report"):
    done = cli("baseline", run, "--out", "baseline.json")
    assert done.code == 0, done.output
    baseline = json.loads((cli.folder / "baseline.json").read_text())
    jsonschema.validate(baseline, SCHEMA)
    return baseline


def write(cli, **keys):
    (cli.folder / "baseline.json").write_text(json.dumps({"format": 1, **keys}, indent=1))


def gate(cli, acts, *flags, cases=CASES, level="must"):
    set_acts(cli, acts)
    return cli(*scripted_flags(cli, cases, level), "--baseline", "baseline.json", *flags)


def changes(run):
    return {id: entry["change"] for id, entry in run.report["baseline"]["changes"].items()}


def failing_in_junit(run):
    return [case.get("name") for case in run.junit.iter("testcase") if case.find("failure") is not None]


def test_a_vendor_adopts_the_gate(cli):
    first, second = "relu_turns_nan_into_zero", "exp2_writes_past_the_end"
    relu, exp2 = "ops.aten.relu.default/dtype=float32", "ops.aten.exp2.default/dtype=float32"

    def check(*faults, flags=("--baseline", "baseline.json")):
        flags = ("--no-python", "--depth", "quick", *flags)
        return cli.check(FAULTS_LIBRARY, *flags, only=[relu, exp2], env={"OPENREG_FAULT": ",".join(faults)})

    assert check(first, flags=()).code == 1
    assert [entry["cases"] for entry in update(cli)["failures"]] == [[relu]]
    file = cli.folder / "baseline.json"
    file.write_text(file.read_text().replace('"reason": ""', '"reason": "max() drops NaN"'))
    known = check(first)
    assert (known.code, known.results[relu]["expected"], failing_in_junit(known)) == (0, True, [])

    broken_again = check(first, second)
    assert (broken_again.code, changes(broken_again)) == (1, {exp2: "new_failure"})
    reasons = {entry["cases"][0]: entry["reason"] for entry in update(cli)["failures"]}
    assert reasons == {relu: "max() drops NaN", exp2: ""}
    assert check(first, second).code == 0

    mended = check(second)
    assert (mended.code, changes(mended), failing_in_junit(mended)) == (1, {relu: "fixed"}, [relu])
    assert f"FIXED {relu}" in mended.stdout
    assert [entry["cases"] for entry in update(cli)["failures"]] == [[exp2]]
    assert check(second).code == 0


@pytest.mark.parametrize(
    ("known", "now", "change"),
    [
        ("fail", "crashes", "worse"),
        ("fail", "passes", "fixed"),
        ("fail", "is_absent", "fixed"),
        ("crash", "fails", None),
    ],
)
def test_a_listed_case_may_only_get_better_without_passing(cli, known, now, change):
    write(cli, failures=[{"cases": "script.a", "outcome": known}])
    run = gate(cli, {"script.a": now})
    assert (run.code, changes(run).get("script.a")) == (1 if change else 0, change)
    assert failing_in_junit(run) == (["script.a"] if change else [])
    update(cli)
    assert gate(cli, {"script.a": now}).code == 0


def test_a_new_failure_of_a_should_gates(cli):
    write(cli)
    assert gate(cli, {"script.a": "fails"}, level="should").code == 1


def test_a_known_failure_blocks_quietly_and_helps_no_profile(cli):
    write(cli, failures=[{"cases": "script.a"}])
    run = gate(cli, {"script.a": "fails"}, cases=CASES | {"script.c": act("passes", needs=["script.a"])})
    assert (run.code, run.outcomes["script.c"]) == (0, "blocked")
    assert not any(run.report["verdict"]["profiles"].values())


def test_a_glob_that_no_longer_fits_is_split_and_keeps_its_reason(cli):
    remark = {"reason": "é <b>", "link": "https://example.com/1"}
    write(cli, failures=[{"cases": "script.b/*", **remark}])
    assert gate(cli, dict.fromkeys(FAMILY, "fails")).code == 0
    two_left = dict.fromkeys(FAMILY[:2], "fails")
    assert changes(gate(cli, two_left)) == {FAMILY[2]: "fixed"}
    assert update(cli)["failures"] == [{"cases": FAMILY[:2], **remark}]
    assert gate(cli, two_left).code == 0


def test_a_flaky_case_runs_and_may_go_either_way(cli):
    write(cli)
    assert gate(cli, {FAMILY[0]: "fails_after_another"}).results[FAMILY[0]]["flaky"]
    assert update(cli)["flaky"][0]["cases"] == FAMILY[:1]
    for now, outcome in {"passes": "pass", "fails": "fail"}.items():
        run = gate(cli, {FAMILY[0]: now})
        assert (run.code, run.outcomes[FAMILY[0]]) == (0, outcome)
        assert update(cli)["flaky"][0]["cases"] == FAMILY[:1]


def test_a_pattern_that_matches_nothing_is_red_and_one_outside_the_selection_is_not(cli):
    outside = ["streams.event_completes", "ops.aten.view_as_real.default/dtype=complex64"]
    write(cli, failures=[{"cases": [*outside, "script.aa"]}])
    run = gate(cli, {})
    assert (run.code, failing_in_junit(run)) == (1, ["baseline fits the catalog"])
    assert "baseline.json:8:5: 'script.aa' matches no case; did you mean 'script.a'?" in run.stdout
    assert update(cli)["failures"][0]["cases"] == sorted(outside)
    assert gate(cli, {}).code == 0


def test_a_lost_capability_is_one_change(cli):
    cases = {"script.has": act("passes", provides="lasers"), "script.use": act("passes", needs=["lasers"])}
    write(cli)
    gate(cli, {}, cases=cases)
    assert update(cli)["capabilities"] == ["lasers"]
    run = gate(cli, {"script.has": "is_absent"}, cases=cases)
    assert (run.code, changes(run)) == (1, {"script.has": "lost"})
    assert update(cli)["capabilities"] == []


def test_a_lost_operator_is_red_and_a_new_fallback_is_shown(cli):
    id = "ops.script.a.default/dtype=float32"
    write_scripted_python(cli)
    (cli.folder / "ops").mkdir()
    entry = {"operator": "script::a", "dtypes": ["float32"], "calls": [{}]}
    (cli.folder / "ops/ops.json").write_text(json.dumps({"format": 1, "operators": [entry]}))

    def check(now, *more):
        set_acts(cli, {id: now})
        flags = (*more, "--python", "./scripted-python", "--cases", "ops", "--depth", "quick")
        return cli.check("scripted", *flags, "--baseline", "baseline.json", only=[id])

    write(cli)
    check("is_native")
    assert update(cli)["operators"] == [
        {"route": "native", "counted": True, "dtypes": ["float32"], "names": ["script::a"]}
    ]
    slower = check("falls_back")
    assert (slower.code, changes(slower)) == (0, {id: "fell_back"})
    assert "now it falls back to the CPU" in slower.stdout
    assert "now it falls back to the CPU" in (slower.folder / "summary.md").read_text()
    assert failing_in_junit(check("falls_back", "--no-new-fallback")) == [id]
    gone = check("is_absent")
    assert (gone.code, changes(gone), failing_in_junit(gone)) == (1, {id: "lost"}, [id])


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"failurs": []}, "baseline.json:3:2: /failurs: unknown key 'failurs'; did you mean 'failures'?"),
        ({"failures": [{"cases": "script.a", "outcome": "crsh"}]}, "did you mean 'crash'?"),
        (
            {"failures": [{"cases": "script.a"}], "flaky": [{"cases": "script.a"}]},
            "also listed at baseline.json:5:4",
        ),
        ({"capabilities": ["straems"]}, "did you mean 'streams'?"),
        ({"operators": [{"dtypes": ["flaot32"], "names": ["add"]}]}, "did you mean 'float32'?"),
        ({"format": 2}, "this version reads format 1"),
    ],
)
def test_a_wrong_baseline_is_refused_and_left_as_it_is(cli, keys, words):
    write(cli, **keys)
    run = gate(cli, {})
    assert run.code == 2
    assert words in run.stderr


def test_an_update_loses_no_comment_and_takes_no_unfinished_run(cli):
    text = '{"format": 1} // Ask the driver team.\n'
    (cli.folder / "baseline.json").write_text(text)
    gate(cli, {"script.a": "fails"})
    update(cli)
    assert (cli.folder / "baseline.json.orig").read_text() == text

    cli(*scripted_flags(cli, CASES), env={"SCRIPTED_LOADS": "refuse"})
    refused = cli("baseline", "conformance-report", "--out", "baseline.json")
    assert (refused.code, "did not finish" in refused.stderr) == (2, True)
