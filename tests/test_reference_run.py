"""The whole catalog on the reference backend, in each way that it can be loaded."""

import json

import jsonschema
import pytest

from tests.support.paths import REFERENCE_LIBRARY, ROOT


def not_passed(run):
    """Each result that is no pass, with the kind of skip where it is one."""
    return {
        id: result.get("skip", result["outcome"])
        for id, result in run.results.items()
        if result["outcome"] != "pass"
    }


def test_the_package_passes_and_meets_every_profile(cli):
    run = cli.check("reference")
    assert set(not_passed(run).values()) <= {"opt_in", "torch_version", "not_applicable"}, not_passed(run)
    assert run.code == 0
    assert all(run.report["verdict"]["profiles"].values())


@pytest.mark.parametrize(("flags", "excuse"), [((), "supplied"), (("--no-python",), "no_python")])
def test_the_bare_library_passes_what_applies_to_it(cli, flags, excuse):
    run = cli.check(REFERENCE_LIBRARY, "--depth", "quick", *flags)
    kinds = set(not_passed(run).values())
    assert excuse in kinds
    assert kinds <= {excuse, "supplied", "opt_in", "torch_version", "not_applicable"}, not_passed(run)
    assert run.code == 0


def test_the_case_files_fit_their_schema():
    schema = json.loads((ROOT / "schemas/cases.schema.json").read_text())
    files = list((ROOT / "cases").rglob("*.json"))
    assert files
    for file in files:
        jsonschema.validate(json.loads(file.read_text()), schema)
