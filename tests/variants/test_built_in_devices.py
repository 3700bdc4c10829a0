"""--device-type, which checks one of PyTorch's own devices through the same interface."""

import json
import re
import sys

import pytest


@pytest.mark.parametrize("depth", ["quick", pytest.param("standard", marks=pytest.mark.long("variants"))])
@pytest.mark.each_torch
def test_the_cpu_passes(cli, depth):
    run = cli("--device-type", "cpu", "--depth", depth)
    assert (run.code, run.faults) == (0, {}), run.output
    assert run.report["backend"]["name"] == "cpu"
    passed = {result["area"] for result in run.results.values() if result["outcome"] == "pass"}
    assert passed >= {"tensor", "copy", "view", "storage", "rng", "autograd", "ops"}
    assert run.results["ops.aten.add.Tensor/dtype=float32"]["route"] == "native"
    assert run.results["registration.own_name"]["skip"] == "not_applicable"


def test_the_scales_of_8_bit_products_stay_float32(cli):
    id = "ops.aten._scaled_mm.default/dtype=float32"
    result = cli("--device-type", "cpu", "--depth", "standard", "--only", id).results[id]
    assert result["outcome"] == "pass", result["message"]
    assert [kind for kind in result["checked_kinds"] if "inputs=" in kind] == []


def test_a_failure_on_the_cpu_gates_unless_pytorch_is_known_to_be_wrong(cli):
    requirement = {"slug": "r", "level": "must", "statement": "s", "symbol": "s", "advice": "a"}
    case = {"requirement": "r", "python": "probes.fails"}
    cases = [{"id": "own.new", **case}, {"id": "own.known", "pytorch_fails": {"cpu": "It rounds."}, **case}]
    (cli.folder / "cases").mkdir()
    (cli.folder / "cases/probes.py").write_text("def fails(probe):\n    probe.expect(False, 'it holds')\n")
    (cli.folder / "cases/own.json").write_text(
        json.dumps({"format": 1, "requirements": [requirement], "cases": cases})
    )
    flags = ["--cases", "cases", "--only", "own"]

    run = cli("--device-type", "cpu", *flags)
    assert (run.code, run.faults) == (1, {"own.new": "fail"})
    assert "PyTorch's own cpu device is wrong here: It rounds." in run.results["own.known"]["message"]
    assert cli.paste(run.results["own.new"]["rerun"]).code == 1
    assert cli("--backend", "reference", *flags).faults.keys() == {"own.new", "own.known"}


def test_a_script_runs_on_a_built_in_device(cli):
    call = {"self": {"values": [1, 2]}, "returns": [{"values": [5, 5]}]}
    entry = {"operator": "aten::neg", "dtypes": ["int16"], "calls": [call]}
    (cli.folder / "cases").mkdir()
    (cli.folder / "cases/wrong.json").write_text(json.dumps({"format": 1, "operators": [entry]}))
    id = "ops.aten.neg.default/dtype=int16"
    run = cli("--device-type", "cpu", "--no-python", "--cases", "cases", "--depth", "quick", "--only", id)
    finished = cli.finish(cli.start(run.folder / run.results[id]["repro"], program=sys.executable))
    assert (finished.code, "WRONG: result" in finished.stdout) == (1, True), finished.output


@pytest.mark.each_torch
@pytest.mark.parametrize("flags", [[], ["--no-python"]])
def test_cuda_without_a_device_does_not_load(cli, flags):
    run = cli("--device-type", "cuda", "--depth", "quick", "--env", "CUDA_VISIBLE_DEVICES=", *flags)
    assert run.code == 3, run.output
    assert re.search("built without|driver|no device|No CUDA", run.report["load_failure"]["cause"])


@pytest.mark.parametrize("flags", [["tpu"], ["cpu", "--backend", "reference"], ["cpu", "--name", "mine"]])
def test_bad_usage(cli, flags):
    refused = cli("--device-type", *flags)
    assert (refused.code, "--device-type" in refused.stderr) == (2, True)
