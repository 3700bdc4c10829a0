"""The pytest plugin, and the functions of the package."""

import json
import shlex
import subprocess
import sys
from xml.etree import ElementTree

import openreg_conform
import pytest

from tests.support.scripted import CLEAN_EXIT, act, ids_run, scripted_flags

CASES = {
    "script.fine": act("passes"),
    "script.crash": act("crashes"),
    "script.absent": act("is_absent"),
    "script.known": act("fails"),
}


def run_pytest(cli, cases, *options, known=("script.known",), env=None):
    """The exit code, the output, and how each test ended."""
    _, backend, *flags, _, only = scripted_flags(cli, cases)
    (cli.folder / "known.json").write_text(json.dumps({"format": 1, "failures": [{"cases": list(known)}]}))
    ours = ["--openreg-backend", backend, "--openreg-only", only, "--openreg-baseline", "known.json"]
    words = ["-m", "pytest", "--junitxml=tests.xml", *ours, f"--openreg-flags={shlex.join(flags)}", *options]
    done = cli.finish(cli.start(*words, program=sys.executable, env=env))
    tests = ElementTree.parse(cli.folder / "tests.xml").iter("testcase") if done.code < 4 else []
    endings = {test.get("name"): "".join(part.get("type", part.tag) for part in test) for test in tests}
    return done, endings


@pytest.mark.parametrize("options", [(), ("-n", "2")], ids=["alone", "xdist"])
def test_each_case_is_a_test(cli, options):
    done, endings = run_pytest(cli, CASES, *options, env={"SCRIPTED_SHARED": "1"})
    assert endings == {
        "script.fine": "",
        "script.crash": "failure",
        "script.absent": "pytest.skip",
        "script.known": "pytest.xfail",
        CLEAN_EXIT: "",
        "gate": "failure",
    }
    assert (done.code, "SIGABRT" in done.stdout, ids_run(cli).count("script.fine")) == (1, True, 1)
    assert ("--jobs 2" in done.report["command"]) == bool(options)


def test_a_process_for_each_core_is_not_a_job_for_each_core(cli):
    done, endings = run_pytest(
        cli, CASES, "-k", "fine", "-n", "auto", env={"PYTEST_XDIST_AUTO_NUM_WORKERS": "2"}
    )
    assert (done.code, endings) == (0, {"script.fine": "", "gate": ""})
    assert "2 workers" in done.stdout
    assert "--jobs" not in done.report["command"]


@pytest.mark.parametrize("options", [(), ("-n", "2")], ids=["alone", "xdist"])
def test_a_selection_narrows_the_run(cli, options):
    done, endings = run_pytest(cli, CASES, "-k", "fine", *options, env={"SCRIPTED_SHARED": "1"})
    assert (done.code, endings, ids_run(cli)) == (0, {"script.fine": "", "gate": ""}, ["script.fine"])


def test_the_gate_alone_runs_every_case(cli):
    cases = {"script.fine": act("passes")}
    for options in ((), ("--lf",)):
        done, endings = run_pytest(cli, cases, *options, known=["script.gone"])
        assert (done.code, endings["gate"]) == (1, "failure")
    assert list(endings) == ["gate"]


@pytest.mark.parametrize(("option", "code"), [("--openreg-config=c.json", 1), ("--openreg-depth=quick", 4)])
def test_no_option_is_ignored(cli, option, code):
    (cli.folder / "c.json").write_text(json.dumps({"format": 1, "backend": "./missing.so", "depth": "quick"}))
    (cli.folder / "test_own.py").write_text("def test_own(): ...\n")
    assert cli.finish(cli.start("-m", "pytest", option, program=sys.executable)).code == code


def test_what_is_no_case_s_fault_fails_the_gate(cli):
    done, endings = run_pytest(cli, CASES, "-k", "fine", known=["script.gone"])
    assert (done.code, endings["gate"], "'script.gone' matches no case" in done.stdout) == (
        1,
        "failure",
        True,
    )


def test_a_backend_that_does_not_load_stops_the_session(cli):
    done, endings = run_pytest(cli, CASES, env={"SCRIPTED_LOADS": "refuse"})
    assert (done.code, len(endings), "the card is busy" in done.stdout) == (1, 1, True)


def test_stopping_early_leaves_no_process(cli):
    done, _ = run_pytest(cli, {"script.known": act("crashes"), "script.slow": act("hangs")}, "-x")
    assert (done.code, done.report["ending"]) == (1, "interrupted")


def test_bad_options_are_a_usage_error(cli):
    done, _ = run_pytest(cli, CASES, "--openreg-depth", "quik")
    assert (done.code, "did you mean 'quick'" in done.stderr) == (4, True)


def test_without_its_flag_the_plugin_does_nothing(tmp_path):
    claim = "'openreg_conform' in sys.modules and 'torch' not in sys.modules"
    test = f"import sys\ndef test_mine():\n    assert {claim}\n"
    (tmp_path / "test_mine.py").write_text(test)
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, capture_output=True, text=True
    )
    assert "1 passed" in done.stdout
    assert not (tmp_path / "conformance-report").exists()


def test_the_functions_run_a_backend_and_read_its_report(cli, monkeypatch):
    monkeypatch.chdir(cli.folder)
    flags = scripted_flags(cli, CASES)
    report = openreg_conform.run(out=cli.folder / "öut put", skip="script.known", flags=flags)
    assert (report.gate, report.passed, report.backend) == ("fail", False, "scripted")
    assert [(result.id, result.evidence["signal"]) for result in report.faults] == [
        ("script.crash", "SIGABRT")
    ]
    assert openreg_conform.read_report(report.folder / "report.json") == report
    assert openreg_conform.list_cases(flags) == [*CASES, CLEAN_EXIT]
    with pytest.raises(openreg_conform.UsageError, match="matches no case"):
        openreg_conform.run(only="nothing", flags=flags)
    with pytest.raises(ValueError, match=r"cases\.json: not a usable report"):
        openreg_conform.read_report("cases/cases.json")
