"""A script loads the backend as the run did, however that was, with nothing from the run's shell."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support.paths import FAULTS_LIBRARY, LIBRARIES, REFERENCE_LIBRARY

WRONG = "ops.aten.neg.default/dtype=int16"
HOSTILE = 'it\'s "é" \\ """\n$(false) \udcff'
USE_THE_DEVICE = """
x = torch.ones(3, device=DEVICES[-1], requires_grad=True)
(x * x).sum().backward()
assert x.grad.cpu().tolist() == [2, 2, 2]
print(ascii([str(device) for device in DEVICES] + [os.environ.get("GIVEN")]))
"""


def fail_once(cli, *flags):
    """A run with one failure, from a case that states a result which no device gives."""
    call = {"self": {"values": [1, 2]}, "returns": [{"values": [5, 5]}]}
    entry = {"operator": "aten::neg", "dtypes": ["int16"], "calls": [call]}
    (cli.folder / "cases").mkdir()
    (cli.folder / "cases/wrong.json").write_text(json.dumps({"format": 1, "operators": [entry]}))
    run = cli(*flags, "--cases", "cases", "--depth", "quick", "--only", WRONG)
    assert run.faults == {WRONG: "fail"}, run.output
    return run


def execute(cli, text):
    script = cli.folder / "elsewhere/script.py"
    script.parent.mkdir(exist_ok=True)
    script.write_text(text)
    env = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    return subprocess.run(
        [sys.executable, script], cwd=script.parent, env=env, capture_output=True, text=True
    )


def seen_by_script(cli, run):
    finished = execute(cli, run.report["script_opening"] + USE_THE_DEVICE)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout.strip()


def test_a_package_with_hostile_variables_and_chosen_devices(cli):
    run = fail_once(cli, "--backend", "reference", "--devices", "1,0", "--env", f"GIVEN={HOSTILE}")
    assert seen_by_script(cli, run) == ascii(["openreg:1", "openreg:0", HOSTILE])
    finished = execute(cli, (run.folder / run.results[WRONG]["repro"]).read_text())
    assert (finished.returncode, "WRONG" in finished.stdout) == (1, True), finished.stderr
    assert run.results[WRONG]["repro"] in run.stdout


@pytest.mark.parametrize(
    ("flags", "name"),
    [
        ((REFERENCE_LIBRARY,), "openreg"),
        ((FAULTS_LIBRARY, "--env", "OPENREG_FAULT=reduced_unnamed", "--name", "my_npu"), "my_npu"),
    ],
)
def test_a_bare_library(cli, flags, name):
    run = fail_once(cli, "--no-python", "--backend", *flags)
    assert seen_by_script(cli, run) == ascii([f"{name}:0", f"{name}:1", None])


PICKY_BACKEND = """
import ctypes, sys
assert "torch" not in sys.modules, "import me before torch"

def start():
    import openreg_reference
    ctypes.CDLL("libonly_on_the_path.so")
"""


def test_a_module_that_comes_before_torch_and_needs_a_call_and_a_library_path(cli):
    (cli.folder / "lib").mkdir()
    shutil.copy(
        LIBRARIES.parents[1] / "tests/supervisor/libwrong_no_device.so",
        cli.folder / "lib/libonly_on_the_path.so",
    )
    (cli.folder / "packages").mkdir()
    (cli.folder / "packages/picky.py").write_text(PICKY_BACKEND)
    config = {"format": 1, "backend": "picky", "import_first": "picky", "init": "picky:start"}
    config["environment"] = {"LD_LIBRARY_PATH": "lib", "PYTHONPATH": "packages"}
    (cli.folder / "c.json").write_text(json.dumps(config))
    assert seen_by_script(cli, fail_once(cli, "--config", "c.json")) == ascii(
        ["openreg:0", "openreg:1", None]
    )
