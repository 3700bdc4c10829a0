"""The script that an operator's failure leaves behind fails while the fault is there, and only then."""

import json
import re
import signal
import sys

import pytest

from tests.support.faults import FAULTS, memory_marks, run_fault
from tests.support.vendor import write_vendor

pytestmark = pytest.mark.warm

# One of each thing that a script has to rebuild or check.
IN_THE_DEFAULT_SUITE = {
    "atan2_ignores_the_second_strides",
    "exp2_writes_past_the_end",
    "diagonal_returns_a_copy",
    "hardsigmoid_backward_ignores_upstream_strides",
    "relu_turns_nan_into_zero",
    "roll_divides_by_an_empty_size",
}

OPERATOR_FAULTS = [
    name for name, entry in FAULTS.items() if all(id.startswith("ops.") for id in entry["caught_by"])
]


def test_the_default_suite_names_operator_faults():
    assert IN_THE_DEFAULT_SUITE.issubset(OPERATOR_FAULTS)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(
            name,
            marks=[] if name in IN_THE_DEFAULT_SUITE else [pytest.mark.long("faults"), *memory_marks(name)],
        )
        for name in OPERATOR_FAULTS
    ],
)
def test_the_script_tells_the_fault_from_its_absence(cli, name):
    id = FAULTS[name]["caught_by"][0]
    run = run_fault(cli, name, only=[id])
    script = run.folder / run.results[id]["repro"]

    def run_script(fault):
        return cli.finish(cli.start(script, program=sys.executable, env={"OPENREG_FAULT": fault}))

    mended = run_script("none")
    assert mended.code == 0, mended.output

    faulty = run_script(name)
    assert faulty.code != 0 if run.outcomes[id] == "crash" else faulty.code == 1, faulty.output


def test_a_crash_is_shrunk_to_a_script_that_crashes(cli):
    name = "roll_overruns_its_row_buffer"
    (id,) = FAULTS[name]["caught_by"]
    run = run_fault(cli, name, only=[id])
    result = run.results[id]
    assert (result["outcome"], result["variant"]) == ("crash", "a dimension is longer")
    *others, row = json.loads(re.search(r"self=float32 (\[.*?\])", result["evidence"]["step"])[1])
    assert (row, set(others) <= {1}) == (257, True)
    script = cli.start(run.folder / result["repro"], program=sys.executable, env={"OPENREG_FAULT": name})
    assert cli.finish(script).code == -signal.SIGSEGV


def test_a_script_sees_a_fallback_as_the_run_did(cli):
    id = "ops.aten.atan2.default/dtype=float32"
    run = cli.check("reference", "--no-python", "--depth", "quick", "--no-fallback", only=[id])
    script = run.folder / run.results[id]["repro"]
    assert "WRONG: route" in cli.finish(cli.start(script, program=sys.executable)).stdout
    # The reference has a kernel of its own for this one.
    script.write_text(
        re.sub(r"(aten.)atan2.default", r"\1mul.Tensor", script.read_text()).replace(
            "aten::atan2", "aten::mul"
        )
    )
    assert cli.finish(cli.start(script, program=sys.executable)).code == 0


def test_a_script_that_passes_in_a_new_process_is_withdrawn(cli):
    write_vendor(
        cli,
        """
        calls = []

        @kernel("tanh")
        def tanh(x):
            calls.append(None)
            return on_cpu(torch.tanh, x).add(1 if len(calls) > 5 else 0)
        """,
    )
    id = "ops.aten.tanh.default/dtype=float32"
    run = cli.check("vendor", "--depth", "quick", only=[id])
    assert (run.code, run.results[id].get("repro")) == (1, None)
    assert "it has no script, since the call was right by itself" in run.results[id]["message"]


@pytest.mark.parametrize(
    ("name", "only", "code"),
    [
        ("copy_is_a_memcpy", "copy.broadcast/dtype=float32,direction=upload", 1),
        ("download_ignores_strides", "copy.from_view", 1),
        ("empty_out_is_not_resized", "fallback", 1),
        ("lazy_bits_recurse", "copy.lazy_source", -signal.SIGSEGV),
    ],
)
def test_a_contract_case_gets_a_script_of_its_calls(cli, name, only, code):
    run = cli.check("openreg_faults", "--env", f"OPENREG_FAULT={name}", only=[only])
    result = next(result for result in run.results.values() if result.get("repro"))
    assert len(result["script"].splitlines()) < 30, result["script"]
    for fault, expected in ((name, code), ("none", 0)):
        env = {"OPENREG_FAULT": fault}
        done = cli.finish(cli.start(run.folder / result["repro"], program=sys.executable, env=env))
        assert (done.code, done.stdout.endswith("right\n")) == (expected, expected == 0), done.output
    assert ("in endless recursion" in result["message"]) == (name == "lazy_bits_recurse")


def test_the_script_of_a_slow_call_says_that_it_is_slow(cli):
    write_vendor(
        cli,
        """
        @kernel("tanh")
        def tanh(x):
            time.sleep(3)
            return on_cpu(torch.tanh, x)
        """,
    )
    id = "ops.aten.tanh.default/dtype=float32"
    run = cli.check("vendor", "--depth", "quick", "--timeout", "2", only=[id])
    done = cli.finish(cli.start(run.folder / run.results[id]["repro"], program=sys.executable))
    assert (run.outcomes[id], done.code, "SLOW: the call took 3" in done.stdout) == ("timeout", 1, True)
