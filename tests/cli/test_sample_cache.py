"""Recording PyTorch's samples, and the cache that keeps them."""

import shlex
import signal
import sys
import time

import pytest

from tests.support.paths import ROOT
from tests.support.scripted import HOST, requests

ADD = "ops.aten.add.Tensor/dtype=float32"
STAND_IN = "ops.recorded_calls"


class Samples:
    """Runs with a cache of its own, a real recorder on a small database, and scripted workers."""

    def __init__(self, cli, scripted=True):
        self.cli = cli
        self.env = {"OPENREG_CONFORM_CACHE": cli.folder / "cache"}
        self.flags = ["--backend", "reference", "--python", "./python"]
        real = shlex.join([sys.executable, str(ROOT / "tests/support/few_samples.py")])
        worker = shlex.join([sys.executable, "-S", str(HOST)]) if scripted else real
        python = cli.folder / "python"
        python.write_text(f'#!/bin/sh\n[ "$2" = recorder ] && exec {real} "$@"\nexec {worker} "$@"\n')
        python.chmod(0o755)
        (cli.folder / "database.txt").write_text("first")

    def run(self, *flags, **env):
        return self.cli(*self.flags, *flags, env={**self.env, **env})

    def start(self, *flags, **env):
        return self.cli.start(*self.flags, *flags, env={**self.env, **env})

    def list(self, *flags):
        return self.cli("list", "--python", "./python", *flags, env=self.env)

    def files(self):
        return {file.stem: file for file in self.cli.folder.glob("cache/*/*.calls")}

    def recordings(self):
        log = self.cli.folder / "recordings.txt"
        return len(log.read_text().split()) if log.exists() else 0


@pytest.fixture
def samples(cli):
    return Samples(cli)


def recorded_cases(cli):
    return {request["id"] for request in requests(cli, "run") if "recorded" in request["parameters"]}


def test_outermost_calls_are_filed_under_their_dtype(samples):
    run = samples.run(
        "--only", "ops.*/dtype=float32", "--only", "ops.*/dtype=int64", "--only", "ops.*/inputs=*"
    )
    assert run.code == 0, run.output
    assert samples.files().keys() == {"float32", "int64", "invalid"}
    assert recorded_cases(samples.cli) == {
        ADD,
        "ops.aten.add.Scalar/dtype=float32",
        "ops.aten.add.Scalar/dtype=int64",
        "ops.aten.add.Tensor/dtype=int64",
        "ops.aten.add.Tensor/inputs=invalid",
        "ops.aten.linear.default/dtype=float32",
        "ops.aten.linear.default/dtype=int64",
        "ops.aten.neg.default/dtype=float32",
    }
    sent = {request["id"]: request["parameters"] for request in requests(samples.cli, "run")}
    extent = sent[ADD]["recorded"]
    packed = samples.files()["float32"].read_bytes()[extent["offset"] :][: extent["length"]]
    # Of five calls, one repeats a signature, one raises and one is too large. 0x92 starts a list of two.
    assert (packed[0], b"raises" in packed) == (0x92, False)
    assert len(requests(samples.cli, "health")) == 1


def test_a_real_worker_replays_what_was_recorded(cli):
    invalid = "ops.aten.add.Tensor/inputs=invalid"
    run = Samples(cli, scripted=False).run("--only", ADD, "--only", invalid)
    assert (run.code, run.outcomes[ADD], run.outcomes[invalid]) == (0, "pass", "pass"), run.output
    assert run.results[invalid]["calls"] == 1
    assert "aten::convolution_overrideable" in run.report["unreached"]
    assert not {"aten::add.out", "aten::linear", "aten::empty.memory_format"} & {*run.report["unreached"]}


