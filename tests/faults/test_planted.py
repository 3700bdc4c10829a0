"""Each planted fault is caught by the cases that the table names."""

import json
import os
import re
import zlib

import pytest

from tests.support.faults import FAULTS, FOLDER, OWN_CASES, memory_marks, read_table, run_fault
from tests.support.paths import FAULTS_LIBRARY, ROOT

pytestmark = pytest.mark.warm

SAMPLE_SEEDS = 12


def marked(name):
    entry = FAULTS[name]
    marks = [pytest.mark.long("faults"), *memory_marks(name)] if entry.get("long") else []
    if "torch_since" in entry:
        marks.append(pytest.mark.each_torch)
    return pytest.param(name, marks=marks)


def is_in_sample(name):
    """Twelve seeds in a row take each fault once."""
    seed = os.environ.get("OPENREG_SAMPLE_SEED", "0")
    return seed == "all" or (zlib.crc32(name.encode()) - int(seed)) % SAMPLE_SEEDS == 0


@pytest.mark.parametrize("name", list(map(marked, FAULTS)))
def test_the_named_cases_catch_the_fault(cli, name):
    cases = FAULTS[name]["caught_by"]
    run = run_fault(cli, name, "--strict", only=cases)
    assert cases
    assert [id for id in cases if id not in run.faults] == [], run.output
    assert not any(run.results[id]["flaky"] for id in cases)
    assert run.code == 1


def is_in_an_operator(name):
    return not FAULTS[name].get("python") and any(id.startswith("ops.") for id in FAULTS[name]["caught_by"])


@pytest.mark.long("faults")
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=memory_marks(name)) for name in filter(is_in_an_operator, FAULTS)]
)
def test_it_is_also_caught_among_pytorchs_samples(cli, name):
    """With those, the search starts from other calls than it does with --no-python."""
    cases = FAULTS[name]["caught_by"]
    run = run_fault(
        cli, name, "--strict", "--seed", os.environ.get("OPENREG_FAULT_SEED", "0"), only=cases, python=True
    )
    assert [id for id in cases if id not in run.faults] == [], run.output


@pytest.mark.long("faults")
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=memory_marks(name))
        for name in filter(is_in_sample, FAULTS)
        if "breaks_most_areas" not in FAULTS[name]
    ],
)
def test_unrelated_areas_stay_green(cli, name):
    """The operator cases are left out: they rest on every area."""
    entry = FAULTS[name]
    # A patch of PyTorch is found by one case, and is no reason for the rest of its area to fail.
    named = [id for id in entry["caught_by"] if id != "process.torch_not_patched"]
    related = {id.partition(".")[0] for id in named} | {*entry.get("also_fails", [])}
    run = run_fault(cli, name, "--depth", "quick", "--skip", "ops")
    assert "pass" in run.outcomes.values() or run.faults, run.output
    assert {id for id in run.faults if id.partition(".")[0] not in related} <= {*entry["caught_by"]}


def test_every_must_is_failed_by_a_fault(cli):
    # With no backend to load, the report still lists the whole plan.
    report = cli.check("openreg_faults", "--env", "OPENREG_FAULT=no_such_fault", "--cases", OWN_CASES).report
    requirement_of = {result["id"]: result["requirement"] for result in report["results"]}
    musts = {
        entry["slug"]
        for entry in report["requirements"]
        if entry["level"] == "must" and entry["area"] != "environment"
    }
    proved = {requirement_of[id] for entry in FAULTS.values() for id in entry["caught_by"]}
    assert musts - proved == read_table("unprovable").keys()


def test_every_family_of_cases_is_failed_by_a_fault():
    """The check of a capability is also proved by a reduced backend on which it finds none."""
    named = {id.partition("/")[0] for entry in FAULTS.values() for id in entry["caught_by"]}
    absent = {name for entry in read_table("reduced").values() for name in entry["absent"]}
    cases = [
        case
        for file in (ROOT / "cases").rglob("*.json")
        for case in json.loads(file.read_text()).get("cases", [])
    ]
    left = {
        case["id"]
        for case in cases
        if case["id"] not in named
        and not case["id"].startswith("environment.")
        and str(case.get("provides")) not in absent
    }
    assert left == {id for ids in read_table("unproved_cases").values() for id in ids}


def test_the_named_cases_are_in_the_default_plan(cli):
    # A run, since `list` leaves out the operator samples until one has recorded them.
    planned = cli.check(
        "openreg_faults", "--env", "OPENREG_FAULT=no_such_fault", "--cases", OWN_CASES
    ).results.keys()
    assert {id for entry in FAULTS.values() for id in entry["caught_by"]} - planned == set()


def test_the_table_lists_every_edit():
    python = "\n".join(file.read_text() for file in FOLDER.glob("openreg_faults/planted/*.py"))
    defined = {
        *FAULTS_LIBRARY.with_suffix(".txt").read_text().split(),
        *re.findall(r"@fault\ndef (\w+)", python),
    }
    reduced = {name for name, entry in read_table("reduced").items() if "backend" not in entry}
    assert defined == {*FAULTS, *reduced}


def test_with_no_fault_the_library_is_the_reference(cli):
    run = cli.check(FAULTS_LIBRARY, "--no-python", "--depth", "quick", "--env", "OPENREG_FAULT=none")
    assert (run.code, run.faults) == (0, {})


def test_the_reference_has_no_fault_switch():
    sources = [
        file for part in ("integration", "runtime", "python") for file in (FOLDER.parent / part).rglob("*.*")
    ]
    assert sources
    assert [file for file in sources if b"OPENREG_FAULT" in file.read_bytes()] == []


@pytest.mark.parametrize("backend", [["openreg_faults"], [FAULTS_LIBRARY, "--no-python"]])
def test_an_unknown_fault_is_an_error(cli, backend):
    run = cli.check(*backend, "--depth", "quick", "--env", "OPENREG_FAULT=abort_at_exit")
    assert run.code == 3
    assert "names no fault" in " ".join(run.output.split())


def test_the_demo_shows_a_fault_and_refuses_an_unknown_one(cli):
    def demo(*arguments):
        return cli.finish(
            cli.start("demo", *arguments, program=ROOT / "dev", env={"OPENREG_DEV_NO_BUILD": "1"})
        )

    shown = demo("--fault", "stream_wait_does_nothing", "--only", "streams.event_orders_streams")
    assert shown.code == 1
    assert "FAIL streams.event_orders_streams" in shown.stdout
    assert cli.paste(shown.results["streams.event_orders_streams"]["rerun"]).code == 1

    unknown = demo("--fault", "no_such_fault")
    assert unknown.code == 2
    assert "stream_wait_does_nothing" in unknown.stderr
