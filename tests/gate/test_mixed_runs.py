"""Results of another build, or from other flags, do not pass for this run's."""

import json

import pytest

from tests.support.scripted import act, run_scripted
from tests.support.vendor import write_vendor

CASES = {"script.a": act("passes"), "script.b": act("fails")}
FEW = ("--depth", "quick", "--only", "tensor.holds_float32")


@pytest.mark.warm
@pytest.mark.parametrize("place", ["package", "beside a module", "named in the config"])
def test_a_data_file_is_part_of_the_build(cli, place):
    write_vendor(cli, 'open("table.bin").read()' if place == "beside a module" else "")
    data = cli.folder / "table.bin"
    if place == "package":
        (cli.folder / "vendor").mkdir()
        (cli.folder / "vendor.py").rename(cli.folder / "vendor/__init__.py")
        data = cli.folder / "vendor/table.bin"
    keys = {"backend_files": data.name} if place == "named in the config" else {}
    (cli.folder / "c.json").write_text(json.dumps({"format": 1, **keys}))
    codes = []
    for content in ("first", "first", "second"):
        data.write_text(content)
        codes.append(cli.check("vendor", *FEW, "--config", "c.json", "--resume").code)
    assert codes == [0, 0, 2]


def test_another_launcher_or_file_of_the_cases_is_refused(cli):
    run_scripted(cli, CASES, "--shard", "1/2", "--out", "one")
    run_scripted(cli, CASES, "--shard", "2/2", "--out", "two", "--launcher", "env A=1")
    merged = cli("merge", "one", "two", "--out", "both")
    assert (merged.code, "--launcher" in merged.stderr) == (2, True)
    run_scripted(cli, CASES)
    (cli.folder / "cases/expected.bin").write_text("other values")
    assert run_scripted(cli, CASES, "--resume").code == 2


def test_flags_that_may_differ_are_said_aloud(cli):
    assert run_scripted(cli, CASES, "--strict", level="should").code == 1
    run = run_scripted(cli, CASES, "--resume", "--timeout", "9", level="should")
    assert "--strict was 'on' and is not given; --timeout was not given and is '9'" in run.stdout


def test_a_rerun_is_judged_as_the_first_run_was(cli):
    run_scripted(cli, CASES, "--strict", "--no-fallback", "--env", "MODE=fast", level="should")
    run = run_scripted(cli, CASES, "--rerun-failed", level="should")
    assert (run.code, run.report["flags"]["--no-fallback"]) == (1, "on")
    assert run.report["verdict"]["notes"] == [
        "The earlier report is of a run with other flags: --env was 'MODE=fast' and is not given."
    ]
