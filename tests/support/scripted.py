"""Runs the program on scripted_host.py: no PyTorch, so a run takes a tenth of a second."""

import json
import shlex
import sys
from pathlib import Path

from tests.support.cases import write_cases

HOST = Path(__file__).with_name("scripted_host.py")
CLEAN_EXIT = "process.clean_exit"


def act(name, **keys):
    """A case that the host answers with its method `name`."""
    return {"python": "probes.scripted", "parameters": {"act": name}, **keys}


def write_scripted_python(cli):
    python = cli.folder / "scripted-python"
    python.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-S", str(HOST)])} "$@"\n')
    python.chmod(0o755)


def scripted_flags(cli, cases, level="must"):
    """The flags of a run of `cases`, whose ids start with "script."."""
    write_scripted_python(cli)
    write_cases(cli.folder / "cases", cases, "def scripted(probe): ...\n", level)
    return ["--backend", "scripted", "--python", "./scripted-python", "--cases", "cases", "--only", "script"]


def run_scripted(cli, cases, *flags, env=None, level="must"):
    return cli(*scripted_flags(cli, cases, level), *flags, env=env)


def set_acts(cli, acts):
    """Changes what the backend does in these cases, and leaves the plan as it is."""
    (cli.folder / "acts.json").write_text(json.dumps(acts))


def ids_run(cli):
    """The cases that workers were given since the last call."""
    ids = [request["id"] for request in requests(cli, "run")]
    (cli.folder / "requests.jsonl").write_text("")
    return ids


def requests(cli, type):
    """The requests of one type that the hosts read, in order, each with the reader's "pid"."""
    logged = map(json.loads, (cli.folder / "requests.jsonl").read_text().splitlines())
    return [request for request in logged if request["type"] == type]


def workers_of(cli, id):
    """The worker that ran the case, each time that it ran."""
    return [request["pid"] for request in requests(cli, "run") if request["id"] == id]
