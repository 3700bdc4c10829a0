"""A vendor's build, which compiles each part as one file."""

import json
import re
import sys

import pytest

from tests.support.installing import OUTSIDE, compiler, new_environment, output_of
from tests.support.paths import ROOT


def test_no_two_files_of_a_part_share_a_private_name(tmp_path):
    output_of(
        *("cmake", "--preset", "dev", "-S", ROOT, "-B", tmp_path, f"-DCMAKE_CXX_COMPILER={compiler()}"),
        *(f"-DPython_EXECUTABLE={sys.executable}", "-DOPENREG_UNITY=ON", "-DOPENREG_TESTS=OFF"),
    )
    entries = json.loads((tmp_path / "compile_commands.json").read_text())
    joined = [entry["command"] for entry in entries if "/Unity/" in entry["file"]]
    assert len(joined) >= 9
    for line in joined:
        # The header is included as it is, since it has not been compiled.
        line = re.sub(r" -Xclang -include-pch -Xclang \S+| -Winvalid-pch", "", line)
        output_of("sh", "-c", f"{line} -fsyntax-only -w", cwd=tmp_path)


@pytest.mark.long
def test_the_sdist_installs(cli):
    pack = f"import build_backend; print(build_backend.build_sdist({str(cli.folder)!r}))"
    name = output_of(sys.executable, "-c", pack, cwd=ROOT, env={"PYTHONPATH": ROOT / "scripts"}).split()[-1]
    python = new_environment(cli.folder / "env", sees_ours=True)
    output_of(python, "-m", "pip", "install", "--no-index", "--no-build-isolation", cli.folder / name)
    for flags in ([], ["--no-python"]):
        arguments = ("--backend", "reference", "--depth", "quick", *flags)
        run = cli.finish(cli.start(*arguments, program=python.with_name("openreg-conform"), env=OUTSIDE))
        assert run.code == 0, run.output
