"""Runs the real program, and holds every run to what all runs owe: valid reports and no process left."""

import contextlib
import functools
import itertools
import json
import os
import subprocess
import time
import uuid
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import jsonschema

from tests.support.paths import PROGRAM, SHARE

PATIENCE_SECONDS = 1500


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@dataclass
class Finished:
    code: int
    stdout: str
    stderr: str
    folder: Path  # Where the reports are, or would be.
    report: dict | None = None
    junit: ElementTree.Element | None = None

    @property
    def output(self):
        return self.stdout + self.stderr

    @functools.cached_property
    def results(self):
        """Each result by its id."""
        return {result["id"]: result for result in self.report["results"]}

    @property
    def outcomes(self):
        return {id: result["outcome"] for id, result in self.results.items()}

    @property
    def faults(self):
        """The outcome of each case that failed, crashed or timed out."""
        return {id: found for id, found in self.outcomes.items() if found in ("fail", "crash", "timeout")}

    def journal(self):
        return [json.loads(line) for line in (self.folder / "journal.jsonl").read_bytes().splitlines()]


@functools.cache
def report_validator():
    schema = json.loads(next(SHARE.glob("*/report.schema.json")).read_text())
    return jsonschema.validators.validator_for(schema)(schema)


def arguments_of_check(backend, flags, only):
    return ["--backend", backend, *flags, *(word for pattern in only for word in ("--only", pattern))]


class Cli:
    """Every call takes `env`, whose entries are added to the environment; None removes one."""

    def __init__(self, folder):
        self.folder = folder
        self._mark = uuid.uuid4().hex

    def __call__(self, *arguments, env=None):
        """Runs with exactly these arguments."""
        return self.finish(self.start(*arguments, env=env))

    def check(self, backend, *flags, only=(), env=None):
        """Runs the cases that match `only`, or all of them, on one backend."""
        return self(*arguments_of_check(backend, flags, only), env=env)

    def paste(self, command, env=None):
        """Runs a result's rerun command in a shell, in another folder."""
        elsewhere = self.folder / f"elsewhere-{uuid.uuid4().hex[:8]}"
        elsewhere.mkdir()
        shell = self.start("-c", command, program="/bin/sh", env=env, cwd=elsewhere)
        return self.finish(shell, elsewhere / "conformance-rerun")

    def start(self, *arguments, program=PROGRAM, env=None, **options):
        """Starts a run for `finish`. The options are those of subprocess.Popen."""
        defaults = {"cwd": self.folder, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [str(program), *map(str, arguments)],
            env=self.environment(env),
            **{"stdin": subprocess.DEVNULL, **defaults, **options},
        )

    def environment(self, env):
        variables = {**os.environ, "OPENREG_TEST_RUN": self._mark, **(env or {})}
        return {key: str(value) for key, value in variables.items() if value is not None}

    def finish(self, process, folder=None):
        try:
            stdout, stderr = process.communicate(timeout=PATIENCE_SECONDS)
        finally:
            process.kill()
        folder = folder or self.output_folder(process.args)
        return self.examine(process.returncode, stdout or b"", stderr or b"", folder)

    def examine(self, code, stdout, stderr, folder):
        assert self.living_processes() == []
        # Decoded strictly: what the program prints is valid UTF-8, whatever the backend printed.
        finished = Finished(code, stdout.decode(), stderr.decode(), folder)
        if (finished.folder / "report.json").is_file():
            finished.report = json.loads((finished.folder / "report.json").read_text(encoding="utf-8"))
            report_validator().validate(finished.report)
            finished.junit = ElementTree.parse(finished.folder / "junit.xml").getroot()
        return finished

    def living_processes(self):
        """The ids of the processes that came of this object's runs."""
        found = []
        for environment in Path("/proc").glob("[0-9]*/environ"):
            with contextlib.suppress(OSError):
                if self._mark.encode() in environment.read_bytes():
                    found.append(int(environment.parent.name))
        return found

    def output_folder(self, command):
        pairs = itertools.pairwise(command)
        named = [value for flag, value in pairs if flag == "--out"]
        return self.folder / (named[-1] if named else "conformance-report")
