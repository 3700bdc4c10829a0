"""Backends that are correct in all they claim get no failure, and `unsupported` for what they lack."""

import functools
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.faults import ABSENT_ON_THIS_TORCH, UNCHECKED, read_table
from tests.support.paths import FAULTS_LIBRARY, ROOT

pytestmark = pytest.mark.warm

REDUCED = read_table("reduced")

# These are settled from the plan, before any capability is known.
SKIPPED_UNASKED = ("opt_in", "torch_version", "no_python")


@functools.cache
def declared_needs():
    """By case id, what every declaration of it needs."""
    needs = {}
    for file in (ROOT / "cases").rglob("*.json"):
        for case in json.loads(file.read_text()).get("cases", []):
            own = set(case.get("needs", []))
            needs[case["id"]] = needs.get(case["id"], own) & own
    return needs


def capabilities_needed(id):
    name, _, combination = id.partition("/")
    needs = set(declared_needs().get(name, ()))
    for key, value in re.findall(r"(\w+)=([^,]+)", combination):
        if re.fullmatch(r"(?!host_)(\w+_)?dtype", key):
            needs.add(value)
        if key in ("on", "current") and value == "second":
            needs.add("multi_device")
    return needs


def run_reduced(cli, name, *flags):
    if "backend" in REDUCED[name]:
        return cli.check(REDUCED[name]["backend"], *flags)
    (cli.folder / "c.json").write_text(json.dumps({"format": 1, **REDUCED[name].get("config", {})}))
    return cli.check("openreg_faults", "--env", f"OPENREG_FAULT={name}", "--config", "c.json", *flags)


def expect_no_false_alarm(run, absent, warns=False):
    """With `warns`, it may fail a `should`, as CUDA does."""
    wrong = {
        id: result["message"]
        for id, result in run.results.items()
        if result["waived"]
        or not (
            result["outcome"] in ("pass", "unsupported", "skipped") or (warns and result["level"] == "should")
        )
    }
    assert wrong == {}
    assert run.code == 0, run.output

    absent = ABSENT_ON_THIS_TORCH.union(absent)
    checks = run.report["capabilities"]
    asked = {name for name, id in checks.items() if run.outcomes.get(id, "skipped") != "skipped"}
    found_absent = {name for name in asked if run.outcomes[checks[name]] == "unsupported"}
    assert found_absent - UNCHECKED == asked.intersection(absent)
    for id, result in run.results.items():
        if capabilities_needed(id).intersection(absent) and result.get("skip") not in SKIPPED_UNASKED:
            assert result["outcome"] == "unsupported", id


@pytest.mark.parametrize("name", REDUCED)
def test_the_areas_that_it_changes_raise_no_false_alarm(cli, name):
    only = [word for area in REDUCED[name]["changes"] for word in ("--only", area)]
    run = run_reduced(cli, name, "--depth", "quick", *only)
    expect_no_false_alarm(run, REDUCED[name]["absent"], REDUCED[name].get("warns"))


@pytest.mark.long("variants")
@pytest.mark.parametrize("name", REDUCED)
def test_a_default_run_raises_no_false_alarm(cli, name):
    run = run_reduced(cli, name, "--with", "multiprocess")
    expect_no_false_alarm(run, REDUCED[name]["absent"], REDUCED[name].get("warns"))
    assert all(run.report["verdict"]["profiles"][profile] for profile in REDUCED[name].get("meets", []))
    assert "skipped" not in {
        run.outcomes[run.report["capabilities"][each]] for each in REDUCED[name]["absent"]
    }


@pytest.mark.long("deep")
@pytest.mark.parametrize("name", [name for name, entry in REDUCED.items() if entry.get("deep")])
def test_a_deep_run_of_the_operators_raises_no_false_alarm(cli, name):
    run = run_reduced(cli, name, "--depth", "deep", "--only", "ops")
    expect_no_false_alarm(run, REDUCED[name]["absent"], warns=True)


def test_missing_collectives_are_unsupported(cli):
    run = run_reduced(cli, "openreg_python_only", "--with", "multiprocess", "--only", "distributed")
    expect_no_false_alarm(run, REDUCED["openreg_python_only"]["absent"])
    assert run.outcomes["distributed.values/collective=all_reduce"] == "pass"
    assert run.outcomes["distributed.values/collective=all_gather"] == "unsupported"


@pytest.mark.parametrize(
    "only",
    [
        pytest.param(REDUCED["reduced_unnamed"]["changes"], id="changed"),
        pytest.param([], id="all", marks=pytest.mark.long("variants")),
    ],
)
@pytest.mark.parametrize("host", [(), ("--no-python",)], ids=["python", "native"])
@pytest.mark.parametrize(("naming", "name"), [((), "privateuseone"), (("--name", "mydevice"), "mydevice")])
def test_an_unnamed_library_takes_the_name_that_it_is_given(cli, host, naming, name, only):
    flags = ("--env", "OPENREG_FAULT=reduced_unnamed", "--depth", "quick", *naming, *host)
    run = cli.check(FAULTS_LIBRARY, *flags, only=only)
    # Both are registered from Python.
    expect_no_false_alarm(
        run, absent=["graph_capture", *([] if host else ["collectives", "device_interface"])]
    )
    assert run.report["backend"]["name"] == name


RAISING_BACKEND = """
import openreg_python_only
import torch

def raising(error):
    def kernel(*args, **kwargs):
        raise error
    return kernel

library = torch.library.Library("aten", "IMPL")
library.impl("triu_indices", raising(NotImplementedError("not yet")), "PrivateUse1")
library.impl("cat", raising(ValueError("a slip in the kernel")), "PrivateUse1")
"""


def test_an_exception_from_a_python_kernel_is_judged_by_its_type(cli):
    (cli.folder / "raising_backend.py").write_text(RAISING_BACKEND)
    run = cli.check("raising_backend", only=["fallback"])

    def saying(words):
        return [result for result in run.results.values() if words in result["message"]]

    assert {result["outcome"] for result in saying("aten::triu_indices")} == {"unsupported"}
    slips = saying("ValueError: a slip in the kernel")
    assert {result["outcome"] for result in slips} == {"fail"}
    assert "raising_backend.py" in slips[0]["evidence"]["stack"]


def test_the_demo_does_not_offer_a_backend_that_it_cannot_load(cli):
    script = ROOT / "scripts/describe_fault.py"
    refused = cli.finish(cli.start(script, "openreg_python_only", program=sys.executable))
    assert refused.code == 2
    assert "reduced_one_device:" in refused.stderr
    assert "openreg_python_only:" not in refused.stderr


# Each backend takes the PrivateUse1 slot of its process.
@pytest.mark.parametrize(
    ("checks", "fault"),
    [
        ("python_only.py", ""),
        ("no_float64.py", "reduced_no_float64"),
        ("synchronous.py", "reduced_synchronous"),
    ],
)
def test_the_backend_is_right(checks, fault):
    command = [sys.executable, "-m", "pytest", "-q", Path(__file__).parent / "reduced" / checks]
    result = subprocess.run(
        command, env=os.environ | {"OPENREG_FAULT": fault}, capture_output=True, text=True, timeout=300
    )
    assert result.returncode == 0, result.stdout + result.stderr
