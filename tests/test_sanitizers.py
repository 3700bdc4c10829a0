"""The simulated device's own tests, through the sanitizer presets."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.paths import ROOT

# For each preset, its sanitizers and a symbol that only code built with them refers to.
PRESETS = {"tsan": ("thread", b"__tsan_read"), "asan": ("address,undefined", b"__asan_report")}


def run(*command):
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def compiler_with(sanitizers, folder):
    """Some compilers, conda's Clang among them, come without the sanitizers' libraries."""
    source = folder / "empty.cpp"
    source.write_text("int main() {}\n")
    for compiler in filter(None, map(shutil.which, (os.environ.get("CXX", "c++"), "g++", "clang++"))):
        command = [compiler, f"-fsanitize={sanitizers}", source, "-o", folder / "empty"]
        if subprocess.run(command, capture_output=True).returncode == 0:
            return compiler
    pytest.fail(f"no compiler links -fsanitize={sanitizers}: install g++, or name another in CXX")


@pytest.mark.long("sanitizers")
@pytest.mark.parametrize("preset", PRESETS)
def test_the_runtime_is_clean(preset, tmp_path):
    sanitizers, symbol = PRESETS[preset]
    compiler = compiler_with(sanitizers, tmp_path)
    options = f"-DCMAKE_CXX_COMPILER={compiler}", f"-DCMAKE_PREFIX_PATH={sys.prefix}"
    run("cmake", "--preset", preset, "--fresh", *options)
    run("cmake", "--build", "--preset", preset)
    assert symbol in (ROOT / "build" / preset / "reference_backend/runtime/libopenreg_runtime.a").read_bytes()
    run("ctest", "--preset", preset)
