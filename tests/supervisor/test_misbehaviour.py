"""Real workers that crash, hang and litter. Each event costs one case, and all else survives."""

import re

import pytest

from tests.support.cases import write_cases
from tests.support.paths import REFERENCE_LIBRARY, wrong_library

PROBES = """
    import atexit, ctypes, os, signal, subprocess, sys, time

    def sound(probe):
        values = probe.host_values([4])
        probe.expect_same(probe.read_back(probe.upload(values)), values, "a round trip")

    def segfaults(probe):
        print("about to read address zero")
        with probe.step("reading address zero"):
            ctypes.string_at(0)

    def aborts(probe):
        with probe.step("giving up"):
            os.abort()

    def hangs(probe):
        with probe.step("waiting for the queue"):
            time.sleep(1000)

    def ignores_sigterm(probe):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        with probe.step("waiting, and deaf"):
            time.sleep(1000)

    def exits_zero(probe):
        probe.expect(True, "all is well so far")
        with probe.step("leaving"):
            os._exit(0)

    def leaves_grandchildren(probe):
        daemon = "trap '' TERM; setsid sleep 1000 & wait"
        subprocess.run(["sh", "-c", 'sleep 1000 & setsid sh -c "$0" &', daemon])
        probe.expect(True, "the daemons started")

    def floods(probe):
        for _ in range(100):
            os.write(1, b"0123456789abcde\\n" * 65536)
        os.write(2, b"the last words\\n")
        probe.expect(False, "the flood ends well")

    def prints_invalid_text(probe):
        os.write(1, b"caf\\xe9 \\x00\\x1b[31m<b>]]>&\\xef\\xbf\\xbf end\\n")
        probe.expect(False, "the text is valid")

    def crashes_at_exit(probe):
        atexit.register(os.abort)
        probe.expect(True, "the handler is registered")

    def surroundings(probe):
        probe.expect_equal(os.environ["TORCH_DEVICE_BACKEND_AUTOLOAD"], "0", "autoloading")
        probe.expect_equal(os.readlink("/proc/self/fd/0"), "/dev/null", "stdin")
        probe.expect_equal(os.getpgrp(), os.getpid(), "the process group")
        probe.expect_equal(signal.pthread_sigmask(signal.SIG_BLOCK, []), set(), "the signal mask")
        probe.expect_equal(os.stat(probe.scratch.parent).st_mode & 0o777, 0o700, "the folder's mode")
"""
SOUND = {"python": "probes.sound"}
CASES = {
    "wild.first": SOUND,
    "wild.segfaults": {},
    "wild.aborts": {},
    "wild.hangs": {"timeout_scale": 0.005},
    "wild.ignores_sigterm": {"timeout_scale": 0.005},
    "wild.exits_zero": {},
    "wild.leaves_grandchildren": {},
    "wild.floods": {},
    "wild.prints_invalid_text": {},
    "wild.crashes_at_exit": {"worker": "fresh", "judges_exit": True},
    "wild.surroundings": {},
    "wild.dependant": {**SOUND, "needs": ["wild.segfaults"]},
    "wild.last": SOUND,
}


# One test, so that the run is made once however the tests are spread over processes.
def test_each_event_costs_one_case(cli):
    temporary = cli.folder / "tmp"
    temporary.mkdir()
    cases = write_cases(cli.folder / "cases", CASES, PROBES)
    run = cli.check("reference", "--cases", cases, only=["wild"], env={"TMPDIR": temporary})

    assert run.code == 1
    assert run.outcomes == {
        "wild.first": "pass",
        "wild.segfaults": "crash",
        "wild.aborts": "crash",
        "wild.hangs": "timeout",
        "wild.ignores_sigterm": "timeout",
        "wild.exits_zero": "crash",
        "wild.leaves_grandchildren": "pass",
        "wild.floods": "fail",
        "wild.prints_invalid_text": "fail",
        "wild.crashes_at_exit": "crash",
        "wild.surroundings": "pass",
        "wild.dependant": "blocked",
        "wild.last": "pass",
        "process.clean_exit": "pass",
    }
    assert list(temporary.glob("openreg-conform-*")) == []
    check_deaths(run)
    check_output(run)
    check_every_format(run)


def check_deaths(run):
    for name, step, signal in [
        ("segfaults", "reading address zero", "SIGSEGV"),
        ("aborts", "giving up", "SIGABRT"),
        ("hangs", "waiting for the queue", "SIGTERM"),
        ("ignores_sigterm", "waiting, and deaf", "SIGKILL"),
        ("exits_zero", "leaving", "exit code 0"),
        ("crashes_at_exit", "exiting", "SIGABRT"),
    ]:
        evidence = run.results[f"wild.{name}"]["evidence"]
        assert (evidence["step"], evidence["signal"]) == (step, signal)
        if name not in ("exits_zero", "crashes_at_exit"):
            assert f"in {name}" in evidence["stack"]
            assert len(evidence["stack"].splitlines()) <= 100


