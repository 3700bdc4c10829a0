"""Which worker runs what, when it is replaced, and whose result its exit is."""

import pytest

from tests.support.scripted import CLEAN_EXIT, act, requests, run_scripted, workers_of


@pytest.mark.parametrize("flags", [[], ["--no-fork"]], ids=" ".join)
def test_each_kind_of_case_gets_its_worker(cli, flags):
    cases = {
        "script.one": act("passes"),
        "script.two": act("passes"),
        "script.fresh": act("passes", worker="fresh"),
        "script.judged": act("passes", worker="fresh", judges_exit=True),
        "script.uninitialized": act("passes", worker="uninitialized"),
        "script.unloaded": act("passes", worker="unloaded"),
    }
    # The scripted card admits one owner, so this passes only if no two workers overlap.
    run = run_scripted(cli, cases, *flags)
    assert run.code == 0
    assert "note:" not in run.stdout

    initialize = {request["pid"]: request["initialize"] for request in requests(cli, "load")}
    orderly = {request["pid"]: request["orderly"] for request in requests(cli, "quit")}
    worker = {id: workers_of(cli, id)[0] for id in cases}
    assert worker["script.one"] == worker["script.two"]
    assert len(set(worker.values())) == 5
    assert [initialize.get(pid) for pid in worker.values()] == [True, True, True, True, False, None]
    assert [orderly[pid] for pid in worker.values()] == [True, True, False, True, False, False]
    assert len(requests(cli, "fork")) == (0 if flags else 5)


def test_a_case_hears_of_the_capabilities_that_it_needs_and_uses(cli):
    cases = {
        "script.has_wings": act("passes", provides="wings"),
        "script.has_fins": act("is_absent", provides="fins"),
        "script.has_legs": act("passes", provides="legs"),
        "script.flies": act("passes", needs=["wings"], uses=["fins"]),
        "script.swims": act("passes", needs=["fins"]),
    }
    run = run_scripted(cli, cases)
    sent = {request["id"]: request for request in requests(cli, "run")}
    assert sent["script.flies"]["capabilities"] == {"wings": True, "fins": False}
    assert (sent["script.has_wings"]["provides"], sent["script.flies"]["provides"]) == (True, False)
    assert "script.swims" not in sent
    assert (run.code, run.outcomes["script.swims"]) == (0, "unsupported")


def test_a_healthy_worker_goes_on_after_a_failure_which_is_then_run_alone(cli):
    run = run_scripted(cli, {"script.wrong": act("fails"), "script.next": act("passes")})
    first, again = workers_of(cli, "script.wrong")
    assert workers_of(cli, "script.next") == [first]
    assert again != first
    assert len(requests(cli, "health")) == 1
    assert not run.results["script.wrong"]["flaky"]


@pytest.mark.parametrize("name", ["breaks_the_device", "wedges_the_device"])
def test_an_unhealthy_worker_is_replaced(cli, name):
    run = run_scripted(cli, {"script.wrong": act(name), "script.next": act("passes")}, "--timeout", "2")
    assert run.outcomes == {"script.wrong": "fail", "script.next": "pass", CLEAN_EXIT: "pass"}


def test_a_case_that_passes_alone_is_flaky_and_still_fails(cli):
    run = run_scripted(cli, {"script.earlier": act("passes"), "script.stale": act("fails_after_another")})
    result = run.results["script.stale"]
    assert (run.code, result["outcome"], result["flaky"]) == (1, "fail", True)
    assert result["ran_after"] == ["script.earlier"]
    assert "passed alone" in result["message"]
    assert [line["flaky"] for line in run.journal() if line.get("id") == "script.stale"] == [False, True]


def test_a_death_between_cases_is_not_laid_to_the_next(cli):
    run = run_scripted(cli, {"script.late": act("dies_afterwards"), "script.next": act("passes")})
    assert run.outcomes == {"script.late": "pass", "script.next": "pass", CLEAN_EXIT: "crash"}
    assert "between cases, after script.late" in run.results[CLEAN_EXIT]["message"]
    assert cli.paste(run.results[CLEAN_EXIT]["rerun"]).faults == {CLEAN_EXIT: "crash"}


@pytest.mark.parametrize("others", [0, 30])
@pytest.mark.parametrize(
    ("name", "signal"), [("spoils_the_exit", "SIGABRT"), ("spoils_the_exit_code", "exit code 9")]
)
def test_a_bad_exit_is_one_result_whose_command_repeats_it(cli, name, signal, others):
    cases = {
        "script.spoiler": act(name),
        **{f"script.sound{index}": act("passes") for index in range(others)},
    }
    run = run_scripted(cli, cases)
    assert (run.code, run.faults) == (1, {CLEAN_EXIT: "crash"})
    assert run.results[CLEAN_EXIT]["evidence"]["signal"] == signal
    assert cli.paste(run.results[CLEAN_EXIT]["rerun"]).faults == {CLEAN_EXIT: "crash"}


def test_a_hang_at_exit_is_a_timeout(cli):
    run = run_scripted(cli, {"script.spoiler": act("hangs_at_exit")}, "--timeout", "3")
    assert run.faults == {CLEAN_EXIT: "timeout"}


@pytest.mark.parametrize(("judges_exit", "blamed"), [(True, "script.own"), (False, CLEAN_EXIT)])
def test_the_exit_of_a_cases_own_worker(cli, judges_exit, blamed):
    run = run_scripted(cli, {"script.own": act("spoils_the_exit", worker="fresh", judges_exit=judges_exit)})
    assert run.faults == {blamed: "crash"}
    assert cli.paste(run.results[blamed]["rerun"]).faults == {blamed: "crash"}


def test_the_exit_is_judged_even_if_no_worker_lived_to_it(cli):
    run = run_scripted(cli, {"script.odd": act("sends_garbage")})
    assert run.outcomes[CLEAN_EXIT] == "pass"
    assert [request["orderly"] for request in requests(cli, "quit")] == [True]


def test_a_dead_warm_parent_is_restarted(cli):
    cases = {"script.killer": act("kills_the_warm_parent"), "script.own": act("passes", worker="fresh")}
    assert run_scripted(cli, cases).code == 0
    assert len({request["pid"] for request in requests(cli, "fork")}) == 2


@pytest.mark.parametrize(("loads", "code", "tries"), [("refuse", 3, 1), ("die", 3, 3), ("die,ok", 0, 2)])
def test_only_a_death_at_the_first_load_is_tried_again(cli, loads, code, tries):
    run = run_scripted(cli, {"script.bare": act("passes", worker="unloaded")}, env={"SCRIPTED_LOADS": loads})
    assert (run.code, len(requests(cli, "load"))) == (code, tries)
    assert run.outcomes["script.bare"] == ("not_run" if code else "pass")
    assert ("SIGABRT" in run.stdout) == ("die" in loads)


@pytest.mark.long("large")
def test_a_hang_at_load_ends_the_run(cli):
    run = run_scripted(cli, {"script.one": act("passes")}, "--timeout", "1", env={"SCRIPTED_LOADS": "hang"})
    assert run.code == 3
    assert "within 20 s while loading the backend" in run.stdout


def test_repeated_deaths_at_a_later_load_stop_the_run(cli):
    cases = {"script.one": act("passes"), **{f"script.own{n}": act("passes", worker="fresh") for n in (1, 2)}}
    run = run_scripted(cli, cases, env={"SCRIPTED_LOADS": "ok,die"})
    assert (run.code, run.report["verdict"]["gate"]) == (4, "incomplete")
    assert list(run.outcomes.values()) == ["pass", "not_run", "not_run", "not_run"]
    assert len(requests(cli, "load")) == 4
