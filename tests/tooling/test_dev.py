"""Nothing escapes the parts of `./dev test --long`, or clang-tidy."""

import re
import subprocess

from scripts import tidy
from tests.support.paths import BUILD, ROOT


def test_every_long_test_is_in_a_part_that_runs(cli):
    refused = cli.finish(cli.start("test", "--long=faults,fualts", program=ROOT / "dev"))
    assert (refused.code, "no part 'fualts'" in refused.stderr) == (2, True)
    parts = set(refused.stderr.partition("it has: ")[2].split())
    sources = "\n".join(file.read_text() for file in (ROOT / "tests").rglob("*.py"))
    marked = set(re.findall(r'mark\.long\("(.+?)"\)', sources))
    assert marked == {part for part in parts if not re.match("default|lint|torch-", part)}


def test_clang_tidy_is_given_every_file():
    listed = subprocess.check_output(["git", "ls-files", "*.cpp", "*.h"], cwd=ROOT, text=True).split()
    seen = set().union(*map(tidy.inputs_of, tidy.units_of(BUILD, each_file_too=False)))
    assert {ROOT / name for name in listed if (ROOT / name).exists()} - seen == set()


def test_clang_tidy_runs_again_only_when_an_input_has_changed(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENREG_TIDY_CACHE", str(tmp_path / "cache"))
    (tmp_path / "cli").mkdir()
    joined, source, header = (tmp_path / name for name in ("a.unity.cpp", "cli/a.cpp", "cli/a.h"))
    joined.write_text('#include "a.cpp"  // NOLINT(bugprone-suspicious-include)\n')
    source.write_text('#include "a.h"\n')
    header.write_text("inline int* nothing() { return nullptr; }\n")
    unit = tidy.Unit("a", joined, ("-iquote", str(source.parent)), str(tmp_path))
    assert tidy.complaints_about(unit) is None

    with monkeypatch.context() as without_tools:
        without_tools.setenv("PATH", "")
        assert tidy.complaints_about(unit) is None

    for file in (source, header):
        before = file.read_text()
        file.write_text(before + "inline int* zero() { return 0; }\n")
        # Twice, since a complaint must not be cached as a pass.
        assert [f"{file.name}:2" in tidy.complaints_about(unit) for _ in range(2)] == [True, True]
        file.write_text(before)