def check_output(run):
    def output(name):
        return run.results[f"wild.{name}"]["evidence"].get("output", "")

    assert output("segfaults") == "about to read address zero\n"
    assert output("floods").endswith("0123456789abcde\nthe last words\n")
    assert len(output("floods")) < 5000
    assert output("prints_invalid_text").startswith("caf\ufffd <b>]]>&")
    assert "\x1b" not in run.output
    assert len(run.output) < 100_000


def check_every_format(run):
    assert len(list(run.junit.iter("testcase"))) == len(run.results)
    assert len(list(run.junit.iter("failure"))) == len(run.faults)
    assert {line["id"]: line["outcome"] for line in run.journal()[1:]} == run.outcomes
    for text in (
        run.stdout,
        (run.folder / "report.html").read_text(),
        (run.folder / "summary.md").read_text(),
    ):
        assert "wild.segfaults" in text
    assert "<b>]]>" not in (run.folder / "report.html").read_text()


@pytest.mark.parametrize("flags", [[], ["--no-fork"], ["--launcher", "setsid"]], ids=" ".join)
def test_a_native_kernel_that_crashes_is_named(cli, flags):
    case = "copy.round_trip/dtype=float32"
    run = cli.check(
        REFERENCE_LIBRARY, "--backend", wrong_library("kernel"), "--no-python", *flags, only=[case]
    )

    assert run.code == 1
    ((id, outcome),) = run.faults.items()
    evidence = run.results[id]["evidence"]
    assert (outcome, evidence["signal"]) == ("crash", "SIGSEGV")
    assert evidence["step"]
    assert evidence["output"].endswith("ringing the doorbell\n")
    assert "(anonymous namespace)::copy_through_null(at::Tensor const&" in evidence["stack"]
    assert "conform::serve" not in evidence["stack"]
    assert str(wrong_library("kernel").parent) not in evidence["stack"]
    assert run.outcomes["process.clean_exit"] == "pass"


def test_a_destructor_that_aborts_costs_only_the_exit(cli):
    case = "copy.round_trip/dtype=float32"
    run = cli.check(REFERENCE_LIBRARY, "--backend", wrong_library("exit"), "--no-python", only=[case])

    assert (run.code, run.faults) == (1, {"process.clean_exit": "crash"})
    assert run.outcomes[case] == "pass"
    result = run.results["process.clean_exit"]
    assert result["evidence"]["signal"] == "SIGABRT"
    assert re.search(
        r"~DriverSession.*\(abort_at_exit\.cpp:\d+, libwrong_exit\.so\)", result["evidence"]["stack"]
    )
    assert "the driver was unloaded first" in result["evidence"]["output"]
    assert cli.paste(result["rerun"]).outcomes == {"process.clean_exit": "crash"}


def test_a_device_that_drops_work_after_an_error_fails_one_case(cli):
    probes = """
        import torch

        kept = []

        def breaks(probe):
            kept.append(torch.library.Library("aten", "IMPL"))
            kept[0].impl("_copy_from", lambda source, target, non_blocking=False: target, "PrivateUse1")
            probe.expect(False, "the launch succeeds")

        def copies(probe):
            values = probe.host_values([64])
            probe.expect_same(probe.read_back(probe.upload(values)), values, "a round trip")
    """
    cases = write_cases(cli.folder / "cases", {"wild.breaks": {}, "wild.copies": {}}, probes)
    run = cli.check("reference", "--cases", cases, only=["wild"])
    assert run.outcomes == {"wild.breaks": "fail", "wild.copies": "pass", "process.clean_exit": "pass"}


def test_a_harness_error_costs_one_case_when_its_cause_stays_in_the_worker(cli):
    probes = """
        import builtins

        def damages(probe):
            builtins.damaged = True
            probe.expect(True, "nothing shows yet")

        def next_one(probe):
            if hasattr(builtins, "damaged"):
                probe.skip("no_such_kind", "the damage shows")
            probe.expect(True, "the worker is sound")
    """
    next_one = {"python": "probes.next_one"}
    cases = {"wild.damages": {}, "wild.second": next_one, "wild.third": next_one}
    run = cli.check("reference", "--cases", write_cases(cli.folder / "cases", cases, probes), only=["wild"])
    assert [run.outcomes[id] for id in cases] == ["pass", "error", "pass"]
    assert run.code == 4
