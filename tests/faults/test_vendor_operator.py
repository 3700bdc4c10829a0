"""A vendor's own operator is checked from a --cases folder, against the values that it states."""

import json

import pytest

from tests.support.paths import FAULTS_LIBRARY

pytestmark = pytest.mark.warm

CASE = "ops.openreg.scaled_square.default/dtype="


def check(cli, *calls, host=()):
    folder = cli.folder / "vendor"
    folder.mkdir()
    entry = {"operator": "openreg::scaled_square", "calls": calls}
    (folder / "operators.json").write_text(json.dumps({"format": 1, "operators": [entry]}))
    return cli.check(
        FAULTS_LIBRARY, "--env", "OPENREG_FAULT=none", "--cases", folder, *host, only=[CASE + "*"]
    )


def squaring(values, scale, expected):
    return {"self": {"values": values}, "scale": scale, "returns": [{"values": expected}]}


@pytest.mark.parametrize("host", [(), ("--no-python",)], ids=["python", "native"])
def test_the_stated_values_pass(cli, host):
    run = check(
        cli,
        squaring([[1, -2, 3], [0, 0.5, -4]], 2, [[2, 8, 18], [0, 0.5, 32]]),
        squaring(3, -0.5, -4.5),
        squaring(["nan", "-inf"], 1, ["nan", "inf"]),
        {"self": {"values": [1, 2], "dtype": "int64"}, "scale": 1, "raises": True},
        host=host,
    )
    results = [run.results[CASE + dtype] for dtype in ("float32", "float16", "bfloat16")]
    assert [(result["outcome"], result["route"]) for result in results] == [("pass", "native")] * 3
    assert run.code == 0


@pytest.mark.parametrize(
    "call",
    [squaring([1, 2], 2, [2, 9]), {"self": [3], "scale": 1, "raises": True}],
    ids=["another value", "no error"],
)
def test_a_call_that_does_otherwise_fails(cli, call):
    run = check(cli, call, host=["--no-python"])
    assert run.outcomes[CASE + "float32"] == "fail"
    assert run.code == 1


def test_the_built_in_catalog_knows_no_vendor(cli):
    listed = cli("list").stdout
    assert "ops.aten." in listed
    assert "ops.openreg." not in listed


WITH_TWINS = """
import torch, openreg_reference

library = torch.library.Library("vendor", "DEF")
for name in ("without_gradient", "wrong_gradient"):
    library.define(f"{name}(Tensor self) -> Tensor")
    library.impl(name, lambda x: x.detach().neg(), "PrivateUse1")
torch.library.register_autograd("vendor::wrong_gradient", lambda context, upstream: upstream, lib=library)
"""


def test_a_gradient_is_judged_only_where_the_operator_has_one(cli):
    (cli.folder / "with_twins.py").write_text(WITH_TWINS)
    entries = [
        {
            "operator": f"vendor::{name}",
            "twin": "aten::neg",
            "dtypes": ["float32"],
            "calls": [{"self": [3, 4]}],
        }
        for name in ("without_gradient", "wrong_gradient")
    ]
    (cli.folder / "vendor").mkdir()
    (cli.folder / "vendor/operators.json").write_text(json.dumps({"format": 1, "operators": entries}))
    run = cli.check("with_twins", "--cases", "vendor", "--depth", "quick", only=["ops.vendor.*"])
    assert run.outcomes["ops.vendor.without_gradient.default/dtype=float32"] == "pass"
    assert list(run.faults) == ["ops.vendor.wrong_gradient.default/dtype=float32"]
