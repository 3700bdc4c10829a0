"""A vendor's own operator is checked from a --cases folder, against stated values, a twin or itself."""

import json
import re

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


WITHOUT_ORACLES = """
import torch, openreg_reference

library = torch.library.Library("vendor", "DEF")

def define(schema):
    def register(function):
        library.define(function.__name__ + schema)
        library.impl(function.__name__, function, "PrivateUse1")
    return register

@define("(Tensor x, float scale=2) -> Tensor")
def right(x, scale=2):
    return x * scale

@define("(Tensor x, float scale=2) -> Tensor")
def off_by_one(x, scale=2):
    return x * scale + 1

@define("(Tensor x) -> Tensor")
def random(x):
    return x + torch.rand_like(x)

@define("(Tensor(a!) x) -> ()")
def doubles(x):
    x.mul_(2)

@define("(Tensor x) -> Tensor")
def ignores_strides(x):
    return x.as_strided([x.numel()], [1]).view(x.shape) * 2

@define("(Tensor x) -> Tensor")
def changes_its_input(x):
    return x.data.mul_(2).clone()

@define("(Tensor x, int count) -> Tensor")
def takes_a_count(x, count):
    return x[:count] * 2
"""


def check_entries(cli, entries, *flags, only=("ops.vendor.*",)):
    (cli.folder / "without_oracles.py").write_text(WITHOUT_ORACLES)
    (cli.folder / "vendor").mkdir(exist_ok=True)
    entries = [{"dtypes": ["float32"], "calls": [{"x": [3, 4]}], **entry} for entry in entries]
    (cli.folder / "vendor/operators.json").write_text(json.dumps({"format": 1, "operators": entries}))
    return cli.check("without_oracles", "--cases", "vendor", *flags, only=list(only))


def keys_by_operator(run):
    return {
        result["operator"].removeprefix("vendor::"): [each["key"] for each in result.get("findings", [])]
        for id, result in run.results.items()
        if id.startswith("ops.vendor.")
    }


def scripts_of(run):
    return [each["repro"] for result in run.results.values() for each in result.get("findings", [])]


def test_with_no_oracle_layouts_and_writes_are_still_checked(cli):
    names = ("right", "random", "doubles", "ignores_strides", "changes_its_input")
    run = check_entries(cli, [{"operator": f"vendor::{name}"} for name in names])
    keys = keys_by_operator(run)
    assert [keys[name] for name in names[:3]] == [[], [], []]
    assert "result:transposed" in keys["ignores_strides"]
    assert keys["changes_its_input"][0].startswith("buffer")
    assert "add a 'twin' or 'returns'" in run.results["ops.vendor.right.default/dtype=float32"]["message"]
    # A script that does not show its fault is withdrawn.
    assert all(scripts_of(run))


def test_a_twin_may_be_a_python_function(cli):
    (cli.folder / "vendor").mkdir()
    (cli.folder / "vendor/twins.py").write_text("def scaled(x, scale):\n    return x * scale  # ''' \\\n")
    entries = [{"operator": f"vendor::{name}", "twin": "twins.scaled"} for name in ("right", "off_by_one")]
    run = check_entries(cli, entries, "--depth", "quick")
    assert keys_by_operator(run) == {"right": [], "off_by_one": ["result"]}
    assert all(scripts_of(run))


def test_a_twin_that_its_file_lacks_is_refused(cli):
    (cli.folder / "vendor").mkdir()
    (cli.folder / "vendor/twins.py").write_text("def scaled(x): ...\n")
    entry = {"operator": "vendor::right", "twin": "twins.scale", "calls": [{}]}
    (cli.folder / "vendor/operators.json").write_text(json.dumps({"format": 1, "operators": [entry]}))
    refused = cli("list", "--cases", "vendor")
    assert refused.code == 2
    assert "twins.py defines no function 'scale'" in refused.stderr


def test_operators_with_no_case_are_listed_and_tried(cli):
    only = ("ops.vendor_operators", "ops.vendor.*")
    run = check_entries(cli, [{"operator": "vendor::right"}], only=only)
    result = run.results["ops.vendor_operators"]
    assert (result["outcome"], result["level"], run.code) == ("fail", "should", 0)
    assert set(re.findall(r"vendor::(\w+): ", result["message"])) == {"ignores_strides", "changes_its_input"}
    status = {name: group["status"] for group in run.report["overloads"] for name in group["operators"]}
    assert (status["vendor::right"], status["vendor::takes_a_count"]) == ("reached", "no_case")
