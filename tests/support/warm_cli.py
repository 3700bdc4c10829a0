"""Runs the real program without the wait for PyTorch to load, which is most of a short run."""

import itertools
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.cli import PATIENCE_SECONDS, Cli, arguments_of_check, wait_for
from tests.support.paths import BUILD, LIBRARIES, PROGRAM

HELPERS = Path(__file__).with_name("warm")
NATIVE_HOST = "openreg-conform-worker"


class Server:
    """warm/server.py, which starts at the first run."""

    def __init__(self, folder, *arguments):
        self._cli = Cli(folder)
        self._arguments = arguments
        self._process = None

    def close(self):
        if self._process:
            self._process.communicate()

    def run(self, **request):
        self._process = self._process or self._cli.start(
            HELPERS / "server.py",
            *self._arguments,
            program=sys.executable,
            env={"TORCH_DEVICE_BACKEND_AUTOLOAD": 0},
            stdin=subprocess.PIPE,
            stderr=None,
            text=True,
        )
        print(json.dumps(request), file=self._process.stdin, flush=True)
        code = int(self._process.stdout.readline())
        # Its forks carry its mark, not the run's.
        wait_for(lambda: self._cli.living_processes() == [self._process.pid])
        return code


def copy_with_another_native_host(tree):
    """The program finds its native host beside itself. This copy's leaves its work to the server's."""
    libraries = tree / LIBRARIES.relative_to(BUILD)
    libraries.mkdir(parents=True)
    (tree / "share").symlink_to(BUILD / "share")
    for part in LIBRARIES.glob("*.so"):
        (libraries / part.name).symlink_to(part)
    hand_over = shlex.join([sys.executable, "-S", str(HELPERS / "sitecustomize.py")])
    (libraries / NATIVE_HOST).write_text(
        f'#!/bin/sh\n{hand_over} "$@"\nexec {shlex.quote(str(LIBRARIES / NATIVE_HOST))} "$@"\n'
    )
    (libraries / NATIVE_HOST).chmod(0o755)
    (tree / "bin").mkdir()
    return shutil.copy(PROGRAM, tree / "bin")


class WarmHosts:
    def __init__(self, folder):
        self.python = Server(folder)
        self.native = Server(folder, BUILD / "tests/support/warm/libwarm_native_host.so")
        self.native_program = copy_with_another_native_host(folder)

    def close(self):
        self.python.close()
        self.native.close()


class WarmCli(Cli):
    """A run that is given a variable other than OPENREG_FAULT starts cold, since PyTorch may read that."""

    def __init__(self, folder, hosts):
        super().__init__(folder)
        self._hosts = hosts

    def check(self, backend, *flags, only=(), env=None):
        variables = [value for flag, value in itertools.pairwise(flags) if flag == "--env"]
        if env or "--python" in flags or not all(each.startswith("OPENREG_FAULT=") for each in variables):
            return super().check(backend, *flags, only=only, env=env)
        with tempfile.TemporaryDirectory() as private:
            handover, stdout, stderr = (Path(private, name) for name in ("handover", "stdout", "stderr"))
            os.mkfifo(handover)
            environment = self.environment({"OPENREG_TEST_HANDOVER": handover})
            server, program = self._hosts.native, self._hosts.native_program
            if "--no-python" not in flags:
                server, program = self._hosts.python, PROGRAM
                environment["PYTHONPATH"] += f"{os.pathsep}{HELPERS}"
            command = [str(word) for word in (program, *arguments_of_check(backend, flags, only))]
            code = server.run(
                command=command,
                environment=environment,
                folder=str(self.folder),
                stdout=str(stdout),
                stderr=str(stderr),
                seconds=PATIENCE_SECONDS,
            )
            return self.examine(code, stdout.read_bytes(), stderr.read_bytes(), self.output_folder(command))
