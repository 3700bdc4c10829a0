"""What each way of ending a probe turns into, through a real worker."""

import json

import pytest

from tests.support.cases import write_cases

pytestmark = pytest.mark.warm

PROBES = """
import contextlib
import torch
from openreg_conform.probes import Layout

library = torch.library.Library("probe_test", "DEF")
library.define("refuses(Tensor x) -> Tensor")

def refuse(x):
    raise NotImplementedError("not on this device")

library.impl("refuses", refuse, "PrivateUse1")
library.define("cuda_only(Tensor x) -> Tensor")
library.impl("cuda_only", torch.clone, "CUDA")

def holds(probe):
    probe.expect(True, "it holds")
    probe.expect_same(probe.upload(torch.tensor([float("nan")])), -torch.tensor([float("nan")]), "NaN")

def no_check(probe):
    probe.upload(torch.ones(2))

def wrong_element(probe):
    expected = torch.arange(6.0).view(2, 3)
    found = expected.clone()
    found[1, 0] = 0.625
    with probe.step("the step"):
        probe.expect_same(probe.upload(found), expected, "the tensor")

def misplaced(probe):
    probe.expect_same(torch.arange(6).flip(0), torch.arange(6), "the tensor")

def signed_zero(probe):
    probe.expect_same(torch.tensor(-0.0), torch.tensor(0.0), "zero")

def bool_byte(probe):
    probe.expect_same(torch.tensor([255], dtype=torch.uint8).view(torch.bool), torch.tensor([True]), "mask")

def wrong_dtype(probe):
    probe.expect_same(torch.ones(2, dtype=torch.int32), torch.ones(2, dtype=torch.int64), "the tensor")

def close(probe):
    probe.expect_close(torch.tensor([1.000001, float("inf")]), torch.tensor([1.0, float("inf")]), "sum")

def not_close(probe):
    probe.expect_close(torch.tensor([1.001, float("inf")]), torch.tensor([1.0, float("inf")]), "sum")

def nan_is_not_close(probe):
    probe.expect_close(torch.tensor([float("nan")]), torch.tensor([1.0]), "sum", accumulated=True)

def swallowed(probe):
    with contextlib.suppress(BaseException):
        probe.expect(False, "it holds")
    probe.skip("not_applicable", "a late skip")

def raises(probe):
    probe.step("dividing")
    1 / 0

def raises_as_told(probe):
    probe.expect_raises("indexing", lambda: torch.ones(2)[5], "IndexError")

def raises_otherwise(probe):
    probe.expect_raises("indexing", lambda: torch.ones(2)[5], "ValueError")

def does_not_raise(probe):
    probe.expect_raises("indexing", lambda: torch.ones(2)[1])

def missing_operator(probe):
    torch.ops.probe_test.refuses(probe.upload(torch.ones(2)))

def no_kernel(probe):
    x = probe.upload(torch.ones(2, 2))
    torch.ops.probe_test.cuda_only(x)

def unimplemented_elsewhere(probe):
    probe.attempt(lambda: missing_operator(probe))
    probe.upload(torch.ones(2))
    raise NotImplementedError("no operator said this")

def absent_in_a_case(probe):
    probe.absent("only capability checks may say so")

def undeclared_capability(probe):
    probe.has("streams")

def inconclusive(probe):
    probe.skip("inconclusive", "no race")

def second_device(probe):
    probe.expect_equal((probe.device.index, probe.other_device.index), (1, 0), "the devices")
    probe.expect_equal(torch.accelerator.current_device_index(), 0, "the current device")

def leaves_state(probe):
    torch.accelerator.set_stream(torch.Stream(probe.device))
    torch.accelerator.set_device_index(1)
    probe.expect(True, "it holds")

def finds_state_restored(probe):
    probe.expect_equal(torch.accelerator.current_stream(), probe.module.default_stream(0), "the stream")

def layouts(probe):
    strides = {"contiguous": (12, 4, 1), "offset": (12, 4, 1), "column_slice": (21, 7, 1),
               "stepped": (33, 11, 2), "transposed": (1, 2, 6), "transposed_slice": (1, 5, 15),
               "channels_last": (12, 1, 3), "broadcast": (0, 4, 1)}
    for name, expected in strides.items():
        layout = Layout(name, [2, 3, 4])
        view = layout.view(torch.empty(layout.parent_sizes))
        probe.expect_equal((view.shape, view.stride()), ((2, 3, 4), expected), name)

def shows_inputs(probe):
    probe.expect(False, "shown", str(probe.host_values([3], torch.int64).tolist()))
"""

