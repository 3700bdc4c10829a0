"""What the reports say of each framework, and that the real frameworks need what the cases ask for."""

import sys
from pathlib import Path

import pytest

from tests.support.vendor import write_vendor

PROGRAMS = Path(__file__).parent / "framework_programs"


@pytest.mark.warm
def test_the_summary_says_what_each_framework_lacks(cli):
    write_vendor(
        cli,
        """
        del torch.openreg._lazy_call
        torch.openreg.empty_cache = lambda: None
        """,
    )
    run = cli.check("vendor", only=["frameworks"])
    assert (run.code, run.faults) == (0, {"frameworks.empty_cache": "fail"})
    rows = [
        line.replace("\\", "").split(" | ") for line in (run.folder / "summary.md").read_text().splitlines()
    ]
    of = {row[0].removeprefix("| "): row[2:] for row in rows}
    assert of["DeepSpeed"][:2] == ["lazy-call-runs", ""]
    assert of["diffusers"][:2] == ["", "module-empties-the-cache"]
    assert "Load on the CPU" in of["safetensors"][2]
    assert "Load on the CPU" in (run.folder / "report.html").read_text()


@pytest.mark.long("models")
@pytest.mark.parametrize(
    ("program", "fault"),
    [
        ("find_batch_size.py", "out_of_memory_is_in_other_words"),
        ("resume.py", "module_state_has_a_header"),
        ("save_tied_weights.py", "storages_have_no_address"),
    ],
)
def test_a_real_framework_works_on_the_reference_and_not_with_the_fault(cli, with_frameworks, program, fault):
    for name, code in (("none", 0), (fault, 1)):
        env = with_frameworks | {"OPENREG_FAULT": name}
        done = cli.finish(cli.start(PROGRAMS / program, program=sys.executable, env=env))
        assert done.code == code, done.output
