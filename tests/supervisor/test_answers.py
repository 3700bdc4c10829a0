"""Nothing that a worker sends, or fails to read, is taken on trust."""

import subprocess

import pytest

from tests.support.scripted import CLEAN_EXIT, act, run_scripted


def between_sound_cases(cli, name, *flags):
    cases = {"script.before": act("passes"), "script.odd": act(name), "script.after": act("passes")}
    run = run_scripted(cli, cases, *flags)
    others = {id: outcome for id, outcome in run.outcomes.items() if id != "script.odd"}
    assert others == {"script.before": "pass", "script.after": "pass", CLEAN_EXIT: "pass"}
    return run, run.results["script.odd"]


@pytest.mark.parametrize(
    "name",
    [
        "answers_for_another",
        "answers_out_of_turn",
        "sends_garbage",
        "sends_wrong_types",
        "sends_deep_nesting",
        "sends_an_endless_line",
        "sends_half_a_line",
    ],
)
def test_nonsense_is_a_crash(cli, name):
    run, result = between_sound_cases(cli, name)
    assert (run.code, result["outcome"]) == (1, "crash")
    assert len(run.output) < 10_000


@pytest.mark.parametrize("name", ["passes_unchecked", "claims_to_be_blocked"])
def test_an_unearned_outcome_leaves_the_run_incomplete(cli, name):
    run, result = between_sound_cases(cli, name)
    assert (run.code, result["outcome"]) == (4, "error")


def test_a_worker_cannot_excuse_its_failure(cli):
    run, result = between_sound_cases(cli, "excuses_itself")
    assert run.code == 1
    assert (result["area"], result["expected"], result["waived"]) == ("script", False, False)
    assert result["rerun"].endswith("--only script.odd")


def test_long_text_is_cut(cli):
    _, result = between_sound_cases(cli, "sends_a_long_message")
    assert "\n" not in result["message"]
    assert len(result["message"]) < 1100
    assert len(result["evidence"]["found"]) < 17_000


@pytest.mark.parametrize("name", ["prints_for_ever", "stops_itself"])
def test_the_deadline_holds(cli, name):
    cases = {"script.odd": act(name, timeout_scale=0.002), "script.after": act("passes")}
    run = run_scripted(cli, cases)
    assert run.outcomes == {"script.odd": "timeout", "script.after": "pass", CLEAN_EXIT: "pass"}


def test_a_request_larger_than_a_pipe_arrives(cli):
    large = {"python": "probes.scripted", "parameters": {"text": "x" * 150_000}}
    assert run_scripted(cli, {"script.large": large}).code == 0


def test_a_worker_that_stops_reading_cannot_block_the_supervisor(cli):
    large = {"python": "probes.scripted", "parameters": {"text": "x" * 150_000}}
    run = run_scripted(
        cli, {"script.deaf": act("stops_reading_afterwards"), "script.large": large}, "--timeout", "3"
    )
    assert run.outcomes == {"script.deaf": "pass", "script.large": "pass", CLEAN_EXIT: "timeout"}


def test_a_process_id_that_is_not_the_workers_is_never_signalled(cli):
    with subprocess.Popen(["sleep", "1000"]) as bystander:
        try:
            cases = {"script.odd": act("hangs", timeout_scale=0.002)}
            run = run_scripted(cli, cases, "--launcher", "env", "--env", f"SCRIPTED_PID={bystander.pid}")
            assert run.faults == {"script.odd": "timeout"}
            assert bystander.poll() is None
        finally:
            bystander.kill()
