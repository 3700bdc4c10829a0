"""Which PyTorch a build asks for, with pip's isolation imitated."""

import sys
from pathlib import Path

import pytest

from tests.support.installing import SITE, command, new_environment
from tests.support.paths import ROOT

# The build's own tools are in reach of this process alone, as in pip's temporary folder.
ASK = f"""
import sys
sys.path += ["scripts", {str(Path(sys.prefix, SITE))!r}]
import build_backend
print(build_backend.get_requires_for_build_wheel())
"""
HIDE = "import sys; sys.path[:] = [entry for entry in sys.path if 'site-packages' not in entry]"


def environment_with(folder, version):
    python = new_environment(folder, sees_ours=False)
    if version:
        (folder / SITE / "torch").mkdir()
        (folder / SITE / "torch/__init__.py").write_text("raise SystemExit('a backend was loaded')")
        (folder / SITE / "torch/version.py").write_text(f"__version__ = {version!r}")
    return python


def ask_as_pip(folder, version):
    (folder / "sitecustomize.py").write_text(HIDE)
    python = environment_with(folder / "target", version)
    return command(python, "-c", ASK, cwd=ROOT, env={"PYTHONPATH": folder, "PYTHONNOUSERSITE": 1})


@pytest.mark.parametrize("version", ["2.10.0a0+git1234", "2.13.1+vendor.7", "2.14.0.dev20260301+cpu"])
def test_a_vendor_s_build_is_left_alone(tmp_path, version):
    done = ask_as_pip(tmp_path, version)
    assert (done.returncode, "torch" in done.stdout) == (0, False), done.stdout


def test_pytorch_is_asked_for_where_there_is_none(tmp_path):
    assert "'torch<" in ask_as_pip(tmp_path, None).stdout


@pytest.mark.parametrize("version", ["2.9.1", "2.15.0.dev1"])
def test_an_unsupported_one_stops_the_build(tmp_path, version):
    done = ask_as_pip(tmp_path, version)
    assert (done.returncode, f"has PyTorch {version}" in done.stdout) == (1, True)


def test_an_installer_s_temporary_environment_defers_to_the_activated_one(tmp_path):
    environment_with(tmp_path / "activated", "2.13.0")
    python = environment_with(tmp_path / "temporary", None)
    done = command(python, "-c", ASK, cwd=ROOT, env={"VIRTUAL_ENV": tmp_path / "activated"})
    assert (done.returncode, "torch" in done.stdout) == (0, False), done.stdout
