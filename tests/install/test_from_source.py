"""A vendor's build, from the sdist and with the compiler that CXX names."""

import sys

import pytest

from tests.support.installing import OUTSIDE, new_environment, output_of
from tests.support.paths import ROOT


@pytest.mark.early
@pytest.mark.long("install")
def test_the_sdist_installs(cli):
    pack = f"import build_backend; print(build_backend.build_sdist({str(cli.folder)!r}))"
    name = output_of(sys.executable, "-c", pack, cwd=ROOT, env={"PYTHONPATH": ROOT / "scripts"}).split()[-1]
    python = new_environment(cli.folder / "env", sees_ours=True)
    output_of(python, "-m", "pip", "install", "--no-index", "--no-build-isolation", cli.folder / name)
    for flags in ([], ["--no-python"]):
        arguments = ("--backend", "reference", "--depth", "quick", *flags)
        run = cli.finish(cli.start(*arguments, program=python.with_name("openreg-conform"), env=OUTSIDE))
        assert run.code == 0, run.output
