"""The flags of `run`, and what it leaves in the output folder."""

import shlex

import pytest

from tests.support.paths import PROGRAM
from tests.support.scripted import CLEAN_EXIT, act, requests, run_scripted, scripted_flags

ONE = {"script.one": act("passes")}


def test_the_output_folder(cli):
    run = cli("run", *scripted_flags(cli, ONE), "--out", "ignored", "--out", "deep/in here")
    assert run.code == 0
    names = {path.name for path in (cli.folder / "deep/in here").iterdir()}
    assert names == {
        "report.json",
        "junit.xml",
        "report.html",
        "badge.svg",
        "summary.md",
        "support.md",
        "journal.jsonl",
        "repro",
    }
    assert not (cli.folder / "ignored").exists()


def test_an_earlier_green_report_does_not_stand_for_a_run_that_could_not_start(cli):
    run = run_scripted(cli, ONE)
    (run.folder / "notes.txt").write_text("the user's own")
    assert cli.check("./not-built.so").code == 2
    assert {path.name for path in run.folder.iterdir()} == {"notes.txt", "repro"}


def test_a_report_that_cannot_be_written_is_no_pass(cli):
    flags = scripted_flags(cli, ONE)
    command = shlex.join([str(PROGRAM), *flags])
    # Room for the step page and the journal, but not for report.json.
    run = cli.finish(cli.start("-c", f"ulimit -f 5; exec {command}", program="bash"))
    assert run.code == 4
    assert "File too large" in run.stderr


def test_the_workers_are_configured_from_the_flags(cli):
    flags = ["--name", "my_npu", "--devices", "3,2", "--seed", "1", "--seed", str(2**64 - 1)]
    run = run_scripted(cli, ONE, *flags, "--backend", "auto", "--backend", "vendor.extras")
    expected = {
        "name": "my_npu",
        "devices": [3, 2],
        "modules": ["scripted", "vendor.extras"],
        "entry_points": True,
    }
    sent = requests(cli, "configure")[0]
    assert (expected.items() <= sent["backend"].items(), sent["seed"]) == (True, 2**64 - 1)
    assert "--name my_npu --devices 3,2" in run.results["script.one"]["rerun"]


def test_selection(cli):
    cases = {
        "script.grid": act("passes", matrix={"a": [1, 2], "b": [1]}),
        "script.deep": act("passes", depth="deep"),
        "script.big": act("passes", **{"with": "large"}),
    }
    assert run_scripted(cli, cases, "--skip", "script.grid/a=1,b=1").outcomes == {
        "script.grid/a=2,b=1": "pass",
        "script.big": "skipped",
        CLEAN_EXIT: "pass",
    }
    run = run_scripted(cli, cases, "--depth", "deep", "--with", "oom,large", "--skip", "script.g*")
    assert run.outcomes == {"script.deep": "pass", "script.big": "pass", CLEAN_EXIT: "pass"}


@pytest.mark.parametrize(("flags", "code"), [([], 0), (["--strict"], 1)])
def test_a_failed_should_gates_only_when_strict(cli, flags, code):
    run = run_scripted(cli, {"script.wrong": act("fails")}, *flags, level="should")
    assert run.code == code
    assert cli.paste(run.results["script.wrong"]["rerun"]).code == code


def test_a_partial_run_meets_no_required_profile(cli):
    run = run_scripted(cli, ONE, "--require", "core")
    assert (run.code, run.report["verdict"]["profiles"]["core"]) == (1, False)


@pytest.mark.parametrize(("level", "code", "later"), [("must", 1, "not_run"), ("should", 0, "pass")])
def test_fail_fast_stops_at_what_fails_the_gate(cli, level, code, later):
    run = run_scripted(cli, {"script.wrong": act("fails"), **ONE}, "--fail-fast", level=level)
    assert (run.code, run.outcomes["script.one"]) == (code, later)


def test_the_timeout_is_scaled_for_each_case(cli):
    cases = {"script.slow": act("hangs"), "script.allowed": act("takes_two_seconds", timeout_scale=200)}
    run = run_scripted(cli, cases, "--timeout", "0.5")
    assert run.faults == {"script.slow": "timeout"}
    assert "within 0.5 s" in run.results["script.slow"]["message"]
    assert "--timeout 0.5" in run.results["script.slow"]["rerun"]


@pytest.mark.parametrize("launcher", ["setsid", "setsid --wait", "sh -c '\"$@\"; exit $?' sh"])
def test_a_worker_is_ended_wherever_its_launcher_put_it(cli, launcher):
    run = run_scripted(cli, {"script.slow": act("hangs", timeout_scale=0.001), **ONE}, "--launcher", launcher)
    assert run.outcomes == {"script.slow": "timeout", "script.one": "pass", CLEAN_EXIT: "pass"}
    assert requests(cli, "fork") == []


@pytest.mark.parametrize(
    ("program", "chosen", "named"),
    [
        ("openreg-conform", None, "openreg-conform"),
        ("./link", None, "{}/link"),
        ("./link", "/a b/c", "/a b/c"),
    ],
)
def test_the_rerun_command_names_the_program_as_it_was_found(cli, program, chosen, named):
    (cli.folder / "link").symlink_to(PROGRAM)
    env = {"OPENREG_CONFORM_COMMAND": chosen, "PATH": f"{PROGRAM.parent}:/usr/bin:/bin"}
    run = cli.finish(cli.start(*scripted_flags(cli, ONE), program=program, env=env))
    assert shlex.split(run.results["script.one"]["rerun"])[0] == named.format(cli.folder)
