"""What is left when the run is stopped, or its surroundings fail."""

import os
import shlex
import signal
import subprocess

import pytest

from tests.support.cases import write_cases
from tests.support.cli import wait_for
from tests.support.paths import PROGRAM
from tests.support.scripted import CLEAN_EXIT, act, run_scripted, scripted_flags


def start_and_reach(cli, name, **options):
    cases = {"script.done": act("passes"), "script.slow": act(name), "script.later": act("passes")}
    process = cli.start(*options.pop("before", []), *scripted_flags(cli, cases), **options)
    wait_for((cli.folder / "hanging").exists)
    return process


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda n: n.name)
def test_a_signal_leaves_whole_reports_marked_incomplete(cli, number):
    process = start_and_reach(cli, "hangs", preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
    process.send_signal(number)
    run = cli.finish(process)
    assert (run.code, run.report["verdict"]["gate"]) == (128 + number, "incomplete")
    assert list(run.outcomes.values()) == ["pass", "not_run", "not_run", "not_run"]
    assert number.name in run.results["script.slow"]["message"]


def test_nohup_keeps_its_meaning(cli):
    process = start_and_reach(cli, "waits_to_be_released", program="nohup", before=[PROGRAM])
    process.send_signal(signal.SIGHUP)
    (cli.folder / "released").touch()
    assert cli.finish(process).code == 0


def test_a_killed_supervisor_leaves_its_journal_and_no_worker(cli):
    probes = """
        import pathlib, time

        def passes(probe):
            probe.expect(True, "it runs")

        def hangs(probe):
            pathlib.Path("hanging").touch()
            time.sleep(1000)
    """
    cases = write_cases(cli.folder / "cases", {"wild.passes": {}, "wild.hangs": {}}, probes)
    process = cli.start(
        "--backend", "reference", "--cases", cases, "--only", "wild", env={"TMPDIR": cli.folder}
    )
    wait_for((cli.folder / "hanging").exists)
    process.kill()
    wait_for(lambda: not cli.living_processes())
    run = cli.finish(process)
    header, result = run.journal()
    assert (header["format"], header["backend"]["name"], header["planned"]) == (1, "openreg", 3)
    assert (result["id"], result["outcome"]) == ("wild.passes", "pass")
    assert run.report is None


def test_a_reader_that_has_gone_loses_no_report(cli):
    reader, writer = os.pipe()
    os.close(reader)
    process = cli.start(*scripted_flags(cli, {"script.wrong": act("fails")}), stdout=writer)
    os.close(writer)
    run = cli.finish(process)
    assert (run.code, run.outcomes) == (1, {"script.wrong": "fail", CLEAN_EXIT: "pass"})


def test_closed_standard_streams_corrupt_nothing(cli):
    command = shlex.join([str(PROGRAM), *scripted_flags(cli, {"script.wrong": act("fails")})])
    run = cli.finish(cli.start("-c", f"exec {command} <&- >&- 2>&-", program="sh"))
    assert (run.code, len(run.journal())) == (1, 3)


def test_a_child_from_before_the_start_is_spared(cli):
    cases = {"script.wrong": act("fails")}
    command = shlex.join([str(PROGRAM), *scripted_flags(cli, cases)])
    # The shell's own child, which copies the output, becomes the program's at the exec.
    process = cli.start("-c", f"exec {command} > >(cat)", program="bash")
    stdout, _ = process.communicate(timeout=120)
    assert b"Reports:" in stdout


def test_ignored_sigchld_hides_no_exit(cli):
    flags = scripted_flags(cli, {"script.spoiler": act("spoils_the_exit")})
    run = cli.finish(cli.start(*flags, preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN)))
    assert run.faults == {CLEAN_EXIT: "crash"}


def test_a_host_inherits_no_descriptor_signal_setting_or_core_limit(cli):
    python = cli.folder / "inspecting-python"
    python.write_text(
        "#!/bin/sh\nls /proc/$$/fd/77\ngrep '^Sig[BI]' /proc/self/status\necho core $(ulimit -c)\n"
    )
    python.chmod(0o755)
    command = shlex.join([str(PROGRAM), "--backend", "reference", "--python", str(python)])
    script = f"ulimit -Sc hard; trap '' USR1; exec {command} 77</dev/null"
    run = cli.finish(cli.start("-c", script, program="bash", stdin=subprocess.PIPE, env={"LC_ALL": "C"}))
    words = " ".join(run.stdout.replace("|", " ").split())
    assert run.code == 3
    assert "No such file" in words
    assert "SigBlk: 0000000000000000 SigIgn: 0000000000000000 core 0" in words


def test_an_unusable_temporary_folder_is_a_harness_error(cli):
    run = run_scripted(cli, {"script.one": act("passes")}, env={"TMPDIR": cli.folder / "missing"})
    assert (run.code, run.outcomes["script.one"]) == (4, "not_run")
    assert "TMPDIR" in run.stdout