def test_the_cache_is_kept_until_it_is_damaged_or_stale(samples):
    def recordings_after_a_run():
        assert samples.run("--only", ADD).outcomes[ADD] == "pass"
        return samples.recordings()

    assert [recordings_after_a_run(), recordings_after_a_run()] == [1, 1]
    file = samples.files()["float32"]
    whole = file.read_bytes()
    file.write_bytes(whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:])
    assert (recordings_after_a_run(), file.read_bytes()) == (2, whole)
    (samples.cli.folder / "database.txt").write_text("the second")
    assert recordings_after_a_run() == 3


def test_list_reads_the_cache_and_never_fills_it(samples):
    cold = samples.list("--skip", "ops.aten.unheard_of.*")
    assert (cold.code, "not recorded yet" in cold.stderr, samples.recordings()) == (0, True, 0)
    samples.run("--only", ADD)
    warm = samples.list("--only", "ops.*/dtype=float32")
    assert ("ops.aten.neg.default/dtype=float32" in warm.stdout.split(), warm.stderr) == (True, "")


@pytest.mark.parametrize(
    "flags", [("--only", "ops", "--depth", "quick"), ("--only", "copy.round_*"), ("--skip", "ops")]
)
def test_a_run_that_needs_no_samples_records_none(samples, flags):
    assert (samples.run(*flags).code, samples.recordings()) == (0, 0)


def test_bad_input_is_refused_before_the_recording(samples):
    run = samples.run("--only", "ops", "--only", "cpy")
    assert (run.code, "'cpy' matches no case" in run.stderr, samples.recordings()) == (2, True, 0)


def test_concurrent_runs_record_once(samples):
    # The scripted workers of one folder share a card, so neither run gets as far as loading.
    runs = [samples.start("--only", ADD, "--out", name, SCRIPTED_LOADS="refuse") for name in ("a", "b")]
    for process in runs:
        process.wait()
    finished = [samples.cli.finish(process) for process in runs]
    assert [(ADD in run.results, STAND_IN in run.results) for run in finished] == [(True, False)] * 2
    assert samples.recordings() == 1


def test_a_cache_that_cannot_be_written_only_costs_time(samples):
    run = samples.run("--only", ADD, OPENREG_CONFORM_CACHE=samples.cli.folder / "database.txt/cache")
    assert (run.code, recorded_cases(samples.cli)) == (0, {ADD})
    assert "cannot write the cache" in run.stdout


@pytest.mark.parametrize(
    ("trouble", "reason"), [("missing", "No module named 'numpy'"), ("crash", "troubled (float32)")]
)
def test_a_failed_recording_leaves_the_run_incomplete(samples, trouble, reason):
    run = samples.run(
        "--only", "ops.aten.unheard_of.default/dtype=float32", "--only", "copy", FEW_SAMPLES=trouble
    )
    assert (run.code, run.outcomes[STAND_IN], samples.files()) == (4, "error", {})
    assert reason in run.results[STAND_IN]["message"]


def test_a_signal_during_recording_ends_the_run_with_its_reports(samples):
    process = samples.start("--only", ADD, FEW_SAMPLES="hang")
    while not (samples.cli.folder / "hanging").exists() and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)
    run = samples.cli.finish(process)
    assert (run.code, run.report["ending"], samples.files()) == (130, "interrupted", {})


def test_without_python_the_missing_calls_are_named(cli):
    run = cli.check("reference", "--no-python", only=["ops.*/inputs=invalid"])
    assert run.code == 2
    assert "need Python" in run.stderr
    run = cli.check("reference", "--no-python", "--skip", "ops.*/dtype=*", only=["ops", "copy.round_trip"])
    assert (run.code, run.results[STAND_IN]["skip"]) == (0, "no_python")


@pytest.mark.long("large")
def test_the_installed_database_gives_most_operators(cli):
    env = {"OPENREG_CONFORM_CACHE": cli.folder / "cache"}
    assert cli.check("reference", only=[ADD], env=env).code == 0
    listed = cli("list", "--only", "ops.*/dtype=float32", env=env).stdout.split()
    assert sum(id.startswith("ops.") for id in listed) > 600
