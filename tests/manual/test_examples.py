"""Every example that shows no output is run, in a vendor's folder whose backend is the reference."""

import json
import os
import re
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
import torch

from tests.support.paths import BUILD, PROGRAM, REFERENCE_LIBRARY, ROOT, WHOLE_MANUAL

TORCH = (Path(torch.__file__).parent / "lib/libtorch_cpu.so").resolve().parents[1]
# A run that the example leaves whole is cut down to a few cases.
PROGRAM_STAND_IN = f"""#!/bin/bash
if [[ $1 == --* && " $* " != *" --only "* && " $* " != *" --rerun-failed "* ]]; then
  set -- "$@" --only "${{EXAMPLE_CASES:-tensor.printing}}"
fi
exec "{PROGRAM}" "$@"
"""
# Each subcommand of the real one, but the tests are only collected.
DEV_STAND_IN = f"""#!/bin/bash
subcommand=$1 && shift
[[ $1 != --torch ]] || shift 2
case $subcommand in
  demo) set -- "$@" --only "${{EXAMPLE_CASES:-tensor.printing}}" ;;
  test) set -- --collect-only -q tests/manual/test_links.py ;;
esac
OPENREG_DEV_NO_BUILD=1 exec "{ROOT}/dev" "$subcommand" --torch {torch.__version__[:4]} "$@"
"""
VENDOR_MODULE = """
import torch, openreg_reference

@torch.library.custom_op("vendor::fast_gelu", mutates_args=(), device_types="openreg")
def fast_gelu(self: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.gelu(self)

@torch.library.custom_op("vendor::triple", mutates_args=(), device_types="openreg")
def triple(x: torch.Tensor) -> torch.Tensor:
    return x * 3
"""
TRAINING = "import torch, openreg_conform\ndef train_one_step(): torch.ones(3).cumsum(0)\n"


class Example(NamedTuple):
    page: str
    language: str
    text: str


EXAMPLES = [
    Example(page.name, language, text)
    for page in WHOLE_MANUAL
    for language, text in re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.M | re.S)
    if language not in ("", "console") and page.name != "tutorial.md"
]
# Lines that build the project. The test that is named makes the same build, from the cache where it can.
BUILT_ELSEWHERE = {
    "python -m pip install .": "tests/install/test_wheel.py",
    "cmake --preset native": "tests/install/test_tree.py",
    "cmake --build --preset native": "tests/install/test_tree.py",
    "cmake --install build/native": "tests/install/test_tree.py",
    "./dev exec sh -c 'cmake --preset tsan": "tests/test_sanitizers.py",
}


def examples(language, *, on=None, having=""):
    found = [
        e for e in EXAMPLES if e.language in language.split() and on in (None, e.page) and having in e.text
    ]
    assert found
    return found


def each(found):
    def marked(example):
        is_slow = any(word in example.text for word in ("valgrind", "main.cpp", "--with multiprocess"))
        return pytest.param(example, id=example.page, marks=[pytest.mark.long("large")] * is_slow)

    return pytest.mark.parametrize("example", list(map(marked, found)))


@pytest.fixture
def vendor(cli):
    files = {
        "bin/openreg-conform": PROGRAM_STAND_IN,
        "dev": DEV_STAND_IN,
        "torch_vendor.py": VENDOR_MODULE,
        "train.py": TRAINING + "train_one_step()\n",
        "baseline.json": '{"format": 1}',
        "main.cpp": examples("cpp", having="int main")[0].text,
    }
    for name, text in files.items():
        (cli.folder / name).parent.mkdir(exist_ok=True)
        (cli.folder / name).write_text(text)
        (cli.folder / name).chmod(0o755)
    for folder in (".", "build", "path/to"):
        (cli.folder / folder).mkdir(parents=True, exist_ok=True)
        (cli.folder / folder / "libvendor.so").symlink_to(REFERENCE_LIBRARY)
    (cli.folder / "build/dev").symlink_to(BUILD)
    return cli


def shell(vendor, script, **env):
    env = {"PATH": f"{vendor.folder}/bin{os.pathsep}{os.environ['PATH']}", "TORCH": TORCH, **env}
    return vendor.finish(vendor.start("-e", "-c", script, program="bash", env=env))


