"""The script that an operator's failure leaves behind fails while the fault is there, and only then."""

import sys

import pytest

from tests.support.faults import FAULTS, run_fault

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
        pytest.param(name, marks=[] if name in IN_THE_DEFAULT_SUITE else [pytest.mark.long("faults")])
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
