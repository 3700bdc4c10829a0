"""What `record` keeps, and how it treats the program."""

import json
import signal
import struct
import sys

import pytest

from tests.support.cli import wait_for
from tests.support.paths import FAULTS_LIBRARY, REFERENCE_LIBRARY

pytestmark = pytest.mark.warm

STEPS = """
import sys, torch, openreg_conform
model = torch.nn.Linear(4, 4)
optimizer = torch.optim.Adam(model.parameters())
for steps in (30, 300):
    with openreg_conform.record("calls", f"steps{steps}"):
        for step in range(steps):
            model(torch.ones(2 + step % 12, 4)).sum().backward()
            optimizer.step()
"""
AWKWARD = """
import torch, torch.utils.checkpoint
from torch.nn import functional as F

class Cube(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x ** 3
    @staticmethod
    def backward(ctx, upstream):
        return upstream * ctx.saved_tensors[0].square() * 3

x = torch.randn(2, 3, 4, 8, requires_grad=True)
mask = torch.full((4, 4), float("-inf")).triu(1)
scores = torch.utils.checkpoint.checkpoint(Cube.apply, x, use_reentrant=False)
F.scaled_dot_product_attention(scores, x, x, attn_mask=mask).sum().backward()
with torch.autocast("cpu", torch.bfloat16):
    F.linear(torch.randn(2, 8).bfloat16(), torch.randn(3, 8))
F.cross_entropy(torch.randn(4, 5), torch.tensor([1, -100, 4, 0]))
F.embedding_bag(torch.tensor([1, 2, 4, 3]), torch.randn(5, 3), torch.tensor([0, 1, 3]))
F.embedding(torch.tensor([7, 49_999]), torch.zeros(50_000, 128))
torch.zeros(6, 2).index_copy_(0, torch.tensor([4, 1, 2]), torch.randn(3, 2))
torch.bucketize(torch.randn(5), torch.tensor([-1.0, 0.0, 1.0]))
torch.randn(3)[torch.tensor([True, False, True])]
"""


def record(cli, program, *flags, name="it"):
    return cli("record", "--out", "calls", "--name", name, *flags, "--", sys.executable, "-c", program)


def index_of(cli, name="it"):
    return json.loads((cli.folder / f"calls/{name}.workload").read_bytes().split(b"\n")[1])["index"]


@pytest.mark.parametrize(
    ("ending", "code"),
    [("sys.exit(7)", 7), ("1 / 0", 1), ("os._exit(0)", 0), ("os.abort()", 128 + signal.SIGABRT)],
)
def test_output_and_exit_code_pass_through_and_the_calls_are_kept(cli, ending, code):
    done = record(cli, f"import os, sys, torch; print(torch.ones(2).sum().item(), flush=True); {ending}")
    assert (done.code, done.stdout) == (code, "2.0\n")
    assert index_of(cli).keys() == {"aten::ones", "aten::sum", "aten::item"}


def test_a_signal_reaches_the_program(cli):
    program = "import torch, time; torch.ones(1); open('ready', 'w'); time.sleep(500)"
    process = cli.start("record", "--out", "calls", "--", sys.executable, "-c", program)
    wait_for((cli.folder / "ready").exists)
    process.terminate()
    assert (cli.finish(process).code, list(index_of(cli, "program"))) == (143, ["aten::ones"])


def test_no_call_is_a_clear_message(cli):
    for program, words in {
        "import torch": "made no operator call",
        "pass": "no Python that imported torch",
    }.items():
        done = record(cli, program)
        assert (done.code, words in done.stderr) == (2, True)
    assert "put -- before the command" in cli("record", "--out", "calls", "python", "train.py").stderr
    assert "there is no program 'pithon'" in cli("record", "--out", "calls", "--", "pithon").stderr
    assert list((cli.folder / "calls").iterdir()) == []


