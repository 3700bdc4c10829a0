"""A reduced precision is one finding until it is declared, and then a part of the contract."""

import json

import pytest

from tests.support.vendor import write_config, write_vendor

pytestmark = pytest.mark.warm

CASES = [
    "precision",
    "ops.aten.*mm*",
    "ops.aten.conv*",
    "ops.aten.linear*",
    "ops.aten.mul*",
    "fallback",
    "autograd",
]


def check(cli, fault, *flags, only=CASES):
    return cli.check(
        "openreg_faults", "--env", f"OPENREG_FAULT={fault}", "--depth", "quick", *flags, only=only
    )


@pytest.mark.parametrize(
    ("fault", "key", "value"),
    [
        ("convolution_always_uses_tf32", "convolutions", "tf32"),
        ("products_always_use_bfloat16", "products", "bfloat16"),
        ("mul_flushes_subnormals", "subnormals", "flushed"),
    ],
)
def test_doctor_drafts_what_a_run_asks_to_have_declared(cli, fault, key, value):
    undeclared = check(cli, fault)
    assert (undeclared.code, list(undeclared.faults)) == (1, [f"precision.{key}"])
    assert f'declare "precision": {{"{key}": "{value}"}}' in undeclared.stdout

    cli(
        "doctor", "--backend", "openreg_faults", "--env", f"OPENREG_FAULT={fault}", "--write-config", "c.json"
    )
    declared = check(cli, fault, "--config", "c.json")
    assert (declared.code, [id for id, result in declared.results.items() if result["waived"]]) == (0, [])
    assert declared.faults.keys() == (set() if key == "subnormals" else {"precision.switch"})
    assert "declared precision" in declared.stdout
    assert value in declared.report["precision"]


def test_a_declaration_excuses_no_other_fault(cli):
    flags = write_config(cli, precision={"products": "tf32", "convolutions": "bfloat16"})
    assert (
        "precision.products"
        in check(cli, "products_always_use_bfloat16", *flags, only=["ops.aten.mm.*"]).faults
    )
    id = "ops.aten.bmm.default/dtype=float32"
    assert id in check(cli, "bmm_ignores_the_leading_dimension", *flags, only=[id]).faults


def test_a_backend_that_has_followed_the_switch_is_held_to_it(cli):
    flags = write_config(cli, precision={"convolutions": "tf32"}, capabilities={"precision_switch": True})
    assert check(cli, "reduced_like_cuda", *flags, only=["precision"]).code == 0
    assert check(cli, "convolution_always_uses_tf32", *flags, only=["precision"]).code == 1


def test_a_bound_for_reduced_precision_still_waives_it(cli):
    bound = {"operators": "conv*", "relative": 0.002, "reason": "TF32."}
    run = check(
        cli, "convolution_always_uses_tf32", *write_config(cli, bounds=[bound]), only=["ops.aten.conv2d.*"]
    )
    assert (run.code, run.results["precision.convolutions"]["waived"]) == (0, True)


GRID_SAMPLER = """
@kernel("grid_sampler_2d")
def sample(values, grid, *options):
    shift = 0 if RELEASE == "right" else 0.5 / values.size(2)
    sample = torch._decomp.decomposition_table[torch.ops.aten.grid_sampler_2d.default]
    return on_cpu(lambda values, grid: sample(values, grid - shift, *options), values, grid)
"""


@pytest.mark.parametrize(("release", "outcome"), [("right", "pass"), ("shifted", "fail")])
def test_a_point_between_two_pixels_may_take_either(cli, release, outcome):
    # The first is at 540.500013, which float32 rounds to the middle by one formula and not by another.
    grid = {"values": [[[[0, 0.05560978129506111], [0, 0.0557]]]]}
    options = {"interpolation_mode": 1, "padding_mode": 1, "align_corners": False}
    call = {"input": [1, 1, 1025, 1], "grid": grid, **options}
    entry = {"operator": "aten::grid_sampler_2d", "dtypes": ["float32"], "calls": [call]}
    (cli.folder / "cases").mkdir()
    (cli.folder / "cases/own.json").write_text(json.dumps({"format": 1, "operators": [entry]}))
    write_vendor(cli, "import torch._decomp\n" + GRID_SAMPLER)
    id = "ops.aten.grid_sampler_2d.default/dtype=float32"
    run = cli.check(
        "vendor", "--cases", "cases", "--depth", "quick", "--env", f"RELEASE={release}", only=[id]
    )
    assert run.outcomes[id] == outcome, run.output
