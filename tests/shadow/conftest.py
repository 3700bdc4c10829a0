import sys

import pytest


@pytest.fixture
def shadow(cli):
    """Runs a program, given as text or as a file, on a variant of the reference."""

    def run(program, *flags, fault="none", arguments=(), env=None):
        if isinstance(program, str):
            (cli.folder / "program.py").write_text(program)
            program = "program.py"
        backend = ("--backend", "openreg_faults", "--env", f"OPENREG_FAULT={fault}")
        return cli("shadow", *backend, *flags, "--", sys.executable, program, *arguments, env=env)

    return run
