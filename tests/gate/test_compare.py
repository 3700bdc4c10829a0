"""compare OLD NEW."""

import json

from tests.support.scripted import act, run_scripted


def compare(cli, before, after, env=None):
    for folder, acts in {"old": before, "new": after}.items():
        cases = {f"script.{name}": act(deed) for name, deed in acts.items()}
        run_scripted(cli, cases, "--out", folder, env=env if folder == "new" else None)
    return cli("compare", "old", "new/report.json", "--out", "compared")


def test_each_kind_of_difference_is_kept_apart(cli):
    before = {
        "same": "fails",
        "broke": "passes",
        "worse": "fails",
        "lost": "passes",
        "mended": "crashes",
        "gone": "fails",
        "dropped": "passes",
    }
    after = {
        "same": "fails",
        "broke": "fails",
        "worse": "crashes",
        "lost": "is_absent",
        "mended": "passes",
        "come": "passes",
    }
    done = compare(cli, before, after)
    differences = json.loads((done.folder / "compare.json").read_text())["differences"]
    assert {entry["id"].removeprefix("script."): entry["kind"] for entry in differences} == {
        "broke": "regression",
        "worse": "regression",
        "lost": "regression",
        "mended": "fix",
        "come": "added",
        "gone": "removed",
        "dropped": "regression",
    }
    assert done.code == 1
    assert "4 regressions, 1 fix, 1 case added, 1 case removed" in done.stdout
    assert "4 regressions" in (done.folder / "compare.md").read_text()


def test_fixes_and_new_passes_are_no_regression(cli):
    assert compare(cli, {"a": "fails"}, {"a": "passes", "b": "passes"}).code == 0


def test_a_failure_that_the_old_run_did_not_have_is_a_regression(cli):
    assert compare(cli, {"a": "passes"}, {"a": "passes", "b": "fails"}).code == 1


def test_a_run_that_did_not_finish_is_not_clean(cli):
    done = compare(cli, {"a": "passes"}, {"a": "passes"}, env={"SCRIPTED_LOADS": "refuse"})
    assert (done.code, "the new run is incomplete" in done.stdout) == (4, True)


def test_it_takes_two_runs(cli):
    assert cli("compare", "old").code == 2
    assert "missing: cannot be read" in cli("compare", "missing", "missing").stderr
