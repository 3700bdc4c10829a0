"""What is excused as a fault of CUDA is what a card was seen to do, and nothing else."""

import json
from fnmatch import fnmatchcase

from tests.support.paths import ROOT

SEEN = json.loads((ROOT / "tests/variants/cuda_h100.json").read_text())
CASE_FILES = [json.loads(file.read_text()) for file in (ROOT / "cases").rglob("*.json")]
EXCUSES = [policy for file in CASE_FILES for policy in file.get("policies", []) if "cuda_fails" in policy]
FINDINGS = [(id, key) for id, keys in SEEN["findings"].items() for key in keys]


def excuses(policy, id, key):
    overload, dtype = id.removeprefix("ops.aten.").split("/dtype=")
    names = {True: overload, False: overload.partition(".")[0]}
    return (
        any(fnmatchcase(names["." in pattern], pattern) for pattern in policy["operators"])
        and dtype in policy.get("dtypes", [dtype])
        and any(
            fnmatchcase(key, each if isinstance(each, str) else each["key"]) for each in policy["cuda_fails"]
        )
    )


def test_each_finding_of_the_card_is_excused():
    assert [each for each in FINDINGS if not any(excuses(policy, *each) for policy in EXCUSES)] == []


def test_each_excuse_was_seen_on_the_card():
    unseen = [policy for policy in EXCUSES if not any(excuses(policy, *each) for each in FINDINGS)]
    assert EXCUSES
    assert unseen == []


def test_the_contract_cases_that_are_excused_are_those_that_the_card_fails():
    declared = [case for file in CASE_FILES for case in file.get("cases", [])]
    excused = {case["id"] for case in declared if "cuda" in case.get("pytorch_fails", {})}
    assert excused == {id.partition("/")[0] for id in SEEN["contract_cases"]}
