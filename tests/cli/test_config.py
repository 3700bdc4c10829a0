"""--config: how to load a backend, and what it declares."""

import json

import jsonschema
import pytest

from tests.support.paths import FAULTS_LIBRARY, REFERENCE_LIBRARY, ROOT

SCHEMA = json.loads((ROOT / "schemas/config.schema.json").read_text())
ROUND_TRIP = "copy.round_trip/dtype=float32"


def write_config(cli, **keys):
    config = {"format": 1, **keys}
    jsonschema.validate(config, SCHEMA)
    file = cli.folder / "vendor repo" / "conform.json"
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps(config, indent=1))
    return file


def faulty(name):
    return {"backend": str(FAULTS_LIBRARY), "no_python": True, "environment": {"OPENREG_FAULT": name}}


def test_paths_are_relative_to_the_file_and_the_rerun_command_keeps_them(cli):
    config = write_config(cli, backend="lib/backend.so", no_python=True, devices=[1], timeout=50)
    (config.parent / "lib").symlink_to(cli.folder)
    (cli.folder / "backend.so").symlink_to(REFERENCE_LIBRARY)
    run = cli("--config", config.relative_to(cli.folder), "--only", ROUND_TRIP)
    assert run.code == 0, run.output
    assert run.report["host"]["python_version"] == ""
    assert cli.paste(run.results[ROUND_TRIP]["rerun"]).code == 0


def test_flags_override_the_file(cli):
    config = write_config(cli, **faulty("no_such_fault"), name="other")
    assert cli("--config", config, "--only", ROUND_TRIP).code == 3
    run = cli("--config", config, "--only", ROUND_TRIP, "--env", "OPENREG_FAULT=none", "--name", "openreg")
    assert run.code == 0, run.output


def test_a_declared_capability_that_is_absent_fails_the_gate(cli):
    flags = ("--only", "streams.*", "--only", ROUND_TRIP)
    assert cli("--config", write_config(cli, **faulty("reduced_synchronous")), *flags).code == 0
    config = write_config(cli, **faulty("reduced_synchronous"), capabilities={"streams": True, "fp32": True})
    run = cli("--config", config, *flags)
    check = run.report["capabilities"]["streams"]
    assert (run.code, run.outcomes[check]) == (1, "unsupported")
    assert [case.get("name") for case in run.junit.iterfind(".//testcase[failure]")] == [check]
    assert "a capability that the config declares" in run.stdout


def test_a_capability_declared_absent_is_not_checked(cli):
    config = write_config(cli, **faulty("none"), capabilities={"torch.float64": False})
    run = cli("--config", config, "--only", "copy.round_trip")
    assert run.code == 0
    assert run.outcomes["copy.round_trip/dtype=float64"] == "unsupported"
    assert run.outcomes[ROUND_TRIP] == "pass"


PICKY_BACKEND = """
import sys
assert "torch" not in sys.modules, "import me before torch"

def start():
    import openreg_reference
"""


def test_a_module_can_come_before_torch_and_need_a_call(cli):
    keys = {"backend": "picky", "environment": {"PYTHONPATH": "."}}
    (write_config(cli).parent / "picky.py").write_text(PICKY_BACKEND)

    def run(**more):
        config = write_config(cli, **keys, **more)
        return cli("--config", config, "--only", ROUND_TRIP, "--only", "process.cpu_unchanged")

    assert "import me before torch" in run().report["load_failure"]["cause"]
    assert "registers no device" in run(import_first="picky").report["load_failure"]["cause"]
    loaded = run(import_first="picky", init="picky:start")
    assert loaded.code == 0, loaded.output
    assert loaded.results["process.cpu_unchanged"]["skip"] == "not_applicable"


def test_init_may_be_a_c_function(cli):
    def run(function):
        return cli("--config", write_config(cli, **faulty("none"), init=function), "--only", ROUND_TRIP)

    assert "died of SIGABRT" in run("abort").report["load_failure"]["cause"]
    missing = run("vendor_start")
    assert (missing.code, "no library exports" in missing.stderr) == (2, True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('"backnd": "x"', "2:1: /backnd: unknown key 'backnd'; did you mean 'backend'?"),
        ('"capabilities": {"strems": true}', "2:18: /capabilities/strems: unknown capability"),
        ('"capabilities": {"fp16": true, "half": false}', "declared under two spellings"),
        ('"timeout": -1', "2:1: /timeout: '-1.0' is not a positive number"),
        ('"devices": [0, 0]', "device 0 is named twice"),
        (
            '"bounds": [{"operators": "gelu", "relative": 0.1}]',
            "2:12: /bounds/0: the key 'reason' is missing",
        ),
        ('"bounds": [{"operators": "gelu", "reason": "r"}]', "needs 'relative' or 'absolute' above 0"),
        ('"bounds": [{"operators": "a", "reason": "r", "absolute": -1}]', "absolute: must not be negative"),
        ('"init": "a:b:c"', "neither module:function"),
        ('"python": "python3", "no_python": true', "excludes 'python'"),
    ],
)
def test_a_mistake_is_named_with_its_place(cli, text, message):
    (cli.folder / "c.json").write_text('{"format": 1,\n' + text + "}")
    run = cli("--config", "c.json", "--backend", "reference")
    assert (run.code, run.report) == (2, None)
    assert message in " ".join(run.stderr.split())


def test_a_slow_module_is_preloaded_once_and_the_backend_never(cli):
    (cli.folder / "slow.py").write_text("with open('imports', 'a') as file:\n    file.write('x')\n")
    (cli.folder / "vendor.py").write_text("import slow, openreg_reference\n")
    for preload, code in {"slow": 0, "vendor": 3}.items():
        (cli.folder / "c.json").write_text(json.dumps({"format": 1, "preload": preload}))
        run = cli.check("vendor", "--config", "c.json", only=["process.first_use*"])
        assert run.code == code, run.output
    assert (cli.folder / "imports").read_text() == "xx"
    assert "preloading vendor registered the device" in run.stdout
