"""The parts of the build under test: that of the openreg-conform on PATH, or else build/dev."""

import shutil
from pathlib import Path

ROOT = Path(__file__).parents[2]
PROGRAM = Path(shutil.which("openreg-conform") or ROOT / "build/dev/bin/openreg-conform").resolve()
BUILD = PROGRAM.parents[1]
LIBRARIES = BUILD / "lib/openreg-conform"
SHARE = BUILD / "share/openreg-conform"
FAULTS_LIBRARY = LIBRARIES / "libopenreg_faults.so"
REFERENCE_LIBRARY = LIBRARIES / "libopenreg_reference.so"
WHOLE_MANUAL = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def wrong_library(name):
    """One of the libraries of tests/supervisor/CMakeLists.txt."""
    return BUILD / f"tests/supervisor/libwrong_{name}.so"
