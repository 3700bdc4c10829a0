"""The wheel, built from ccache's entries for the build under test, in a new environment."""

import fcntl
import shutil
import sys
import zipfile

import pytest

from tests.support.installing import OUTSIDE, SAMPLE, SITE, command, compiler, new_environment, output_of
from tests.support.paths import BUILD, ROOT

pytestmark = pytest.mark.skipif(
    not shutil.which("ccache"), reason="without ccache it would be a second build"
)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory, testrun_uid):
    folder = tmp_path_factory.getbasetemp().parent / f"wheel-{testrun_uid}"
    with (BUILD / "wheel.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            build = BUILD.with_name(f"{BUILD.name}-wheel")
            shutil.rmtree(build, ignore_errors=True)
            output_of(
                *(
                    sys.executable,
                    "-m",
                    "pip",
                    "wheel",
                    "--no-build-isolation",
                    "--no-deps",
                    "--no-index",
                    ROOT,
                ),
                *("-w", folder, f"-Cbuild-dir={build}", f"-Ccmake.define.OPENREG_PRECOMPILED_OF={BUILD}"),
                env={"CXX": compiler()},
            )
            shutil.rmtree(build)
    (found,) = folder.glob("*.whl")
    return found


@pytest.fixture
def prefix(wheel, tmp_path):
    folder = tmp_path / "a vendor's env"
    python = new_environment(folder, sees_ours=True)
    # With no index, it fails unless the PyTorch that is there satisfies it.
    output_of(python, "-m", "pip", "install", "--no-index", wheel)
    return folder


def installed(cli, prefix, *arguments):
    return cli.finish(cli.start(*arguments, program=prefix / "bin/openreg-conform", env=OUTSIDE))


def test_it_holds_the_product_and_nothing_of_this_machine(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        assert {name.partition("/")[0].partition("-")[0] for name in names} == {
            "_openreg_conform",
            "openreg_conform",
            "openreg_frontend",
            "openreg_reference",
        }
        for end in ("schemas/report.schema.json", "decoder_training.workload", "LICENSE", "py.typed"):
            assert any(name.endswith(end) for name in names), end
        assert [name for name in names if name.endswith((".cpp", ".h", ".pyc"))] == []
        program = archive.read("_openreg_conform/bin/openreg-conform")
        assert f"{sys.prefix}/bin/python".encode() not in program


def test_both_hosts_check_the_reference(cli, prefix):
    only = [word for pattern in SAMPLE for word in ("--only", pattern)]
    run = installed(cli, prefix, "--backend", "reference", "--depth", "quick", *only)
    assert (run.code, set(run.outcomes.values())) == (0, {"pass"}), run.output
    assert str(prefix / "bin/python") in str(run.report["host"])
    assert cli.paste(run.results["tensor.printing"]["rerun"], OUTSIDE).code == 0

    run = installed(cli, prefix, "--backend", "reference", "--depth", "quick", "--no-python", *only)
    assert (run.code, run.outcomes["ops.aten.add.Tensor/dtype=float32"]) == (0, "pass"), run.output


def test_the_python_api_the_plugin_and_the_recorder_are_there(cli, prefix):
    python = prefix / "bin/python"
    (cli.folder / "train.py").write_text("import torch\ntorch.ones(3).cumsum(0)\n")
    assert installed(cli, prefix, "record", "--out", "calls", "--", python, "train.py").code == 0
    replay = (
        "import openreg_conform\n"
        "report = openreg_conform.run('reference', only='workload.train.*', flags=['--cases', 'calls'])\n"
        "assert report.passed and 'workload.train.aten.cumsum.default' in report.results"
    )
    output_of(python, "-c", replay, cwd=cli.folder)
    assert "--openreg-backend" in output_of(python, "-m", "pytest", "--help", cwd=cli.folder)
    assert output_of(python, "-m", "openreg_conform", "--version") == cli("--version").stdout


def test_importing_torch_is_as_before(prefix):
    program = "import sys, torch; print(torch._C._get_privateuse1_backend_name(), *sys.modules)"
    words = output_of(prefix / "bin/python", "-c", program).split()
    assert "privateuseone" in words
    assert [word for word in words if "openreg" in word] == []


def test_another_pytorch_is_named_with_the_way_to_rebuild(cli, prefix):
    torch = prefix / SITE / "torch"
    for name, text in {
        "__init__.py": "__version__ = '2.99.0+vendor'\n",
        "version.py": "__version__ = '2.99.0+vendor'\n",
        "lib/libtorch_cpu.so": "",
    }.items():
        (torch / name).parent.mkdir(exist_ok=True)
        (torch / name).write_text(text)
    for flags in ([], ["--no-python"]):
        run = installed(cli, prefix, "--backend", "reference", "--depth", "quick", *flags)
        assert run.code == 3
        for part in ("was built for PyTorch 2.", "has 2.99.0", "pip install --force-reinstall"):
            assert part in " ".join(run.output.split())

    # The interpreter that is named brings its own PyTorch.
    run = installed(
        cli, prefix, "--backend", "reference", "--only", "tensor.printing", "--python", sys.executable
    )
    assert run.code == 0, run.output


def test_a_missing_program_is_an_error(prefix):
    (prefix / SITE / "_openreg_conform/bin/openreg-conform").unlink()
    done = command(prefix / "bin/openreg-conform", "--version")
    assert (done.returncode, "install openreg-conform again" in done.stdout) == (4, True)
