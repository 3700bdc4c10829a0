"""libFuzzer on each parser of our own, under AddressSanitizer and UBSan, from real files as seeds."""

import fcntl
import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support.paths import ROOT
from tests.support.scripted import act, run_scripted

pytestmark = [
    pytest.mark.long("fuzz"),
    pytest.mark.skipif(not shutil.which("clang++"), reason="libFuzzer needs Clang"),
]

FACTS = {"operator": "aten::a", "route": "native", "reached": ["aten::a"], "script": "check()", "checks": 1}


@pytest.fixture(scope="module")
def fuzzer():
    configure = ["cmake", "--preset", "fuzz", f"-DCMAKE_PREFIX_PATH={sys.prefix}"]
    with (ROOT / "CMakePresets.json").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for command in (configure, ["cmake", "--build", "--preset", "fuzz"]):
            subprocess.run(command, cwd=ROOT, check=True)
    return ROOT / "build/fuzz/tests/fuzz/fuzz_parsers"


def seeds(cli):
    known = {
        "format": 1,
        "failures": [{"cases": ["script.wrong", "copy.*"], "reason": "é", "link": "l", "depth": "deep"}],
        "operators": [{"route": "native", "dtypes": ["fp32"], "names": ["add.Tensor", "v::f"]}],
    }
    baseline = json.dumps(known) + " // A comment."
    (cli.folder / "known.json").write_text(baseline)
    cases = {"script.fine": act("passes"), "script.wrong": act("crashes")}
    run = run_scripted(cli, cases, "--shard", "1/1", "--baseline", "known.json")
    report = run.report | {
        "requirements": run.report["requirements"][:2],
        "capabilities": {"c": "script.fine"},
    }
    report["results"][0] |= FACTS | {"id": "ops.aten.a.default/dtype=float32"}
    header = {
        "format": 1,
        "recorder": 1,
        "sweep": "float32",
        "stamps": {"none": None},
        "index": {"aten::a": [1, 2]},
    }
    answers = [
        {"type": "result", "result": {"id": "ops.a", "outcome": "fail", "evidence": {"found": "x"}, **FACTS}},
        {"type": "hello", "pid": 9, "host": report["host"]},
        {"type": "loaded", "backend": report["backend"], "files": ["f"]},
        {"type": "failed", "cause": "c"},
    ]
    return {
        "answer": [json.dumps(answer).encode() for answer in answers],
        "journal": [(run.folder / "journal.jsonl").read_bytes()],
        "corpus": [json.dumps(header).encode() + b"\nbody"],
        "recording": [
            b'{"format":1,"index":{"a::b":{"offset":0,"length":1,"uses":2,"gradients":true}}}\nbody'
        ],
        "baseline": [baseline.encode(), baseline.encode("utf-16")],
        "report": [json.dumps(report).encode()],
    }


@pytest.mark.parametrize("parser", ["answer", "journal", "corpus", "recording", "baseline", "report"])
def test_no_input_breaks_the_parser(cli, fuzzer, parser):
    (cli.folder / "seeds").mkdir()
    for number, seed in enumerate(seeds(cli)[parser]):
        (cli.folder / f"seeds/{number}").write_bytes(seed)
    command = [fuzzer, "seeds", "-seed=1", "-max_total_time=40", "-timeout=20"]
    done = subprocess.run(command, cwd=cli.folder, env=os.environ | {"FUZZED": parser}, capture_output=True)
    assert done.returncode == 0, done.stderr[-6000:].decode(errors="replace")
