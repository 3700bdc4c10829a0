"""Resuming, rerunning, and an output folder that never misleads."""

import resource
import shutil
from pathlib import Path

import pytest

from tests.support.cli import wait_for
from tests.support.paths import REFERENCE_LIBRARY
from tests.support.scripted import CLEAN_EXIT, act, ids_run, run_scripted, scripted_flags, set_acts

CASES = {
    "script.done": act("passes"),
    "script.wrong": act("fails"),
    "script.slow": act("passes"),
    "script.later": act("passes"),
}
REPORTS = ("report.json", "junit.xml", "summary.md", "report.html", "badge.svg")


def start_and_hang(cli, cases=CASES):
    set_acts(cli, {"script.slow": "hangs"})
    process = cli.start(*scripted_flags(cli, cases), env={"TMPDIR": cli.folder})
    wait_for((cli.folder / "hanging").exists)
    return process


def kill_midway(cli, cases=CASES):
    process = start_and_hang(cli, cases)
    process.kill()
    wait_for(lambda: not cli.living_processes())
    cli.finish(process)
    set_acts(cli, {})
    ids_run(cli)
    return cli.folder / "conformance-report/journal.jsonl"


@pytest.mark.parametrize("tear", [b"", b'{"id":"script.slow","outcome":"pa', b"\0\0\0\n"])
def test_a_killed_run_goes_on_from_its_journal(cli, tear):
    journal = kill_midway(cli)
    journal.write_bytes(journal.read_bytes() + tear)
    run = run_scripted(cli, CASES, "--resume")
    # The failure comes last, for its second run alone.
    assert ids_run(cli) == ["script.slow", "script.later", "script.wrong"]
    assert (run.code, run.faults, run.report["resumed"]) == (1, {"script.wrong": "fail"}, 2)
    assert [line["id"] for line in run.journal()[1:]] == list(run.results)


def test_a_killed_run_leaves_no_process_and_no_folder(cli):
    cases = {"script.daemon": act("starts_a_daemon"), **CASES}
    kill_midway(cli, cases)
    assert list(cli.folder.glob("openreg-conform-*")) == []
    (cli.folder / "openreg-conform-run-abandoned/scratch").mkdir(parents=True)
    run_scripted(cli, CASES, env={"TMPDIR": cli.folder})
    assert list(cli.folder.glob("openreg-conform-*")) == []


def test_a_stream_that_cannot_be_written_is_an_error(cli):
    run = run_scripted(cli, {"script.done": act("passes")}, "--events", "/dev/full")
    assert (run.code, "cannot write the file of --events: No space" in run.stderr) == (4, True)
    with Path("/dev/full").open("w") as full:
        assert cli.finish(cli.start("list", "--depth", "quick", stdout=full)).code == 4


def test_a_bad_exit_is_not_forgotten(cli):
    cases = {"script.spoiler": act("dies_afterwards"), **CASES}
    kill_midway(cli, cases)
    assert run_scripted(cli, cases, "--resume").outcomes[CLEAN_EXIT] == "crash"


def test_resuming_refuses_another_plan_or_backend_and_keeps_the_journal(cli):
    journal = kill_midway(cli)
    before = journal.read_bytes()
    for cases, flags in [
        (CASES, ["--seed", "1"]),
        (CASES, ["--env", "A=1"]),
        (CASES | {"script.new": act("passes")}, []),
    ]:
        refused = run_scripted(cli, cases, "--resume", *flags)
        assert (refused.code, "the plan changed" in refused.stderr) == (2, True)
    assert run_scripted(cli, CASES, "--resume", env={"SCRIPTED_LOADS": "refuse"}).code == 3
    (cli.folder / "driver.bin").write_text("another build")
    refused = run_scripted(cli, CASES, "--resume")
    assert (refused.code, "the backend's files have changed" in refused.stderr) == (2, True)
    assert journal.read_bytes() == before

    journal.write_bytes(before.replace(b'"outcome":"pass"', b"???"))
    assert "journal.jsonl:2: not a usable journal" in run_scripted(cli, CASES, "--resume").stderr


@pytest.mark.parametrize("changed", ["vendor.so", "vendor/extra.py"])
def test_a_real_backend_is_known_by_its_files(cli, changed):
    shutil.copy(REFERENCE_LIBRARY, cli.folder / "vendor.so")
    (cli.folder / "vendor").mkdir()
    (cli.folder / "vendor/extra.py").write_text("")
    (cli.folder / "vendor/__init__.py").write_text(
        "import ctypes, vendor.extra\nctypes.CDLL('./vendor.so')\n"
    )
    flags = ("--backend", "vendor", "--only", "copy.round_trip/dtype=float32", "--resume")
    assert "starts from the beginning" in cli(*flags).stdout
    assert cli(*flags).report["resumed"] > 0
    with (cli.folder / changed).open("a") as file:
        file.write("\n")
    assert "the backend's files have changed" in cli(*flags).stderr


def test_only_what_failed_runs_again(cli):
    cases = CASES | {"script.after": act("passes", needs=["script.wrong"])}
    run_scripted(cli, cases, "--seed", "7")
    set_acts(cli, {"script.wrong": "passes"})
    assert run_scripted(cli, cases, "--rerun-failed", "--timeout", "never").code == 2
    ids_run(cli)
    again = run_scripted(cli, cases, "--rerun-failed")
    assert (again.code, ids_run(cli), again.report["seed"]) == (0, ["script.wrong", "script.after"], 7)
    assert cli("compare", again.folder / "previous-report.json", again.folder).code == 0
    nothing = run_scripted(cli, cases, "--rerun-failed")
    assert (nothing.code, "none failed" in nothing.stderr) == (2, True)


def test_two_runs_cannot_share_a_folder(cli):
    process = start_and_hang(cli)
    second = cli.start(*scripted_flags(cli, CASES))
    assert b"another openreg-conform is using it" in second.communicate()[1]
    process.terminate()
    assert (second.returncode, len(cli.finish(process).journal())) == (2, 3)


@pytest.mark.parametrize(
    "flags",
    [
        ("--depth", "quik"),
        ("--config", "missing.json"),
        ("--baseline", "missing.json"),
        ("--only", "nothing"),
    ],
)
def test_a_refused_run_leaves_no_green_report(cli, flags):
    cases = {"script.done": act("passes")}
    green = run_scripted(cli, cases)
    assert (green.code, run_scripted(cli, cases, *flags).code) == (0, 2)
    assert [name for name in REPORTS if (green.folder / name).exists()] == []


@pytest.mark.parametrize(("limit", "file"), [(8_000, "journal.jsonl"), (100_000, "report.json")])
def test_a_full_disk_is_a_clear_error_and_never_green(cli, limit, file):
    flags = scripted_flags(cli, {"script.fine": act("passes", matrix={"n": list(range(25))})})
    run = cli.finish(
        cli.start(*flags, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    )
    assert (run.code, run.report) == (4, None)
    assert f"cannot write conformance-report/{file}: File too large" in run.output


def test_a_folder_that_cannot_be_made_is_refused(cli):
    (cli.folder / "file").touch()
    run = run_scripted(cli, CASES, "--out", "file/out")
    assert (run.code, "cannot write to the folder file/out" in run.stderr) == (2, True)
