"""The whole catalog on the reference backend, in each way that it can be loaded."""

import json

import jsonschema
import pytest

from tests.support.faults import ABSENT_ON_THIS_TORCH, OWN_CASES, is_torch_before
from tests.support.paths import REFERENCE_LIBRARY, ROOT


def not_passed(run):
    """Each result that is no pass, with the kind of skip where it is one."""
    absent = {run.report["capabilities"][name] for name in ABSENT_ON_THIS_TORCH}
    return {
        id: result.get("skip", result["outcome"])
        for id, result in run.results.items()
        if result["outcome"] != "pass"
        and result["requirement"] != "unchecked-capabilities"
        and not (result["outcome"] == "unsupported" and result.get("cause", id) in absent)
    }


@pytest.mark.early
@pytest.mark.each_torch
def test_the_package_passes_and_meets_every_profile(cli):
    run = cli.check("reference", "--with", "multiprocess", "--compiler", "openreg", "--cases", OWN_CASES)
    assert set(not_passed(run).values()) <= {"opt_in", "torch_version", "not_applicable"}, not_passed(run)
    assert run.code == 0
    assert all(run.report["verdict"]["profiles"].values())
    # An older PyTorch's CPU takes none of its samples.
    excused = {"sparse.operator/operator=add,layout=csr"} if is_torch_before("2.14") else set()
    missed = not_passed(run).keys() - excused
    for family in (
        "profiler.",
        "distributed.",
        "programs.",
        "sparse.",
        "nested.",
        "compile.compiler.",
        "compile.opcheck",
    ):
        members = {id for id in run.results if id.startswith(family)}
        assert members
        assert members.isdisjoint(missed)
    own = [group["operators"] for group in run.report["overloads"] if group["status"] == "no_case"]
    assert all(name.startswith("openreg::") for names in own for name in names)
    counted = [group for group in run.report["overloads"] if group["counted"]]
    left = [name for group in counted if group["status"] != "reached" for name in group["operators"]]
    assert len(left) <= 0.05 * sum(len(group["operators"]) for group in counted), left
    assert any("aten::_foreach_pow.List" in group["operators"] for group in counted)


@pytest.mark.each_torch
@pytest.mark.parametrize(("flags", "excuse"), [((), "supplied"), (("--no-python",), "no_python")])
def test_the_bare_library_passes_what_applies_to_it(cli, flags, excuse):
    run = cli.check(REFERENCE_LIBRARY, "--depth", "quick", *flags)
    kinds = set(not_passed(run).values())
    assert excuse in kinds
    # Collectives and compilers are registered from Python.
    unregistered = {"distributed.has_backend", "compile.has_device_interface"}
    for id, kind in not_passed(run).items():
        is_skip = kind in {excuse, "supplied", "opt_in", "torch_version", "not_applicable"}
        assert is_skip or (kind == "unsupported" and run.results[id].get("cause", id) in unregistered), id
    assert run.code == 0


def test_the_case_files_fit_their_schema():
    schema = json.loads((ROOT / "schemas/cases.schema.json").read_text())
    files = list((ROOT / "cases").rglob("*.json"))
    assert files
    for file in files:
        jsonschema.validate(json.loads(file.read_text()), schema)


@pytest.mark.long("large")
@pytest.mark.much_memory
def test_the_package_passes_the_opt_in_cases(cli):
    run = cli.check("reference", "--depth", "quick", "--strict", "--with", "large,oom,multiprocess")
    assert set(not_passed(run).values()) <= {"torch_version", "not_applicable"}, not_passed(run)


@pytest.mark.each_torch
def test_what_new_host_memory_holds_decides_no_verdict(cli):
    """The CPU's circular padding returns unwritten memory when it wraps more than a negative pad has left."""
    id = "ops.aten.pad.default/dtype=float32"
    run = cli.check("reference", "--env", "MALLOC_PERTURB_=1", only=[id])
    assert run.outcomes[id] == "pass", run.output
