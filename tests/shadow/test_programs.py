"""How `shadow` treats programs that are unusual, or that end badly."""

import sys

import pytest

from tests.support.cli import wait_for
from tests.support.paths import REFERENCE_LIBRARY

AWKWARD = """
import sys, threading, torch, torch.utils.checkpoint
from torch import nn
from torch.nn import functional as F

device = sys.argv[1]
torch.manual_seed(0)
layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True).to(device)
rows = torch.randn(2, 5, 16).to(device).requires_grad_()
for reentrant in (False, True):
    torch.utils.checkpoint.checkpoint(layer, rows, use_reentrant=reentrant).sum().backward()
with torch.autocast(device, torch.bfloat16):
    F.cross_entropy(layer(rows)[0], torch.arange(5, device=device)).backward()
with torch.inference_mode():
    layer.eval()(rows).topk(2)
(slope,) = torch.autograd.grad(rows.sin().sum(), rows, create_graph=True)
slope.square().sum().backward()
torch.vmap(torch.func.grad(lambda row: row.tanh().sum()))(rows.detach())

grid = torch.arange(24.0, device=device).view(4, 6)
grid[1] = grid[2]
grid[:, 1::2].mul_(grid[:, ::2])
grid.data.add_(grid.data)
grid[torch.tensor([0, 2])] = grid.unfold(1, 3, 1).sum() + grid.expand(3, 4, 6).amax()
torch.add(grid, 1, out=torch.empty(0, device=device)).nonzero().t_()
torch.empty(24, pin_memory=False).copy_(grid.flatten(), non_blocking=True)
torch.complex(grid, grid).conj().mul(2).imag.abs().add(1).multinomial(1)
torch.randn(3, generator=torch.Generator(device).manual_seed(1), device=device)
torch.ones(3, device="meta").sum()

# Written behind PyTorch's back, after two reads.
weights = torch.ones(300, 300)
for value in range(4):
    weights.numpy()[0, 0] = value
    assert (weights.to(device) @ torch.ones(300, device=device))[0].item() == 299 + value

threads = [threading.Thread(target=lambda: [grid.exp().tolist() for _ in range(30)]) for _ in range(3)]
[thread.start() for thread in threads]
[thread.join() for thread in threads]
list(torch.utils.data.DataLoader([1.0, 2.0], num_workers=1))
torch.compile(lambda x: x.cos() + 1, backend="eager")(grid)
"""

KERNEL = """\
import os, time, torch
library = torch.library.Library("aten", "IMPL")
library.impl("tanh", lambda tensor: {}, "PrivateUse1")
values = torch.ones(2, 3, device="{}") * 2
print("before", flush=True)
torch.nn.Tanh()(values)
"""


@pytest.mark.parametrize("device", ["openreg", "cpu"])
def test_no_false_alarm(shadow, device):
    run = shadow(AWKWARD, arguments=[device])
    assert (run.code, run.faults) == (0, {}), run.output
    assert run.results["shadow.aten.exp.default"]["workload"]["checked"] == 90
    assert "torch.compile" in " ".join(run.report["verdict"]["notes"])
    for read in (run.report["shadow"]["drift"] or {"read_backs": []})["read_backs"]:
        assert read["drift"] < 1e-5, read


@pytest.mark.parametrize(
    ("kernel", "device", "outcome"),
    [
        ("os.abort()", "openreg", "crash"),
        ("os.abort()", "cpu", "crash"),
        ("os._exit(0)", "openreg", "crash"),
        ("time.sleep(500)", "openreg", "timeout"),
        ("1 / 0", "openreg", "fail"),
    ],
)
def test_the_call_in_flight_is_named_and_the_others_are_kept(shadow, kernel, device, outcome):
    run = shadow(KERNEL.format(kernel, device), *(("--timeout", "5") if outcome == "timeout" else ()))
    id = "shadow.aten.tanh.default"
    assert (run.code, run.faults, run.stdout) == (1, {id: outcome}, "before\n"), run.output
    facts = run.results[id]["workload"]
    assert (facts["module"], facts["source"]) == ("Tanh", "program.py:6")
    assert run.outcomes["shadow.aten.mul.Tensor"] == "pass"


