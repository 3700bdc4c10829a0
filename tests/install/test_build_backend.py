"""Which PyTorch a build asks for, with pip's isolation imitated."""

import shutil
import sys
import tarfile
from importlib.metadata import Distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.support.installing import SITE, command, new_environment
from tests.support.paths import ROOT

# The build's own tools are in reach of this process alone, as in pip's temporary folder.
ASK = f"""
import sys
sys.path += ["scripts", {str(Path(sys.prefix, SITE))!r}]
import build_backend
print(build_backend.get_requires_for_build_wheel())
"""
ASK_FOR_METADATA = ASK.replace(
    "build_backend.get_requires_for_build_wheel()",
    "build_backend.prepare_metadata_for_build_wheel(sys.argv[1])",
)
HIDE = "import sys; sys.path[:] = [entry for entry in sys.path if 'site-packages' not in entry]"


def environment_with(folder, version):
    python = new_environment(folder, sees_ours=False)
    if version:
        (folder / SITE / "torch").mkdir()
        (folder / SITE / "torch/__init__.py").write_text("raise SystemExit('a backend was loaded')")
        (folder / SITE / "torch/version.py").write_text(f"__version__ = {version!r}")
    return python


def ask_as_pip(folder, version, question=ASK):
    (folder / "sitecustomize.py").write_text(HIDE)
    python = environment_with(folder / "target", version)
    return command(
        python, "-c", question, folder, cwd=ROOT, env={"PYTHONPATH": folder, "PYTHONNOUSERSITE": 1}
    )


@pytest.mark.parametrize(
    "version", ["2.10.0a0+git1234", "2.13.1+vendor.7", "2.16.0.dev20260301+cpu", "3.1.0"]
)
def test_a_vendor_s_build_is_left_alone(tmp_path, version):
    done = ask_as_pip(tmp_path, version)
    assert (done.returncode, "torch" in done.stdout) == (0, False), done.stdout


def test_pytorch_is_asked_for_where_there_is_none(tmp_path):
    assert "'torch>=2.10.0.dev0'" in ask_as_pip(tmp_path, None).stdout


def test_one_that_is_too_old_stops_the_build(tmp_path):
    done = ask_as_pip(tmp_path, "2.9.1")
    assert (done.returncode, "has PyTorch 2.9.1" in done.stdout) == (1, True)


@pytest.mark.parametrize(
    ("version", "same_minor", "others"),
    [("2.16.0+cu130", "2.16.2", ["2.15.1", "2.17.0.dev1"]), ("2.99.0a0+git1", "2.99.0", ["2.16.0", "3.0.0"])],
)
def test_a_wheel_requires_the_minor_version_that_it_is_built_for(tmp_path, version, same_minor, others):
    done = ask_as_pip(tmp_path, version, ASK_FOR_METADATA)
    assert done.returncode == 0, done.stdout
    required = map(Requirement, Distribution.at(tmp_path / done.stdout.split()[-1]).requires)
    (torch,) = (each.specifier for each in required if each.name == "torch")
    assert list(torch.filter([version, same_minor, *others], prereleases=True)) == [version, same_minor]


def test_the_sdist_leaves_the_version_open(tmp_path):
    done = ask_as_pip(
        tmp_path, "2.13.0", ASK_FOR_METADATA.replace("prepare_metadata_for_build_wheel", "build_sdist")
    )
    assert done.returncode == 0, done.stdout
    name = done.stdout.split()[-1]
    with tarfile.open(tmp_path / name) as archive:
        lines = archive.extractfile(name.replace(".tar.gz", "/PKG-INFO")).read().decode().splitlines()
    assert {"Requires-Dist: torch>=2.10.0.dev0", "Dynamic: Requires-Dist"} <= set(lines)


@pytest.mark.skipif(not shutil.which("uv"), reason="there is no uv")
@pytest.mark.parametrize("named_by", ["activation", "flag", "folder"])
def test_uv_s_target_is_found(tmp_path, named_by):
    target = tmp_path / (".venv" if named_by == "folder" else "a vendor's env")
    python = environment_with(target, "2.13.7")
    project = tmp_path / "project"
    project.mkdir()
    (project / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "asking"\nbackend-path = ["."]\n'
    )
    (project / "asking.py").write_text(
        f"import sys\nsys.path += {[str(ROOT / 'scripts'), str(tmp_path / 'tools')]!r}\n"
        "import build_backend\nsys.exit(f'found {build_backend.find_target().version}')\n"
    )
    (tmp_path / "tools").mkdir()
    for package in ("packaging", "pathspec", "scikit_build_core"):
        (tmp_path / "tools" / package).symlink_to(Path(sys.prefix, SITE, package))
    flags = ["--python", python] if named_by == "flag" else []
    env = {"VIRTUAL_ENV": target if named_by == "activation" else None, "CONDA_PREFIX": None}
    done = command("uv", "pip", "install", "--offline", "--no-cache", *flags, project, cwd=tmp_path, env=env)
    assert "found 2.13.7" in done.stdout


def test_an_installer_s_temporary_environment_defers_to_the_activated_one(tmp_path):
    environment_with(tmp_path / "activated", "2.13.0")
    python = environment_with(tmp_path / "temporary", None)
    done = command(python, "-c", ASK, cwd=ROOT, env={"VIRTUAL_ENV": tmp_path / "activated"})
    assert (done.returncode, "torch" in done.stdout) == (0, False), done.stdout
