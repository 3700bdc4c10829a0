"""A random program that goes wrong is shrunk to a short script, and counted with its cause."""

import signal
import sys

import pytest

from tests.support.vendor import write_vendor

pytestmark = pytest.mark.warm

MEMORY = "programs.memory/programs=short"


def run_script(cli, run, id, **env):
    return cli.finish(cli.start(run.folder / run.results[id]["repro"], program=sys.executable, env=env))


@pytest.mark.parametrize(
    ("fault", "id", "most_lines"),
    [
        ("fill_of_zeros_is_remembered_by_address", MEMORY, 12),
        ("resize_copies_on_the_default_stream", "programs.streams/programs=short", 18),
        ("full_command_buffer_drops_a_kernel", "programs.long_chains", 16),
    ],
)
def test_the_script_is_short_and_tells_the_fault_from_its_absence(cli, fault, id, most_lines):
    run = cli.check("openreg_faults", "--env", f"OPENREG_FAULT={fault}", only=[id])
    assert len(run.results[id]["script"].splitlines()) <= most_lines, run.results[id]["script"]
    assert run_script(cli, run, id, OPENREG_FAULT=fault).code == 1
    mended = run_script(cli, run, id, OPENREG_FAULT="none")
    assert (mended.code, mended.stdout.endswith("right\n")) == (0, True), mended.output


def test_a_program_that_kills_the_worker_is_its_own_script(cli):
    write_vendor(cli, """kernel("unfold")(lambda *arguments: os.abort())""")
    run = cli.check("vendor", only=[MEMORY])
    assert (run.faults, ".unfold(" in run.results[MEMORY]["script"]) == ({MEMORY: "crash"}, True)
    assert (
        run_script(cli, run, MEMORY, PYTHONPATH=f"{cli.folder}:{':'.join(sys.path)}").code == -signal.SIGABRT
    )


def test_programs_go_with_the_step_that_fails_by_itself(cli):
    only = ["view.aliases", "programs.*=short"]
    run = cli.check("openreg_faults", "--env", "OPENREG_FAULT=unfold_returns_a_copy", only=only)
    (cause,) = run.report["causes"]
    assert (cause["cases"][0].startswith("view.aliases"), MEMORY in cause["cases"]) == (True, True)


def test_one_fault_hides_no_other(cli):
    faults = "OPENREG_FAULT=unfold_returns_a_copy,fill_of_zeros_is_remembered_by_address"
    run = cli.check("openreg_faults", "--env", faults, only=[MEMORY])
    first, *_, last = run.results[MEMORY]["findings"]
    assert (first["key"], last["key"]) == ("result:unfold", "result")
    assert ".zero_()" in last["script"] and (run.folder / last["repro"]).is_file()


def test_a_step_that_the_backend_lacks_is_left_out(cli):
    run = cli.check("openreg_faults", "--env", "OPENREG_FAULT=reduced_few_operators", only=[MEMORY])
    assert (run.outcomes[MEMORY], run.results[MEMORY]["checks"] > 1000) == ("pass", True)