def test_children_set_up_and_loading_are_left_out_and_the_usual_sitecustomize_runs(cli):
    (cli.folder / "sitecustomize.py").write_text("import builtins; builtins.CUSTOM = True")
    program = """
import os, subprocess, sys, torch
assert CUSTOM
torch.nn.Linear(2, 2)
list(torch.utils.data.DataLoader([1, 2, 3], batch_size=2))
if os.fork() == 0:
    torch.zeros(1)
    os._exit(0)
os.wait()
subprocess.run([sys.executable, "-c", "import torch; torch.eye(2)"], check=True)
torch.ones(1)
"""
    done = cli(
        "record", "--out", "calls", "--", sys.executable, "-c", program, env={"PYTHONPATH": cli.folder}
    )
    assert (done.code, list(index_of(cli, "program"))) == (0, ["aten::ones"]), done.output


def test_weights_and_data_are_kept_only_when_asked_for(cli):
    program = """
import torch
weights, tokens = torch.load("secret.pt")
torch.nn.functional.embedding(tokens[1:].clone(), weights).sum()
"""
    tensors = "torch.full((9000, 2), 1234.567), torch.tensor([0, 3, 4242, 8999])"
    save = f"import torch; torch.save(({tensors}), 'secret.pt')"
    cli.finish(cli.start("-c", save, program=sys.executable))
    secrets = [struct.pack("<f", 1234.567), struct.pack("<q", 4242), struct.pack(">d", 1234.567)[:4]]
    record(cli, program)
    record(cli, program, "--keep-values", name="kept")
    plain, kept = ((cli.folder / f"calls/{name}.workload").read_bytes() for name in ("it", "kept"))
    assert [secret in plain for secret in secrets] == [False] * 3
    assert (secrets[0] in kept, secrets[1] in kept, str(cli.folder).encode() in kept) == (True, True, False)


def test_ten_times_the_steps_cost_about_the_same(cli):
    done = cli.finish(cli.start("-c", STEPS, program=sys.executable))
    assert done.code == 0, done.output
    few, many = ((cli.folder / f"calls/steps{steps}.workload").stat().st_size for steps in (30, 300))
    assert many < 1.1 * few
    assert index_of(cli, "steps300")["aten::linear"]["uses"] == 300


@pytest.mark.parametrize("flags", [(), ("--keep-values",)], ids=["synthesised", "kept"])
def test_calls_that_need_particular_values_stay_valid(cli, flags):
    assert record(cli, AWKWARD, *flags).code == 0
    run = cli.check(REFERENCE_LIBRARY, "--no-python", "--cases", "calls", only=["workload.it.*"])
    assert {id: result["message"] for id, result in run.results.items() if result["message"]} == {
        "workload.it.aten.embedding.default": "1 use checked at a smaller size"
    }
    assert (run.report["workloads"][0]["verdict"], "workload.it.aten.square.default" in run.results) == (
        "runs",
        True,
    )


LAYERS = """
import torch
from torch.nn import functional as F
torch.manual_seed(0)
torch.ones(3, device="meta").detach()
torch.tensor([1.0]).requires_grad_()
for scale in (1, 40, 1600, 3):
    F.layer_norm(torch.randn(4, 64) * scale, [64])
F.linear(torch.randn(1, 160), torch.zeros(40_000, 160))
torch.zeros(100, 50_000).reshape(50, 100_000)
for length in range(33, 38):
    torch.ones(length).neg()
"""


def test_a_replay_covers_all_layers_and_says_what_was_changed(cli):
    recorded = record(cli, LAYERS)

    def replay(fault):
        flags = ("--no-python", "--cases", "calls", "--env", f"OPENREG_FAULT={fault}")
        return cli.check(FAULTS_LIBRARY, *flags, only=["workload.it.*"])

    run = replay("none")
    (summary,) = run.report["workloads"]
    assert (summary["verdict"], f"recorded {summary['uses']} calls" in recorded.stderr) == ("runs", True)
    assert run.results["workload.it.aten.linear.default"]["message"] == "1 use checked at a smaller size"
    assert run.results["workload.it.aten.neg.default"]["message"] == "3 uses checked at other lengths"
    assert "scaled down" in run.stdout
    for fault, name in {
        "layer_norm_saturates_its_squares": "layer_norm",
        "mm_counts_columns_in_15_bits": "linear",
    }.items():
        assert replay(fault).faults == {f"workload.it.aten.{name}.default": "fail"}
