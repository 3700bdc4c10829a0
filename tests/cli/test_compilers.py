"""--compiler, the cases that are repeated for operators, and what is detected and not checked."""

import json

import pytest

from tests.support.faults import OWN_CASES, UNCHECKED
from tests.support.paths import REFERENCE_LIBRARY, wrong_library

pytestmark = pytest.mark.warm

PRESENCE = "compile.has_compiler/compiler=vendor"
CASE = "compile.compiler.repeated_calls/compiler=vendor"


def test_a_named_compiler_is_used_and_goes_into_the_rerun(cli):
    config = cli.folder / "config.json"
    config.write_text(json.dumps({"format": 1, "compiler": "openreg"}))
    run = cli.check("reference", "--config", config, only=[CASE])
    assert run.outcomes[CASE] == "pass"
    assert "--compiler openreg" in run.results[CASE]["rerun"]


def test_an_unknown_compiler_fails_and_none_is_skipped(cli):
    run = cli.check("reference", "--compiler", "openrge", only=[CASE])
    assert (run.code, run.outcomes[PRESENCE], run.outcomes[CASE]) == (1, "fail", "blocked")
    assert "openreg" in run.results[PRESENCE]["message"]
    assert cli.check("reference", only=[CASE]).outcomes[CASE] == "skipped"


def test_a_compiler_that_cannot_be_used_is_refused(cli):
    assert cli.check("reference", "--compiler", "a b").code == 2
    assert cli.check("reference", "--compiler", "openreg", "--no-python").code == 2


def test_a_skipped_operator_takes_its_repeats_with_it(cli):
    repeat = "compile.opcheck/operator=openreg.scaled_square.default"
    assert repeat in cli("list", "--cases", OWN_CASES, "--depth", "quick").stdout
    listed = cli("list", "--cases", OWN_CASES, "--depth", "quick", "--skip", "ops.openreg.*").stdout
    assert "scaled_square" not in listed


def test_a_detected_capability_is_shown_as_not_checked(cli):
    backend = (REFERENCE_LIBRARY, "--backend", wrong_library("unchecked"), "--no-python")
    run = cli.check(*backend, only=["registration"])
    results = [run.results[run.report["capabilities"][name]] for name in UNCHECKED]
    assert {result["skip"] for result in results} - {"torch_version"} == {"unchecked"}
    assert run.code == 0
    assert "detected, not checked" in cli("doctor", "--backend", *backend).stdout
