"""Every file that a release wrote or read still opens, whole.

993f852/ has those of that commit: one run with its config, cases, recording and baseline, the config that
`doctor` drafted, and what `list` printed on PyTorch 2.14. Only the paths in them were changed. Never edit
them to make a test pass.
"""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.faults import is_torch_before

RELEASED = Path(__file__).with_name("993f852")
REPORT = json.loads((RELEASED / "report.json").read_text())
OUTCOMES = {result["id"]: result["outcome"] for result in REPORT["results"]}
FAILED = {"ops.aten.relu.default/dtype=float32": "fail", "ops.aten.roll.default/dtype=float32": "crash"}


def holds(new, old):
    """Whether `new` has all of `old`. Keys may have been added."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def repeat_the_run(cli, *flags):
    only = [word for pattern in REPORT["selection"]["only"] for word in ("--only", pattern)]
    return cli("--config", RELEASED / "config.json", "--baseline", RELEASED / "baseline.json", *only, *flags)


@pytest.fixture(scope="module")
def repeated(module_cli):
    return repeat_the_run(module_cli)


def test_the_report_is_rendered_again_with_nothing_lost(cli):
    run = cli("report", RELEASED / "report.json", "--out", "again")
    assert run.code == 0, run.output
    assert holds(run.report, REPORT)
    assert all((run.folder / run.results[id]["repro"]).is_file() for id in FAILED)


def test_the_report_compares_with_a_new_one(cli, repeated):
    compared = cli("compare", RELEASED / "report.json", repeated.folder)
    assert compared.code == 0, compared.output


def test_the_config_and_the_case_file_give_the_same_results(repeated):
    assert OUTCOMES.items() <= repeated.outcomes.items()
    assert repeated.report["seed"] == 7
    assert "It resets the card." in repeated.results["own.left_out"]["message"]


def test_the_recording_is_replayed(repeated):
    def calls(results):
        return {
            result["id"]: (result["calls"], result["workload"]["uses"], result["workload"]["position"])
            for result in results
            if "workload" in result
        }

    assert calls(repeated.report["results"]) == calls(REPORT["results"]) != {}


def test_the_baseline_keeps_its_meaning(cli, repeated):
    assert (repeated.code, repeated.faults) == (0, FAILED), repeated.output
    mended = repeat_the_run(cli, "--env", "OPENREG_FAULT=roll_divides_by_an_empty_size")
    assert (mended.code, list(mended.faults.values())) == (1, ["crash"])


def test_the_baseline_keeps_its_reasons_when_it_is_updated(cli, repeated):
    file = Path(shutil.copy(RELEASED / "baseline.json", cli.folder))
    before = json.loads(file.read_text())
    assert cli("baseline", repeated.folder, "--out", file).code == 0
    assert holds(json.loads(file.read_text())["failures"], before["failures"])


def test_the_drafted_config_is_met(cli):
    run = cli("doctor", "--config", RELEASED / "drafted_config.json")
    assert run.code == 0, run.output


def test_the_journal_is_resumed(cli, repeated):
    header, *results = map(json.loads, (RELEASED / "journal.jsonl").read_text().splitlines())
    journal = cli.folder / "conformance-report/journal.jsonl"
    journal.parent.mkdir()
    shutil.copy(RELEASED / "journal.jsonl", journal)
    # The backend has been built again since, which is reason to refuse.
    refused = repeat_the_run(cli, "--resume")
    assert (refused.code, "changed" in refused.stderr) == (2, True), refused.output

    now = repeated.journal()[0]
    header["plan"] = now["plan"]
    header["backend"]["fingerprint"] = now["backend"]["fingerprint"]
    header["host"]["torch_version"] = now["host"]["torch_version"]
    journal.write_text("".join(json.dumps(line) + "\n" for line in (header, *results)))
    resumed = repeat_the_run(cli, "--resume")
    assert resumed.code == 0, resumed.output
    # A case that ran again would have taken another time.
    times = {result["id"]: result["seconds"] for result in results if result["id"] != "process.clean_exit"}
    assert {id: resumed.results[id]["seconds"] for id in times} == times


@pytest.mark.each_torch
def test_no_case_id_is_lost(cli):
    released = set((RELEASED / "case_ids.txt").read_text().split())
    if is_torch_before("2.14") or not is_torch_before("2.15"):
        # Which operators have samples is up to PyTorch.
        released = {id for id in released if "aten." not in id}
    assert released - set(cli("list", "--record").stdout.split()) == set()
