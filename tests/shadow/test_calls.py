"""What `shadow` finds in a program's calls."""

import json
import struct
import sys

import pytest

from tests.support.paths import ROOT

BUNDLED = f"""
import sys, torch
sys.path.append({str(ROOT / "cases/workload")!r})
import bundled
torch.set_default_device(sys.argv[1])
for step in bundled.workloads().values():
    step()
print(torch.rand(2, device="cpu").tolist(), torch.rand(2).tolist())
"""

TRAIN = """\
import sys, torch
from torch import nn

torch.manual_seed(0)
device = sys.argv[1]
model = nn.Sequential(nn.Linear(6, 8), nn.LayerNorm(8), nn.LeakyReLU(0.3), nn.Dropout(0.2), nn.Linear(8, 3))
optimizer = torch.optim.SGD(model.to(device).parameters(), 0.1, foreach=False)
for scale in (1, 1, 4321.5, 4321.5):
    optimizer.zero_grad()
    scores = model(torch.linspace(-1, 1, 30).view(5, 6).mul(scale).to(device))
    scores.square().mean().backward()
    optimizer.step()
    print(scores.argmax(-1).tolist(), scores.sum().item())
"""
LARGE_INPUTS = "layer_norm_saturates_its_squares"
NORM = "shadow.aten.native_layer_norm.default"


def run_script(cli, script, fault):
    return cli.finish(cli.start(script, program=sys.executable, env={"OPENREG_FAULT": fault})).code


@pytest.mark.parametrize(
    ("fault", "device"),
    [
        ("none", "openreg"),
        ("none", "cpu"),
        ("reduced_computes_otherwise", "openreg"),
        *(
            pytest.param(f"reduced_{name}", device, marks=pytest.mark.long("variants"))
            for name in ("like_cuda", "decomposed", "no_float64")
            for device in ("openreg", "cpu")
        ),
    ],
)
def test_the_bundled_models_are_clean(cli, shadow, fault, device):
    declared = {"convolutions": "tf32"} if fault == "reduced_like_cuda" else {}
    (cli.folder / "c.json").write_text(json.dumps({"format": 1, "precision": declared}))
    run = shadow(BUNDLED, "--config", "c.json", fault=fault, arguments=[device])
    assert {id: result["message"] for id, result in run.results.items() if result["outcome"] != "pass"} == {}
    assert run.code == 0, run.output
    assert {"shadow.aten.convolution_backward.default", "shadow.aten.lstm.input"} <= run.results.keys()
    assert run.report["shadow"]["runs_on"] == ("cpu" if device == "cpu" else "device")


@pytest.mark.parametrize(
    ("device", "lacked"),
    [
        # On the device, the program ends at the first refusal.
        ("openreg", {"sort"}),
        pytest.param(
            "cpu",
            {"sort", "upsample_bicubic2d", "upsample_bicubic2d_backward"},
            marks=pytest.mark.long("variants"),
        ),
    ],
)
def test_a_refusal_in_the_vendors_words_names_the_refused_operator(shadow, device, lacked):
    run = shadow(BUNDLED, fault="reduced_compiles_lazily", arguments=[device])
    not_passed = {
        id.split(".")[2]: (result["outcome"], result["message"])
        for id, result in run.results.items()
        if result["outcome"] != "pass"
    }
    assert not_passed == {name: ("unsupported", f"the backend lacks aten::{name}") for name in lacked}
    assert run.code == 1


@pytest.mark.parametrize("device", ["openreg", "cpu"])
def test_the_program_is_not_changed(cli, shadow, device):
    program = f"import openreg_faults\n{TRAIN}\nprint(torch.rand(2).tolist())"
    run = shadow(program, arguments=[device])
    alone = cli.finish(cli.start("program.py", device, program=sys.executable, env={"OPENREG_FAULT": "none"}))
    assert (run.code, run.stdout) == (0, alone.stdout), run.output
    assert run.results["shadow.aten.addmm.default"]["workload"]["checked"] == 8


