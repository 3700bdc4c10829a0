"""A case with two workers ends with the worse of their results, and takes no other case with it."""

import pytest

from tests.support.cases import write_cases

PROBES = """
import os, signal, time
from pathlib import Path

def meet(probe):
    probe.initialize_backend()
    rank, store = probe.integer("rank"), probe.text("store")
    Path(f"{store}.{rank}").write_text(f"{os.getpid()}")
    while not Path(f"{store}.{1 - rank}").exists():
        time.sleep(0.01)
    probe.expect_equal(probe.device.index, rank, "its device")
    return rank

def together(probe):
    meet(probe)

def wait_for_ever(probe):
    probe.step("waiting for the peer")
    time.sleep(1000)

def dies(probe):
    if meet(probe) == 1:
        probe.step("dying")
        os.kill(os.getpid(), signal.SIGSEGV)
    wait_for_ever(probe)

def echoes(probe):
    if meet(probe) == 0:
        raise RuntimeError("connection reset")
    os.abort()

def fails(probe):
    probe.expect(meet(probe) == 0, "it is right", "it is wrong")
    wait_for_ever(probe)

def hangs(probe):
    if meet(probe) == 1:
        wait_for_ever(probe)

def exits_badly(probe):
    import atexit
    if meet(probe) == 1:
        atexit.register(os._exit, 7)
"""

RANKS = {"worker": "ranks", "with": "multiprocess", "uses": ["multi_device"]}


def check(cli, cases, *flags):
    folder = write_cases(cli.folder / "cases", cases, PROBES)
    return cli.check("reference", "--cases", folder, *flags, only=["pair"])


@pytest.mark.parametrize("flags", [(), ("--no-fork",), ("--jobs", "2")], ids=["fork", "exec", "jobs"])
def test_both_ranks_run_at_once_each_on_its_device(cli, flags):
    run = check(cli, {"pair.together": RANKS}, "--with", "multiprocess", *flags)
    assert (run.outcomes["pair.together"], run.results["pair.together"]["checks"]) == ("pass", 2)


def test_a_lost_rank_ends_its_case_only(cli):
    cases = {f"pair.{name}": RANKS for name in ("dies", "echoes", "fails", "together")}
    run = check(cli, cases | {"pair.exits_badly": RANKS | {"judges_exit": True}}, "--with", "multiprocess")
    found = {
        id: (run.outcomes[id], run.results[id]["message"][:6]) for id in run.results if id.startswith("pair")
    }
    assert found == {
        "pair.dies": ("crash", "rank 1"),
        "pair.echoes": ("crash", "rank 1"),
        "pair.fails": ("fail", "rank 1"),
        "pair.exits_badly": ("crash", "rank 1"),
        "pair.together": ("pass", ""),
    }
    assert run.results["pair.dies"]["evidence"]["step"] == "rank 1: dying"
    assert run.outcomes["process.clean_exit"] == "pass"


@pytest.mark.early
def test_a_hung_rank_times_out(cli):
    run = check(cli, {"pair.hangs": RANKS}, "--with", "multiprocess", "--timeout", "5", "--fail-fast")
    evidence = run.results["pair.hangs"]["evidence"]
    assert run.outcomes["pair.hangs"] == "timeout"
    assert (evidence["step"], evidence["hint"]) == ("rank 1: waiting for the peer", "rank 0 had finished")


def test_ranks_run_only_when_asked_for(cli):
    assert check(cli, {"pair.together": RANKS}).results["pair.together"]["skip"] == "opt_in"
    refused = check(cli, {"pair.together": {"worker": "ranks"}})
    assert refused.code == 2
    assert "multiprocess" in refused.stderr
