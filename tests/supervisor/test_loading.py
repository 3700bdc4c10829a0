"""A backend that does not load gets a message with the cause and the next step."""

import importlib.metadata
import shutil
import sys

import pytest

from tests.support.paths import PROGRAM, REFERENCE_LIBRARY, wrong_library

RUNNING = importlib.metadata.version("torch").partition("+")[0]


def words(run):
    return " ".join(run.output.split())


def refused(cli, backend, *flags):
    run = cli.check(backend, *flags, only=["registration"])
    assert run.code == 3, run.output
    assert run.report["verdict"]["gate"] == "incomplete"
    assert set(run.outcomes.values()) == {"not_run"}
    return words(run)


def for_another_machine(data):
    return data[:18] + (243).to_bytes(2, "little") + data[20:]


@pytest.mark.parametrize(
    ("content", "cause", "next_step"),
    [
        (None, "does not exist", "Check the path"),
        (lambda _: b"", "no ELF file", "Name the .so file"),
        (lambda _: b"version https://git-lfs.github.com/spec/v1\n" * 9, "no ELF file", "Name the .so file"),
        (lambda _: PROGRAM.read_bytes(), "it is a program", "Name the .so file"),
        (lambda library: library[:3000], "ends early", "Build or copy it again"),
        (for_another_machine, "another architecture: 64-bit RISC-V", "Build it for this machine"),
    ],
    ids=["missing", "empty", "text", "program", "truncated", "architecture"],
)
def test_a_file_that_is_no_library_is_bad_input(cli, content, cause, next_step):
    if content:
        (cli.folder / "libvendor.so").write_bytes(content(wrong_library("no_device").read_bytes()))
    run = cli.check("libvendor.so")
    assert (run.code, run.report) == (2, None)
    for text in ("libvendor.so", cause, next_step):
        assert text in run.stderr


def test_a_folder_is_bad_input(cli):
    run = cli.check(cli.folder)
    assert run.code == 2
    assert "is a folder" in run.stderr


def record_in_run_path(library):
    (library.parent / "torch/lib").mkdir(parents=True)
    (library.parent / "torch/version.py").write_text("__all__ = ['__version__']\n__version__ = '2.4.1+cpu'\n")


def record_in_header(library):
    header = library.parent / "torch/include/torch/csrc/api/include/torch/version.h"
    header.parent.mkdir(parents=True)
    parts = {"MAJOR": 2, "MINOR": 4, "PATCH": 1}
    header.write_text("".join(f"#define TORCH_VERSION_{part} {number}\n" for part, number in parts.items()))


def record_in_metadata(library):
    package = library.parent.parent / "vendor-1.0.dist-info"
    package.mkdir()
    (package / "RECORD").write_text("vendor/libvendor.so,sha256=0,1\n")
    (package / "METADATA").write_text("Requires-Dist: torchvision==0.19.1\nRequires-Dist: torch==2.4.1\n")


def record_in_text(library):
    library.write_bytes(library.read_bytes() + b"\0since PyTorch 1.9\0/opt/pytorch-2.4.1/include\0")


def stale_library(cli):
    (cli.folder / "vendor").mkdir()
    library = cli.folder / "vendor/libvendor.so"
    shutil.copy(wrong_library("torch_symbol"), library)
    return library


@pytest.mark.parametrize("record", [record_in_run_path, record_in_header, record_in_metadata, record_in_text])
def test_a_library_for_another_pytorch_names_the_symbol_and_both_versions(cli, record):
    library = stale_library(cli)
    record(library)
    text = refused(cli, library, "--no-python")
    for part in (
        "c10::since_replaced(int)",
        f"This is PyTorch {RUNNING}",
        "built for PyTorch 2.4.1",
        "Rebuild",
    ):
        assert part in text


def test_a_library_that_records_no_version_is_said_to(cli):
    text = refused(cli, stale_library(cli), "--no-python")
    assert "built for another PyTorch" in text
    assert "records no other version" in text or "does not record" in text


def test_a_module_whose_library_is_for_another_pytorch(cli):
    library = stale_library(cli)
    record_in_run_path(library)
    (library.parent / "__init__.py").write_text(f"import ctypes\nctypes.CDLL({str(library)!r})\n")
    text = refused(cli, "vendor")
    for part in ("c10::since_replaced(int)", f"This is PyTorch {RUNNING}", "built for PyTorch 2.4.1"):
        assert part in text


@pytest.mark.parametrize(
    ("name", "cause", "next_step"),
    [
        ("own_symbol", "vendor::launch(at::Tensor const&)", "Link it to the library"),
        ("python_symbol", "PyLong_FromLong, which is part of Python", "without --no-python"),
        ("dependency", "needs libwrong_no_device.so", "LD_LIBRARY_PATH"),
        ("no_device", "registers no device", "C10_REGISTER_GUARD_IMPL"),
    ],
)
def test_other_refusals_do_not_blame_the_pytorch_version(cli, name, cause, next_step):
    text = refused(cli, wrong_library(name), "--no-python")
    assert cause in text
    assert next_step in text
    assert "another PyTorch" not in text


def test_the_step_that_a_missing_dependency_advises_works(cli):
    library = wrong_library("dependency")
    flags = ["--backend", library, "--no-python", "--env", f"LD_LIBRARY_PATH={library.parent}"]
    assert cli.check(REFERENCE_LIBRARY, *flags, only=["process.clean_exit"]).code == 0


def test_a_module_that_raises_on_import(cli):
    (cli.folder / "vendor.py").write_text(
        "def open_card():\n    raise OSError('no card found')\nopen_card()\n"
    )
    text = refused(cli, "vendor")
    assert "OSError: no card found" in text
    assert "in open_card" in text


def test_a_module_that_crashes_on_import(cli):
    (cli.folder / "vendor.py").write_text("import ctypes\nprint('opening the card')\nctypes.string_at(0)\n")
    text = refused(cli, "vendor")
    for part in ("SIGSEGV while loading the backend", "opening the card", "vendor.py", "--no-fork"):
        assert part in text


def test_a_module_that_is_not_there_is_bad_input(cli):
    run = cli.check("no_such_vendor", "--depth", "quick")
    assert (run.code, run.report) == (2, None)
    assert "no module named 'no_such_vendor'" in run.stderr


def test_a_python_without_torch(cli):
    python = cli.folder / "bare-python"
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" -I -S "$@"\n')
    python.chmod(0o755)
    text = refused(cli, "reference", "--python", python)
    assert "has no PyTorch" in text
    assert "--python" in text


def test_a_program_that_is_no_python(cli):
    assert "exit code 1 while starting" in refused(cli, "reference", "--python", "false")
