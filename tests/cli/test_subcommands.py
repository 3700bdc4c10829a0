"""list, explain, doctor and report."""

import pytest

from tests.support.paths import wrong_library
from tests.support.scripted import CLEAN_EXIT, act, run_scripted, scripted_flags

CASES = {
    "script.has_wings": act("passes", provides="wings"),
    "script.flies": act("fails", needs=["wings"], matrix={"speed": [1, 2]}),
}
REPORTS = ["report.json", "junit.xml", "report.html", "summary.md"]


def test_list_prints_the_plan_of_the_same_run(cli):
    run = run_scripted(cli, CASES)
    listed = cli("list", "--cases", "cases", "--only", "script.flies")
    assert listed.stdout.splitlines() == list(run.results)
    assert list(run.results) == [
        "script.has_wings",
        "script.flies/speed=1",
        "script.flies/speed=2",
        CLEAN_EXIT,
    ]


@pytest.mark.parametrize("name", ["script-holds", "script.flies", "script.flies/speed=2", "wings"])
def test_explain_finds_the_requirement(cli, name):
    scripted_flags(cli, CASES)
    run = cli("explain", name, "--cases", "cases")
    assert run.code == 0
    assert "What script claims is so." in run.stdout
    assert "Mend the script." in run.stdout


def test_explain_suggests_the_nearest_name(cli):
    run = cli("explain", "process.clean_exti")
    assert run.code == 2
    assert f"did you mean '{CLEAN_EXIT}'" in run.stderr


def test_doctor_shows_a_sound_backend_and_writes_nothing(cli):
    run = cli("doctor", "--backend", "reference")
    assert run.code == 0, run.output
    assert "openreg" in run.stdout
    assert "float64" in run.stdout
    assert list(cli.folder.iterdir()) == []


def test_doctor_shows_what_is_broken(cli):
    run = cli("doctor", "--backend", "reference", "--backend", wrong_library("kernel"), "--no-python")
    assert run.code == 1
    assert "SIGSEGV" in run.stdout


def test_doctor_shows_why_nothing_loaded(cli):
    run = cli("doctor", "--backend", wrong_library("no_device"), "--no-python")
    assert run.code == 3
    assert run.stdout.count("registers no device") == 1


def test_report_renders_the_same_files_again(cli):
    run = run_scripted(cli, CASES)
    first = {name: (run.folder / name).read_bytes() for name in REPORTS}

    assert cli("report", run.folder / "report.json", "--out", "copy").code == 0
    assert {name: (cli.folder / "copy" / name).read_bytes() for name in REPORTS} == first

    (run.folder / "report.html").unlink()
    assert cli("report", run.folder).code == 0
    assert (run.folder / "report.html").read_bytes() == first["report.html"]
