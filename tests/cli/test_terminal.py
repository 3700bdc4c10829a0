"""What a run prints, to a terminal and to a pipe."""

import contextlib
import os
import pty
import re
import termios

import pytest

from tests.support.scripted import act, run_scripted, scripted_flags

CASES = {"script.wrong": act("fails"), "script.waits_with_a_very_long_name": act("waits_to_be_released")}
COLOUR = re.compile(r"\x1b\[[0-9;]+m")
ERASE_LINE = "\r\x1b[K"


def read_all(cli, descriptor, before_release):
    """Lets the waiting case go only once `before_release` has been printed, so that cannot come late."""
    printed = b""
    with contextlib.suppress(OSError):
        while block := os.read(descriptor, 65536):
            printed += block
            if before_release.encode() in printed:
                (cli.folder / "released").touch()
    return printed.decode()


def in_terminal(cli, arguments, before_release="", **env):
    controller, terminal = pty.openpty()
    _, columns = size = (24, 50)
    termios.tcsetwinsize(terminal, size)
    process = cli.start(*arguments, stdout=terminal, env={"TERM": "xterm", "NO_COLOR": None, **env})
    os.close(terminal)
    printed = read_all(cli, controller, before_release)
    os.close(controller)
    assert all(len(bar) < columns for bar in re.findall(r"\[[#-]{20}\][^\r]*", printed))
    return cli.finish(process), printed


@pytest.mark.parametrize("no_color", [None, "1"])
def test_a_terminal_gets_a_bar_that_is_gone_at_the_end(cli, no_color):
    bar = "[######--------------] 1/3, 1 failed  script.wait"
    run, printed = in_terminal(cli, scripted_flags(cli, CASES), bar, NO_COLOR=no_color)
    assert run.faults == {"script.wrong": "fail"}
    assert bool(COLOUR.search(printed)) == (no_color is None)
    screen = "\n".join(line.rpartition(ERASE_LINE)[2] for line in printed.split("\r\n"))
    assert not re.search(r"\[[#-]{20}\]", screen)
    assert screen.index("it is wrong") < screen.index("Reports:")


def test_a_dumb_terminal_gets_plain_lines(cli):
    run, printed = in_terminal(cli, scripted_flags(cli, CASES), "it is wrong", TERM="dumb")
    assert run.faults == {"script.wrong": "fail"}
    assert "\x1b" not in printed


def test_a_pipe_gets_plain_lines_and_each_failure_as_it_happens(cli):
    process = cli.start(*scripted_flags(cli, CASES))
    printed = read_all(cli, process.stdout.fileno(), "it is wrong")
    run = cli.finish(process)
    assert run.faults == {"script.wrong": "fail"}
    assert not re.search(r"[\x1b\r]", printed)
    for part in ("script-holds", "Mend the script.", run.results["script.wrong"]["rerun"]):
        assert part in printed


def test_list_adds_columns_in_a_terminal(cli):
    scripted_flags(cli, {"script.big": act("passes", **{"with": "large"})})
    _, printed = in_terminal(cli, ["list", "--cases", "cases", "--only", "script"])
    assert printed.splitlines()[0].split(maxsplit=2) == [
        "script.big",
        "must",
        "script-holds (needs --with large)",
    ]


@pytest.mark.parametrize(
    ("version", "lines"), [("2.10.0", 0), ("2.16.3+cu130", 0), ("2.99.0a0+git1", 1), ("3.0.0", 1)]
)
def test_a_pytorch_newer_than_any_tested_gets_one_line_of_warning(cli, version, lines):
    run = run_scripted(cli, {"script.fine": act("passes")}, env={"SCRIPTED_TORCH": version})
    assert (run.code, run.output.count(f"warning: PyTorch {version} is newer")) == (0, lines)
