"""--jobs runs cases at once, and changes nothing else."""

import json
import signal

import pytest

from tests.support.cli import wait_for
from tests.support.paths import FAULTS_LIBRARY
from tests.support.scripted import CLEAN_EXIT, act, requests, run_scripted, scripted_flags

SHARED = {"SCRIPTED_SHARED": "1"}
PAIR = {"script.left": act("meets_another"), "script.right": act("meets_another")}


def test_cases_run_at_once_on_different_devices(cli):
    run = run_scripted(cli, PAIR, "--jobs", "2", "--devices", "2,3", "--timeout", "60", env=SHARED)
    assert run.code == 0
    devices = {request["pid"]: request["backend"]["devices"] for request in requests(cli, "configure")}
    assert sorted(devices[request["pid"]] for request in requests(cli, "run")) == [[2, 3], [3, 2]]


def test_misbehaviour_costs_what_it_costs_one_worker(cli):
    cases = {
        "script.crash": act("crashes"),
        "script.hang": act("hangs", timeout_scale=0.01),
        "script.after": act("passes", needs=["script.crash"]),
        "script.fresh": act("fails", worker="fresh"),
        "script.spoiler": act("spoils_the_exit", needs=["script.fine/n=0"]),
        "script.fine": act("passes", matrix={"n": list(range(20))}),
    }
    one = run_scripted(cli, cases, "--timeout", "100")
    three = run_scripted(cli, cases, "--timeout", "100", "--jobs", "3", env=SHARED)
    assert list(three.outcomes.items()) == list(one.outcomes.items())
    assert three.faults.keys() == {"script.crash", "script.hang", "script.fresh", CLEAN_EXIT}


def test_a_case_that_must_be_alone_is(cli):
    alone = {
        "script.alone": act("wants_the_card", alone=True),
        "script.next": act("passes", needs=["script.alone"]),
    }
    run = run_scripted(cli, alone | PAIR, "--jobs", "2", "--timeout", "60", env=SHARED)
    assert set(run.outcomes.values()) == {"pass"}


def test_a_card_with_one_owner_is_no_fault_of_the_backend(cli):
    run = run_scripted(cli, PAIR, "--jobs", "2")
    assert (run.code, run.faults) == (4, {})
    assert "--jobs needs a device that admits several processes" in run.stdout


def test_fail_fast_stops_all(cli):
    cases = {
        "script.wrong": act("fails"),
        "script.rest": act("takes_two_seconds", matrix={"n": list(range(30))}),
    }
    run = run_scripted(cli, cases, "--jobs", "2", "--fail-fast", env=SHARED)
    assert (run.code, run.outcomes["script.rest/n=29"]) == (1, "not_run")


def test_a_lane_that_is_killed_leaves_the_run_incomplete(cli):
    run = run_scripted(cli, {"script.wild": act("kills_its_supervisor")}, "--jobs", "2", env=SHARED)
    assert (run.code, "a process of --jobs has gone" in run.stdout) == (4, True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=lambda number: number.name)
def test_a_signal_leaves_no_process(cli, number):
    flags = scripted_flags(cli, {"script.slow": act("hangs", matrix={"n": [1, 2]})})
    process = cli.start(*flags, "--jobs", "2", env={**SHARED, "TMPDIR": cli.folder})
    wait_for(lambda: (cli.folder / "hanging").exists() and len(requests(cli, "run")) == 2)
    process.send_signal(number)
    wait_for(lambda: not cli.living_processes())
    run = cli.finish(process)
    assert run.code == (130 if number == signal.SIGINT else -number)
    assert (run.report is None) == (number == signal.SIGKILL)


def test_a_real_backend_gives_the_same_results_on_either_device(cli):
    (cli.folder / "c.json").write_text(json.dumps({"format": 1, "jobs": 2, "devices": [0, 1]}))
    flags = ("--no-python", "--depth", "quick", "--env", "OPENREG_FAULT=relu_turns_nan_into_zero")
    one = cli.check(FAULTS_LIBRARY, *flags)
    two = cli.check(FAULTS_LIBRARY, *flags, "--config", "c.json")
    assert list(two.outcomes.items()) == list(one.outcomes.items())
    assert two.report["unreached"] == one.report["unreached"]
    assert all((two.folder / two.results[id]["repro"]).is_file() for id in one.faults)
    assert one.faults
