"""Every way of naming a backend, and of starting its workers."""

import sys

import pytest

from tests.support.cases import write_cases
from tests.support.paths import REFERENCE_LIBRARY

COPY = "copy.round_trip/dtype=float32"


def passes(cli, backend, *flags, env=None):
    run = cli.check(backend, *flags, only=[COPY], env=env)
    assert (run.code, run.outcomes[COPY]) == (0, "pass"), run.output
    return run


@pytest.mark.parametrize(
    ("backend", "flags"),
    [
        ("reference", []),
        ("reference", ["--no-python"]),
        ("openreg_reference", ["--no-fork", "--python", sys.executable]),
        (REFERENCE_LIBRARY, []),
        (REFERENCE_LIBRARY, ["--no-python"]),
    ],
    ids=["reference", "reference, native", "module", "library", "library, native"],
)
def test_the_reference_by_each_of_its_names(cli, backend, flags):
    report = passes(cli, backend, *flags).report
    assert (report["backend"]["name"], report["backend"]["sources"]) == ("openreg", [str(backend)])
    assert bool(report["host"].get("python_version")) == ("--no-python" not in flags)


def test_a_bare_file_name_is_a_library_in_the_current_folder(cli):
    (cli.folder / "libmy backend é.so.1").symlink_to(REFERENCE_LIBRARY)
    rerun = passes(cli, "libmy backend é.so.1", "--no-python").results[COPY]["rerun"]
    assert f"'{cli.folder}/libmy backend é.so.1'" in rerun
    assert cli.paste(rerun).outcomes[COPY] == "pass"


def test_auto_loads_the_installed_entry_point(cli):
    site = cli.folder / "site"
    package = site / "vendor-1.0.dist-info"
    package.mkdir(parents=True)
    (package / "METADATA").write_text("Metadata-Version: 2.1\nName: vendor\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text("[torch.backends]\nvendor = vendor:load\n")
    (site / "vendor.py").write_text("def load():\n    import openreg_reference\n")
    run = passes(cli, "auto", env={"PYTHONPATH": "site"})
    assert cli.paste(run.results[COPY]["rerun"], env={"PYTHONPATH": None}).outcomes[COPY] == "pass"


def test_a_module_in_the_current_folder(cli):
    (cli.folder / "vendor.py").write_text("import openreg_reference\n")
    rerun = passes(cli, "vendor").results[COPY]["rerun"]
    cli.paste(rerun)
    assert '"pass"' in (cli.folder / "conformance-rerun/report.json").read_text()


def test_a_python_file_is_not_a_module_name(cli):
    (cli.folder / "vendor.py").touch()
    run = cli.check("vendor.py")
    assert run.code == 2
    assert "without .py" in run.stderr


@pytest.mark.parametrize(
    ("flags", "message"), [(["--name", "other"], "names itself 'openreg'"), (["--devices", "5"], "device 5")]
)
def test_flags_that_do_not_fit_the_backend_are_bad_input(cli, flags, message):
    run = cli.check("reference", "--no-python", *flags)
    assert (run.code, run.report) == (2, None)
    assert message in run.stderr


def test_flags_reach_the_probe_and_so_does_the_pasted_command(cli):
    probes = """
        import os

        def tells(probe):
            seen = [probe.device, probe.seed, os.environ["GIVEN"], os.environ["LAUNCHED"]]
            probe.fail("nothing", "|".join(map(str, seen)))
    """
    write_cases(
        cli.folder / "my cases", {"own.tells": {"with": "large", "matrix": {"a": [1], "b": [2]}}}, probes
    )
    flags = ["--cases", "my cases", "--with", "large", "--seed", "7", "--devices", "1,0"]
    flags += ["--env", "GIVEN=it's $HOME", "--launcher", 'env "LAUNCHED=two words"']
    id = "own.tells/a=1,b=2"
    run = cli.check("reference", *flags, only=[id])
    found = run.results[id]["evidence"]["found"]
    assert found.startswith("openreg:1|")
    assert found.endswith("|it's $HOME|two words")

    again = cli.paste(run.results[id]["rerun"])
    assert (again.code, again.results[id]["evidence"]["found"]) == (1, found)


def test_a_launcher_that_stays_between(cli):
    passes(cli, "reference", "--no-python", "--launcher", "timeout 600")
