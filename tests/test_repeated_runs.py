"""The reference gives the same results every time, while the other cores are busy."""

import json
import os
import subprocess
import sys

import pytest

from tests.support.paths import REFERENCE_LIBRARY, ROOT

pytestmark = [pytest.mark.long("repeats"), pytest.mark.warm]

WITH_WORKERS_OF_THEIR_OWN = sorted(
    {
        case["id"]
        for file in (ROOT / "cases").rglob("*.json")
        for case in json.loads(file.read_text()).get("cases", [])
        if case.get("worker", "shared") != "shared" and case.get("with") not in ("large", "oom")
    }
)


@pytest.fixture(autouse=True)
def busy_cores():
    """At the lowest priority, so that it takes only the time which other tests leave."""
    command = ["nice", "-n", "19", sys.executable, "-c", "while True: pass"]
    spinners = [subprocess.Popen(command) for _ in range(len(os.sched_getaffinity(0)) - 1)]
    yield
    for spinner in spinners:
        spinner.kill()
        spinner.wait()


def expect_agreement(runs):
    """Stops at the first run that differs, and returns the outcomes."""
    first = None
    for run in runs:
        assert (run.code, run.faults) == (0, {}), run.output
        first = first or run.outcomes
        assert run.outcomes == first
    return first


@pytest.mark.parametrize("backend", ["reference", REFERENCE_LIBRARY], ids=["package", "library"])
def test_twenty_seeds_agree(cli, backend):
    flags = ("--depth", "quick", "--skip", "ops", "--strict")
    expect_agreement(cli.check(backend, *flags, "--seed", seed) for seed in range(20))


@pytest.mark.parametrize(
    ("id", "flag"),
    [
        # Autograd threads start together in a process that has just been forked.
        ("autograd.after_cpu_backward", "--no-python"),
        # One rank is done as soon as it has joined.
        ("distributed.process_group", "--with=multiprocess"),
    ],
)
def test_a_case_that_can_race_passes_200_times(cli, id, flag):
    outcomes = expect_agreement(cli.check("reference", "--strict", flag, only=[id]) for _ in range(200))
    assert outcomes[id] == "pass"


def test_each_case_with_workers_of_its_own_passes_ten_times(cli):
    flags = ("--strict", "--with", "multiprocess")
    outcomes = expect_agreement(
        cli.check("reference", *flags, only=WITH_WORKERS_OF_THEIR_OWN) for _ in range(10)
    )
    assert {id.partition("/")[0] for id in outcomes} >= {*WITH_WORKERS_OF_THEIR_OWN}
