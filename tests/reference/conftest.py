import importlib
import os
import subprocess
import sys
import textwrap

import pytest


@pytest.fixture
def backend():
    """`torch.openreg`. Loaded here, not at collection, since it takes the process's PrivateUse1 slot."""
    module = importlib.import_module("openreg_reference").device_module
    yield module
    for index in range(module.device_count()):
        module.synchronize(index)


@pytest.fixture
def run_python():
    """Runs a script in a new interpreter, requires a clean exit, and returns the lines it printed."""

    def run(script, **environment):
        result = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(script)],
            env=os.environ | environment,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert result.returncode == 0, result.stderr
        return result.stdout.splitlines()

    return run
