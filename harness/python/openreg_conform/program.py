"""Starts the openreg-conform program."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from openreg_conform.report import Report, read_report

Word = str | os.PathLike[str]
Words = Word | Sequence[Word]

BAD_INPUT = 2


class UsageError(ValueError):
    """The program refused its flags or files."""


class HarnessError(RuntimeError):
    """The program ended without a report."""


def program() -> str:
    """The one that this package was built with, or else the one on PATH."""
    for folder in Path(__file__).absolute().parents[:5]:
        if (found := folder / "bin/openreg-conform").is_file():
            return str(found)
    if on_path := shutil.which("openreg-conform"):
        return on_path
    raise HarnessError("the program openreg-conform is neither beside its Python package nor on PATH")


def as_flags(**options: Words | int | None) -> list[str]:
    """`no_fork=True, only=["a", "b"]` is `--no-fork --only=a --only=b`."""
    words = []
    for name, given in options.items():
        flag = "--" + name.replace("_", "-")
        if given is True:
            words.append(flag)
        elif given is not None and given is not False:
            values = [given] if isinstance(given, str | int | os.PathLike) else given
            for value in values:
                words += [flag, os.fspath(value) if isinstance(value, os.PathLike) else str(value)]
    return words


def _call(words: list[Word], stdout: int | None) -> subprocess.CompletedProcess[str]:
    with subprocess.Popen(
        [program(), *words], stdin=subprocess.DEVNULL, stdout=stdout, stderr=subprocess.PIPE, encoding="utf-8"
    ) as process:
        try:
            output, errors = process.communicate()
        except BaseException:
            # Not a kill: it then ends its workers and writes its reports.
            process.terminate()
            process.communicate()
            raise
    if process.returncode == BAD_INPUT:
        raise UsageError(errors.strip())
    return subprocess.CompletedProcess(words, process.returncode, output, errors)


def run(
    backend: Words | None = None,
    *,
    out: Word = "conformance-report",
    depth: Literal["quick", "standard", "deep"] | None = None,
    only: str | Sequence[str] = (),
    skip: str | Sequence[str] = (),
    config: Word | None = None,
    baseline: Word | None = None,
    flags: Sequence[Word] = (),
    quiet: bool = True,
) -> Report:
    """Checks a backend. A gate that fails, or a backend that does not load, is a report like any other.

    `flags` are any others of the command line.
    """
    words = as_flags(backend=backend, depth=depth, only=only, skip=skip, config=config, baseline=baseline)
    done = _call(["run", *words, *flags, *as_flags(out=out)], subprocess.DEVNULL if quiet else None)
    try:
        report = read_report(out)
    except OSError:
        report = None
    if report is None or (report.passed and done.returncode != 0):
        raise HarnessError(f"openreg-conform ended with {done.returncode}: {done.stderr.strip()}")
    return report


def list_cases(flags: Sequence[Word] = ()) -> list[str]:
    """The ids of the cases that a run with these flags covers, in its order."""
    done = _call(["list", "--record", *flags], subprocess.PIPE)
    if done.returncode != 0:
        raise HarnessError(f"openreg-conform list ended with {done.returncode}: {done.stderr.strip()}")
    return done.stdout.splitlines()