@each(examples("sh"))
def test_commands(vendor, example):
    script = "\n".join(
        line for line in example.text.splitlines() if not line.startswith(tuple(BUILT_ELSEWHERE))
    )
    if not script:
        assert all((ROOT / test).is_file() for test in BUILT_ELSEWHERE.values())
        return
    for tool in ("jq", "valgrind"):
        if tool in script and not shutil.which(tool):
            pytest.skip(f"there is no {tool}")
    if "jq" in script or "--rerun-failed" in script:
        fault = "--backend openreg_faults --env OPENREG_FAULT=stream_wait_does_nothing"
        assert (
            shell(vendor, f"openreg-conform {fault}", EXAMPLE_CASES="streams.event_orders_streams").code == 1
        )
    if " merge " in script:
        shell(
            vendor, "for k in 1 2; do openreg-conform --backend reference --shard $k/2 --out shards/$k; done"
        )
    if "stream_wait_does_nothing" in script:
        done = shell(vendor, script, EXAMPLE_CASES="streams.event_orders_streams")
        assert (done.code, bool(done.faults)) == (1, True), done.output
    else:
        done = shell(vendor, script, EXAMPLE_CASES="tensor.fill")
        assert done.code == 0, done.output


@each(examples("python", having="openreg_conform."))
def test_python_programs(vendor, example):
    done = vendor.finish(vendor.start("-c", TRAINING + example.text, program=sys.executable))
    assert done.code == 0, done.output


@each(examples("jsonc", on="config.md"))
def test_configs(vendor, example):
    text = example.text if example.text.startswith("{") else f'{{"format": 1, {example.text}}}'
    (vendor.folder / "conformance.json").write_text(text)
    done = vendor.check(
        "torch_vendor", "--config", "conformance.json", "--depth", "quick", only=["tensor.fill"]
    )
    assert done.code == 0, done.output


def test_the_baseline(vendor):
    (vendor.folder / "baseline.json").write_text(examples("jsonc", on="baseline.md")[0].text)
    done = vendor.check("reference", "--baseline", "baseline.json", "--depth", "quick", only=["tensor.fill"])
    assert done.code == 0, done.output


def test_the_operator_file(vendor):
    (vendor.folder / "own").mkdir()
    (vendor.folder / "own/operators.json").write_text(examples("jsonc", on="own-operators.md")[0].text)
    done = vendor.check("torch_vendor", "--cases", "own", "--depth", "quick", only=["ops.vendor.*"])
    assert done.code == 0, done.output
    assert {
        id.split(".")[2] for id, found in done.outcomes.items() if (id[:4], found) == ("ops.", "pass")
    } == {
        "fast_gelu",
        "triple",
    }


def test_the_case_file_and_the_python_probe(vendor):
    (vendor.folder / "own").mkdir()
    text = examples("json", on="write-a-case.md")[0].text.replace("copy.into_view", "own.into_view")
    text = text.replace("copy-writes", "own-writes")
    probe = json.dumps(
        {
            "id": "own.clone",
            "requirement": "own-writes-only-the-view",
            "python": "probes.clone_is_independent",
        }
    )
    (vendor.folder / "own/cases.json").write_text(text.replace('"cases": [', f'"cases": [{probe},'))
    source = "from openreg_conform.probes import Probe\n" + examples("python", on="write-a-case.md")[0].text
    (vendor.folder / "own/probes.py").write_text(source)
    done = vendor.check("reference", "--cases", "own", only=["own"])
    assert [found for id, found in done.outcomes.items() if id.startswith("own.")] == ["pass"] * 5


def test_the_shrunk_program(cli):
    id = "programs.memory/programs=short"
    fault = "OPENREG_FAULT=fill_of_zeros_is_remembered_by_address"
    script = cli.check("openreg_faults", "--env", fault, only=[id]).results[id]["script"]
    assert examples("python", on="programs.md")[0].text == script


@each(examples("cpp python", on="faults.md") + examples("cpp", on="write-a-case.md"))
def test_quoted_code_is_in_the_sources(example):
    sources = [*(ROOT / "cases").rglob("*.cpp"), *(ROOT / "reference_backend/faults").rglob("*.[cp][py]*")]
    assert any(example.text.encode() in source.read_bytes() for source in sources)


def test_no_example_is_left_out():
    counts = {language: len(examples(language)) for language in {example.language for example in EXAMPLES}}
    del counts["sh"]
    assert counts == {"cpp": 3, "json": 1, "jsonc": 7, "python": 6}, "add a test for the new example"