OUTCOMES = {
    "pass": "holds close raises_as_told second_device leaves_state finds_state_restored layouts",
    "fail": "wrong_element misplaced signed_zero bool_byte wrong_dtype not_close nan_is_not_close swallowed "
    "raises raises_otherwise does_not_raise unimplemented_elsewhere shows_inputs",
    "error": "no_check absent_in_a_case undeclared_capability",
    "unsupported": "missing_operator no_kernel",
    "skipped": "inconclusive",
}
EXPECTED = {f"api.{name}": outcome for outcome, names in OUTCOMES.items() for name in names.split()}


@pytest.fixture(scope="module")
def folder(module_cli):
    cases = {id: {} for id in EXPECTED}
    cases["api.second_device"] = {"parameters": {"on": "second"}}
    return write_cases(module_cli.folder / "cases", cases, PROBES)


@pytest.fixture(scope="module")
def run(module_cli, folder):
    return module_cli.check("reference", "--cases", folder, only=["api"])


def test_each_ending_has_its_outcome(run):
    assert {id: run.outcomes[id] for id in EXPECTED} == EXPECTED


def test_a_difference_names_the_step_the_count_and_the_bits(run):
    evidence = run.results["api.wrong_element"]["evidence"]
    assert evidence["step"] == "the step"
    assert evidence["found"] == "the tensor: 1 of 6 elements differ"
    assert evidence["first"] == "[1, 0] expected 3 (0x40400000), got 0.625 (0x3f200000)"
    assert not evidence.get("hint")


def test_a_hint_comes_from_the_data(run):
    assert "wrong places" in run.results["api.misplaced"]["evidence"]["hint"]


def test_an_exception_has_its_step_and_traceback(run):
    evidence = run.results["api.raises"]["evidence"]
    assert (evidence["step"], evidence["found"]) == ("dividing", "ZeroDivisionError: division by zero")
    assert "1 / 0" in evidence["stack"]


def test_a_missing_operator_is_named(run):
    assert "probe_test::refuses" in run.results["api.missing_operator"]["message"]
    assert "probe_test::cuda_only" in run.results["api.no_kernel"]["message"]


def test_inputs_depend_on_the_id_and_the_seed_alone(run, cli, folder):
    def inputs(*flags):
        alone = cli.check("reference", "--cases", folder, *flags, only=["api.shows_inputs"])
        return alone.results["api.shows_inputs"]["message"]

    assert inputs() == run.results["api.shows_inputs"]["message"]
    assert inputs("--seed", "7") != run.results["api.shows_inputs"]["message"]


def test_a_vendors_bound_reaches_the_probes_that_call_its_operator(cli):
    probes = """
import torch

def inexact(probe, operator):
    host = torch.ones(4, 4)
    found = operator(probe.upload(host), probe.upload(host))
    probe.expect_close(found, operator(host, host) * 1.001, "the result", accumulated=True)

def product(probe):
    inexact(probe, torch.mm)

def total(probe):
    inexact(probe, torch.add)
"""
    requirement = {"slug": "r", "level": "must", "statement": "s", "symbol": "s", "advice": "a"}
    cases = [
        {"id": f"own.{name}", "requirement": "r", "python": f"probes.{name}"} for name in ("product", "total")
    ]
    (cli.folder / "own").mkdir()
    (cli.folder / "own/probes.py").write_text(probes)
    (cli.folder / "own/cases.json").write_text(
        json.dumps({"format": 1, "requirements": [requirement], "cases": cases})
    )
    bound = {"operators": "mm", "relative": 0.002, "reason": "TF32."}
    (cli.folder / "c.json").write_text(json.dumps({"format": 1, "cases": "own", "bounds": [bound]}))

    run = cli.check("reference", "--config", "c.json", only=["own"])
    assert run.faults == {"own.total": "fail"}
    assert (run.results["own.product"]["waived"], "TF32." in run.results["own.product"]["message"]) == (
        True,
        True,
    )