@pytest.mark.parametrize("device", ["openreg", "cpu"])
def test_the_first_wrong_call_is_named_and_has_a_script(cli, shadow, device):
    run = shadow(TRAIN, fault=LARGE_INPUTS, arguments=[device])
    assert (run.code, run.faults) == (1, {NORM: "fail"}), run.output
    result = run.results[NORM]
    facts = result["workload"]
    assert (facts["module"], facts["source"], facts["step"]) == ("1 (LayerNorm)", "program.py:10", 3)
    assert facts["inputs"].startswith("'input' from -")
    assert (result["findings"][0]["calls"], facts["uses"]) == (2, 4)
    assert "[5, 8]" in facts["call"] and "[5, 8]" not in result["evidence"]["step"]
    assert "aten::native_layer_norm in 1 (LayerNorm) at program.py:10, step 3" in run.stderr

    assert cli("report", "conformance-report", "--out", "again").code == 0
    for folder, fault, code in (("conformance-report", LARGE_INPUTS, 1), ("again", "none", 0)):
        assert run_script(cli, cli.folder / folder / result["repro"], fault) == code


@pytest.mark.parametrize("device", ["openreg", "cpu"])
def test_a_wrong_backward_call_has_the_module_of_its_forward_call(shadow, device):
    run = shadow(TRAIN, fault="leaky_relu_backward_ignores_the_slope", arguments=[device])
    id = "shadow.aten.leaky_relu_backward.default"
    assert (run.code, run.faults) == (1, {id: "fail"}), run.output
    facts = run.results[id]["workload"]
    assert (facts["module"], facts["step"], facts["backward"]) == ("2 (LeakyReLU)", 1, True)


def test_a_fault_that_needs_an_earlier_call_is_seen_in_the_programs_own_result(shadow):
    run = shadow(TRAIN, fault="addmm_caches_weights_by_address", arguments=["openreg"])
    assert (run.code, next(iter(run.faults))) == (1, "shadow.aten.addmm.default"), run.output
    assert run.results["shadow.aten.addmm.default"]["workload"]["step"] == 2


def test_drift_shows_where_a_fault_starts_and_what_it_changes(shadow):
    clean = shadow(TRAIN, arguments=["openreg"]).report["shadow"]["drift"]
    # That takes the device's own dropout masks.
    assert max(point["forward"] for point in clean["by_step"]) < 1e-4
    assert [read["differing"] for read in clean["read_backs"] if read["kind"] == "integers"] == [0]

    wrong = shadow(TRAIN, fault=LARGE_INPUTS, arguments=["openreg"]).report["shadow"]["drift"]
    assert [point["forward"] > 0.1 for point in wrong["by_step"]] == [False, False, True, True]
    assert [point["module"] for point in wrong["by_module"] if "module" in point][:2] == [
        "0 (Linear)",
        "1 (LayerNorm)",
    ]
    assert [read["drift"] > 0.1 for read in wrong["read_backs"] if read["kind"] == "floats"] == [True]


def test_the_first_nan_is_named(shadow):
    program = """\
import torch
values = torch.tensor([4.0, -1.0]).to("openreg")
roots = (values * 2).sqrt()
print((roots + 1).tolist())
"""
    run = shadow(program)
    drift = run.report["shadow"]["drift"]
    assert (run.code, drift["first_nan_of_device"]) == (0, None)
    assert (drift["first_nan"]["operator"], drift["first_nan"]["source"]) == ("aten::sqrt", "program.py:3")


def test_a_program_on_the_cpu_lists_all_that_is_missing(cli, shadow):
    run = shadow(TRAIN, fault="reduced_few_operators", arguments=["cpu"])
    missing = {entry["operator"] for entry in run.report["workloads"][0]["missing"]}
    assert (run.code, run.faults, len(run.stdout.splitlines())) == (1, {}, 4), run.output
    assert {"aten::leaky_relu.out", "aten::leaky_relu_backward.grad_input", "aten::argmax.out"} <= missing
    assert all(name in run.stderr for name in missing)

    stopped = shadow(TRAIN, fault="reduced_few_operators", arguments=["openreg"])
    lacked = {entry["operator"] for entry in stopped.report["workloads"][0]["missing"]}
    assert (stopped.code, len(lacked), lacked <= missing) == (1, 1, True), stopped.output


