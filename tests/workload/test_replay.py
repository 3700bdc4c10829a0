"""A recorded program, replayed on backends that are right, wrong and incomplete."""

import json
import sys

import pytest

from tests.support.paths import FAULTS_LIBRARY

pytestmark = pytest.mark.warm

TRAIN = """\
import sys
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(6, 8), nn.LeakyReLU(0.3), nn.Linear(8, 3))

    def forward(self, rows):
        return self.body(rows).tanh()

model = Net().to(sys.argv[1])
optimizer = torch.optim.SGD(model.parameters(), 0.1, foreach=False)
rows = torch.tensor([[0.5, -1.0, 2.0, 0.1, -0.7, 1.5]] * 5).to(sys.argv[1])
for step in range(3):
    optimizer.zero_grad()
    model(rows).sum().backward()
    optimizer.step()
"""

# Runs the program for real, and gives the backend each operator that it finds missing.
FIND_MISSING = """
import json, re, runpy, sys, torch, openreg_faults
from torch.utils._pytree import tree_map_only

def on_cpu(op):
    def kernel(*args, **kwargs):
        host_args, host_kwargs = tree_map_only(torch.Tensor, torch.Tensor.cpu, (args, kwargs))
        result = op(*host_args, **host_kwargs)
        for out in kwargs.keys() & {"out", "grad_input"}:
            return kwargs[out].copy_(result)
        return result.to("openreg")
    return kernel

library, missing = torch.library.Library("aten", "IMPL"), []
sys.argv = ["train.py", "openreg"]
while True:
    try:
        runpy.run_path("train.py")
        break
    except NotImplementedError as error:
        missing.append(re.search("Could not run '(.*?)'", str(error))[1])
        name, _, overload = missing[-1].removeprefix("aten::").partition(".")
        op = getattr(getattr(torch.ops.aten, name), overload or "default")
        library.impl(op, on_cpu(op), "PrivateUse1")
print(json.dumps(missing))
"""


@pytest.fixture(scope="module")
def recorded(module_cli):
    (module_cli.folder / "train.py").write_text(TRAIN)
    done = module_cli("record", "--out", "calls", "--", sys.executable, "train.py", "cpu")
    assert done.code == 0, done.output
    return module_cli


def replay(cli, fault, only="workload.train.*"):
    flags = ("--no-python", "--cases", "calls", "--env", f"OPENREG_FAULT={fault}")
    run = cli.check(FAULTS_LIBRARY, *flags, only=[only])
    return run, {workload["name"]: workload for workload in run.report["workloads"]}


def test_it_passes_on_the_reference(recorded):
    run, workloads = replay(recorded, "none")
    summary = workloads["train"]
    assert (run.code, summary["verdict"], summary["checked"]) == (0, "runs", summary["uses"])
    assert 0 < summary["fell_back"] < summary["uses"]
    assert run.results["workload.train.aten.linear.default"]["workload"]["uses"] == 6
    assert run.results["workload.train.aten.add_.Tensor"]["route"] == "native"


def test_a_wrong_backward_kernel_is_named_with_its_layer(recorded):
    run, workloads = replay(recorded, "leaky_relu_backward_ignores_the_slope")
    id = "workload.train.aten.leaky_relu.default"
    assert (run.code, run.faults, workloads["train"]["first_wrong"]) == (1, {id: "fail"}, id)
    assert "aten::leaky_relu_backward" in run.results[id]["evidence"]["hint"]
    place = "the backward of aten::leaky_relu in body.1 (LeakyReLU) at train.py:11"
    assert place in run.stdout
    assert place in (run.folder / "report.html").read_text()
    script = run.folder / run.results[id]["repro"]
    for fault, code in {"none": 0, "leaky_relu_backward_ignores_the_slope": 1}.items():
        assert (
            recorded.finish(recorded.start(script, program=sys.executable, env={"OPENREG_FAULT": fault})).code
            == code
        )


def test_the_missing_operators_are_those_that_a_real_run_finds(recorded):
    run, workloads = replay(recorded, "reduced_few_operators")
    env = {"OPENREG_FAULT": "reduced_few_operators"}
    real = recorded.finish(recorded.start("-c", FIND_MISSING, program=sys.executable, env=env))
    assert real.code == 0, real.output
    missing = workloads["train"]["missing"]
    assert {entry["operator"] for entry in missing} == set(json.loads(real.stdout))
    assert [entry["uses"] for entry in missing] == sorted((entry["uses"] for entry in missing), reverse=True)
    assert (run.code, workloads["train"]["verdict"]) == (0, "cannot run")


@pytest.mark.parametrize("backend", ["none", "reduced_computes_otherwise", "reduced_no_float64"])
def test_the_bundled_workloads_run(recorded, backend):
    run, workloads = replay(recorded, backend, only="workload")
    names = [
        f"{model}_{use}"
        for model in ("cnn", "decoder", "moe", "vit", "unet", "lstm")
        for use in ("inference", "training")
    ]
    assert {name: summary["verdict"] for name, summary in workloads.items()} == dict.fromkeys(
        [*names, "train"], "runs"
    )
    assert "workload.lstm_training.aten.lstm.input" in run.results
    assert [id for id in run.results if "mkldnn" in id or "for_cpu" in id] == []


def test_a_call_that_this_pytorch_does_not_know_is_skipped(cli):
    program = """
import torch
library = torch.library.Library("mine", "DEF")
library.define("twice(Tensor x) -> Tensor")
library.impl("twice", lambda x: x * 2, "CPU")
torch.ops.mine.twice(torch.ones(3))
"""
    cli("record", "--out", "calls", "--name", "train", "--", sys.executable, "-c", program)
    run, workloads = replay(cli, "none")
    result = run.results["workload.train.mine.twice.default"]
    assert (result["outcome"], result["message"]) == ("skipped", "this PyTorch has no operator mine::twice")
    assert workloads["train"]["verdict"] == "unknown"


def test_a_damaged_recording_is_refused(recorded, cli):
    whole = (recorded.folder / "calls/train.workload").read_bytes()
    (cli.folder / "calls").mkdir()
    for damaged in (b"", whole[:-1], whole[:-9] + b"X" + whole[-8:], b"\x80\x04pickle\n\n"):
        (cli.folder / "calls/train.workload").write_bytes(damaged)
        done = cli("list", "--cases", "calls")
        assert (done.code, "train.workload: not a usable recording" in done.stderr) == (2, True)
