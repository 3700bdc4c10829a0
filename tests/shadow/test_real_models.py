"""Pretrained models from Hugging Face, which these tests download."""

import json
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.long("models")

PROGRAMS = Path(__file__).parent / "programs"
CPUS_TEXT = "The best way to test a compiler is to use the following code:"


@pytest.fixture
def run_model(cli, shadow, with_frameworks):
    def run(file, *arguments, fault="none", precision=None):
        declared = precision or ({"convolutions": "tf32"} if fault == "reduced_like_cuda" else {})
        (cli.folder / "c.json").write_text(json.dumps({"format": 1, "precision": declared}))
        return shadow(
            PROGRAMS / file, "--config", "c.json", fault=fault, arguments=arguments, env=with_frameworks
        )

    return run


def differing_integers(run):
    return [
        read["differing"]
        for read in run.report["shadow"]["drift"]["read_backs"]
        if read["kind"] == "integers"
    ]


@pytest.mark.parametrize("fault", ["none", "reduced_like_cuda"])
@pytest.mark.parametrize(
    "program", ["gpt2.py openreg generate", "gpt2.py openreg train", "resnet18.py openreg"]
)
def test_they_are_clean_on_the_device(run_model, program, fault):
    run = run_model(*program.split(), fault=fault)
    assert (run.code, run.faults) == (0, {}), run.output
    assert not any(differing_integers(run))
    assert all(read["drift"] < 0.01 for read in run.report["shadow"]["drift"]["read_backs"])


@pytest.mark.parametrize(
    ("device", "fault", "id", "module"),
    [
        ("openreg", "mm_counts_columns_in_15_bits", "mm", "lm_head (Linear)"),
        ("cpu", "mm_counts_columns_in_15_bits", "mm", "lm_head (Linear)"),
        (
            "openreg",
            "layer_norm_saturates_its_squares",
            "native_layer_norm",
            "transformer.h.2.ln_1 (LayerNorm)",
        ),
    ],
)
def test_a_fault_is_pinned_on_its_call_and_module(run_model, device, fault, id, module):
    run = run_model("gpt2.py", device, "generate", fault=fault)
    id = f"shadow.aten.{id}.default"
    assert (run.code, run.faults, run.results[id]["workload"]["module"]) == (1, {id: "fail"}, module), (
        run.output
    )
    assert run.stdout.startswith(CPUS_TEXT) if device == "cpu" else differing_integers(run) == [1]


def test_declared_tf32_is_drift_that_leaves_the_tokens_equal(run_model):
    run = run_model(
        "gpt2.py", "openreg", "generate", fault="products_always_use_tf32", precision={"products": "tf32"}
    )
    assert (run.code, differing_integers(run), run.stdout.startswith(CPUS_TEXT)) == (0, [0], True), run.output
    assert 1e-4 < max(point["forward"] for point in run.report["shadow"]["drift"]["by_step"]) < 0.05


def test_a_recording_gives_the_same_answers(cli, with_frameworks):
    command = (sys.executable, PROGRAMS / "gpt2.py", "cpu", "generate")
    recorded = cli("record", "--out", "calls", "--", *command, env=with_frameworks)
    for fault, verdict in {
        "none": "runs",
        "mm_counts_columns_in_15_bits": "wrong",
        "layer_norm_saturates_its_squares": "wrong",
    }.items():
        run = cli.check(
            "openreg_faults", "--env", f"OPENREG_FAULT={fault}", "--cases", "calls", only=["workload.gpt2.*"]
        )
        (summary,) = run.report["workloads"]
        assert summary["verdict"] == verdict, run.output
        assert f"recorded {summary['uses']} calls" in recorded.stderr