@pytest.mark.parametrize(
    "ending", ["raise SystemExit(7)", "torch.ones(2, device='openreg').view(3)", "os.abort()"]
)
def test_a_program_that_fails_by_itself_does_not_pass(cli, shadow, ending):
    run = shadow(f"import os, torch; torch.ones(2, device='openreg').neg(); {ending}")
    assert (run.code, run.faults, run.outcomes["shadow.aten.neg.default"]) == (4, {}, "pass"), run.output
    assert "The program was not checked to its end" in run.report["verdict"]["reasons"][0]
    assert cli("baseline", "conformance-report", "--out", "b.json").code == 2


def test_a_signal_stops_the_program_and_leaves_the_reports(cli):
    program = "import torch, time; torch.ones(1).neg(); open('ready', 'w'); time.sleep(500)"
    process = cli.start("shadow", "--backend", REFERENCE_LIBRARY, "--", sys.executable, "-c", program)
    wait_for((cli.folder / "ready").exists)
    process.terminate()
    run = cli.finish(process)
    assert (run.code, run.outcomes["shadow.aten.neg.default"]) == (143, "pass")


def test_a_launchers_child_is_checked_and_the_report_tells_of_the_other(shadow):
    run = shadow("""
import subprocess, sys, torch
for name in ("neg", "abs"):
    program = f"import torch; torch.ones(2, device='openreg').{name}()"
    subprocess.run([sys.executable, "-c", program], check=True)
""")
    assert (run.code, "shadow.aten.neg.default" in run.results, "shadow.aten.abs.default" in run.results) == (
        0,
        True,
        False,
    )
    assert "more than one Python" in " ".join(run.report["verdict"]["notes"])


def test_bad_input_and_a_backend_that_does_not_load(cli, shadow):
    for flags, words in {
        ("--", "python"): "no backend was named",
        ("--backend", "reference"): "shadow needs a command",
        ("--backend", "reference", "python"): "put -- before the command",
        ("--backend", "reference", "--steps", "0-2", "--", "python"): "expected steps",
        ("--backend", "reference", "--baseline", "absent.json", "--", "python"): "absent.json",
        ("--backend", "absent", "--", sys.executable, "-c", "import torch"): "no module named 'absent'",
    }.items():
        done = cli("shadow", *flags)
        assert (done.code, words in done.stderr) == (2, True), done.stderr
    (cli.folder / "broken.py").write_text("raise OSError('no driver')")
    run = cli("shadow", "--backend", "broken", "--", sys.executable, "-c", "import torch; print('ran')")
    assert (run.code, run.stdout, "no driver" in run.report["load_failure"]["cause"]) == (3, "", True)
    idle = shadow("pass")
    assert (idle.code, "no Python that imported torch" in idle.stderr) == (4, True)


def test_a_block(cli):
    program = """
import os, torch, openreg_conform, openreg_faults
rows = torch.linspace(-900, 900, 8).view(2, 4).to("openreg")
for scale in (0.001, 1):
    with openreg_conform.shadow("openreg_faults", out=f"out{scale}") as checked:
        torch.layer_norm(rows * scale, [4])
    rows.neg()
    print(checked.report.passed, sorted(checked.report.results), flush=True)
try:
    with openreg_conform.shadow("openreg_faults", flags=["--stps=1"]):
        pass
except openreg_conform.UsageError:
    print("refused", flush=True)
with openreg_conform.shadow("openreg_faults"):
    rows.neg()
    os.abort()
"""
    env = {"OPENREG_FAULT": "layer_norm_saturates_its_squares"}
    process = cli.start("-c", program, program=sys.executable, env=env)
    process.wait()
    wait_for(lambda: cli.living_processes() == [])
    run = cli.finish(process)
    ids = ["shadow.aten.mul.Tensor", "shadow.aten.native_layer_norm.default"]
    assert run.stdout.splitlines() == [f"True {ids}", f"False {ids}", "refused"], run.output
    assert (run.report["verdict"]["gate"], run.outcomes) == (
        "incomplete",
        {"shadow.aten.neg.default": "pass"},
    )
