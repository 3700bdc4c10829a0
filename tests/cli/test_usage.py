"""Help, and command lines that are wrong."""

import re

import pytest

from tests.support.paths import PROGRAM

REFERENCE = ["--backend", "reference"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "no backend was named"),
        (["run"], "no backend was named"),
        (["doctor"], "no backend was named"),
        (["lsit"], "did you mean 'list'"),
        (["explain"], "ID"),
        (["--backend"], "--backend"),
        (["--backend", ""], "--backend: the value is empty"),
        (["--backend", "my-backend"], "neither a library's path nor a module's name"),
        (["--backend", "vendor", "--no-python"], "needs Python"),
        (["--backend", "auto", "--no-python"], "needs Python"),
        ([*REFERENCE, "--stirct"], "did you mean '--strict'"),
        ([*REFERENCE, "--only", "copy", "streams"], "did not expect 'streams'"),
        ([*REFERENCE, "--only", "no.such_case"], "no.such_case"),
        ([*REFERENCE, "--skip", "*"], "no case"),
        ([*REFERENCE, "--depth", "quik"], "did you mean 'quick'"),
        ([*REFERENCE, "--require", "all"], "core, inference, training, full"),
        ([*REFERENCE, "--with", "large,omm"], "--with: 'omm'"),
        ([*REFERENCE, "--seed", "-1"], "--seed: '-1'"),
        ([*REFERENCE, "--seed", str(2**64)], "--seed"),
        ([*REFERENCE, "--timeout", "0"], "positive number"),
        ([*REFERENCE, "--timeout", "nan"], "positive number"),
        ([*REFERENCE, "--timeout", "5s"], "positive number"),
        ([*REFERENCE, "--devices", "0,,1"], "not a device index"),
        ([*REFERENCE, "--devices", "1,1"], "named twice"),
        ([*REFERENCE, "--name", "npu2"], "letters and underscores"),
        ([*REFERENCE, "--name", "cuda"], "PyTorch's own devices"),
        ([*REFERENCE, "--env", "KEY"], "KEY=VALUE"),
        ([*REFERENCE, "--env", "TORCH_DEVICE_BACKEND_AUTOLOAD=1"], "--backend auto"),
        ([*REFERENCE, "--launcher", "env 'open"], "quote is not closed"),
        ([*REFERENCE, "--launcher", "no-such-launcher"], "no program 'no-such-launcher'"),
        ([*REFERENCE, "--python", "no-such-python"], "no program 'no-such-python'"),
        ([*REFERENCE, "--python", "python3", "--no-python"], "excludes"),
        ([*REFERENCE, "--cases", "no-such-folder"], "no-such-folder"),
        ([*REFERENCE, "--out", "/dev/null/report"], "cannot write to the folder"),
        (["doctor", *REFERENCE, "--out", "report"], "doctor has no flag '--out'"),
        (["explain", "streams", "--strict"], "explain has no flag '--strict'"),
        (["report", "no-such-run"], "no-such-run"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_bad_usage_exits_2_and_writes_nothing(cli, arguments, message):
    run = cli(*arguments)
    assert (run.code, run.stdout) == (2, "")
    assert message in run.stderr
    assert list(cli.folder.iterdir()) == []


def test_an_error_cannot_drive_the_terminal(cli):
    assert "\x1b" not in cli.check("\x1b[2Jlib.so").stderr


def test_version(cli):
    run = cli("--version")
    assert run.code == 0
    assert re.fullmatch(r"openreg-conform \d+\.\d+\.\d+\n", run.stdout)


@pytest.mark.parametrize("arguments", [["--help"], ["list"]], ids=" ".join)
def test_neither_python_nor_libtorch_is_loaded(cli, arguments):
    # The dynamic loader of every process that starts reports what it loads.
    run = cli(*arguments, env={"LD_DEBUG": "libs"})
    assert run.code == 0
    assert re.findall(r"initialize program: (.*)", run.stderr) == [str(PROGRAM)]
    assert not re.search(r"lib(torch|c10|python)", run.stderr)