def test_fallbacks_are_ranked_and_views_and_loading_are_no_work(shadow):
    program = """\
import torch
model = torch.nn.Linear(256, 256).to("openreg")
model.load_state_dict(model.state_dict())
rows = torch.ones(256, 256).to("openreg")
for _ in range(3):
    (rows.t().view(256, 256)[:].tanh() + rows).cpu()
"""
    run = shadow(program, "--no-drift")
    summary, workload = run.report["shadow"], run.report["workloads"][0]
    (cost,) = summary["fallbacks"]
    assert (cost["operator"], cost["calls"], cost["bytes"] >= 6 * 4 * 256 * 256) == (
        "aten::tanh.out",
        3,
        True,
    )
    assert (workload["computing"], workload["fell_back"], summary["drift"]) == (6, 3, None)
    assert 4 <= summary["peak_bytes"] / (4 * 256 * 256) < 4.1


def test_precision_counts_only_when_it_is_declared(cli, shadow):
    program = "import torch; a = torch.randn(64, 64).to('openreg'); print((a @ a).argmax().item())"
    undeclared = shadow(program, fault="products_always_use_bfloat16")
    assert (undeclared.code, undeclared.faults) == (1, {"precision.products": "fail"}), undeclared.output
    (cli.folder / "c.json").write_text('{"format": 1, "precision": {"products": "bfloat16"}}')
    declared = shadow(program, "--config", "c.json", fault="products_always_use_bfloat16")
    assert (declared.code, 1e-4 < declared.report["shadow"]["drift"]["by_step"][0]["forward"] < 1e-2) == (
        0,
        True,
    )


def test_calls_can_be_chosen(shadow):
    flags = (
        "--steps",
        "1,4-",
        "--modules",
        "LayerNorm",
        "--modules",
        "4",
        "--operators",
        "*norm",
        "--operators",
        "t",
    )
    run = shadow(TRAIN, *flags, fault=LARGE_INPUTS, arguments=["openreg"])
    assert (run.results.keys(), run.faults) == ({NORM, "shadow.aten.t.default"}, {NORM: "fail"})
    assert (run.results[NORM]["workload"]["uses"], run.results[NORM]["workload"]["step"]) == (2, 4)
    assert shadow(TRAIN, "--modules", "nothing", arguments=["openreg"]).code == 4


def test_a_baseline_expects_the_known_fault_and_no_other(cli, shadow):
    assert shadow(TRAIN, fault=LARGE_INPUTS, arguments=["openreg"]).code == 1
    assert cli("baseline", "conformance-report", "--out", "b.json").code == 0
    for fault, code in {LARGE_INPUTS: 0, "leaky_relu_backward_ignores_the_slope": 1}.items():
        run = shadow(TRAIN, "--baseline", "b.json", fault=fault, arguments=["openreg"])
        assert run.code == code, run.output
    assert (
        cli.check("reference", "--no-python", "--baseline", "b.json", only=["tensor.holds_float32"]).code == 0
    )


def test_the_programs_values_are_only_beside_the_scripts(shadow):
    program = """
import torch
rows = torch.tensor([[-9000.0, 1234.567, 777.125, 9000.0]]).to("openreg")
torch.nn.functional.layer_norm(rows, [4])[0, 1].item()
"""
    run = shadow(program, fault=LARGE_INPUTS)
    assert run.code == 1
    files = {file.name: file.read_bytes() for file in run.folder.rglob("*") if file.is_file()}
    data = files.pop(f"{NORM}.data")
    assert len(data) >= 8
    secrets = (b"1234.5", b"1235", b"777.", struct.pack("<f", 1234.567))
    assert [
        name
        for name, text in {**files, "": run.output.encode()}.items()
        if any(each in text for each in secrets)
    ] == []
    assert "expected" not in run.results[NORM]["evidence"]["first"]
    assert (shadow("import torch; torch.ones(1)").code, list(run.folder.glob("repro/*"))) == (0, [])
