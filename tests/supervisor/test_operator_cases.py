"""What the supervisor does for operator cases, against a host whose operators follow a script."""

import json

from tests.support.scripted import requests, write_scripted_python

NEGATIVE_BIT = "copy.lazy_source/bit=negative,dtype=float32,direction=within"


def run_operators(cli, calls, *flags, dtypes=("float32",)):
    """`calls` has the one call of each operator of the namespace `script`."""
    write_scripted_python(cli)
    entries = [
        {"operator": f"script::{name}", "dtypes": dtypes, "calls": [call]} for name, call in calls.items()
    ]
    (cli.folder / "cases").mkdir(exist_ok=True)
    (cli.folder / "cases/ops.json").write_text(json.dumps({"format": 1, "operators": entries}))
    flags = ["--python", "./scripted-python", "--cases", "cases", "--depth", "quick", *flags]
    return cli.check("scripted", *flags, only=["ops.script.*"])


def case(name, dtype="float32"):
    return f"ops.script.{name}.default/dtype={dtype}"


def facts(**fields):
    return {"act": "reports_facts", "facts": json.dumps(fields)}


def lost(*steps, **how):
    return {"act": "is_lost_in_calls", "steps": steps, **how}


def searches_sent(cli, id):
    return [request["search"] for request in requests(cli, "run") if request["id"] == id]


def test_facts_reach_the_report_and_reached_only_the_journal(cli):
    run = run_operators(cli, {"a": facts(calls=7, route="native", reached=["aten::first"], waived=True)})
    result = run.results[case("a")]
    assert [result[key] for key in ("operator", "calls", "route", "waived")] == [
        "script::a",
        7,
        "native",
        True,
    ]
    assert "reached" not in result
    assert [line["reached"] for line in run.journal() if line.get("id") == case("a")] == [["aten::first"]]
    assert run.report["unreached"] == ["aten::second.out"]
    assert run.code == 0


def test_the_worker_is_told_of_capabilities_bounds_and_fallbacks(cli):
    bound = {"relative": 0.5, "absolute": 0, "reason": "A table."}
    config = {"format": 1, "bounds": [{"operators": "script::a", **bound}], "capabilities": {"int8": False}}
    (cli.folder / "c.json").write_text(json.dumps(config))
    run = run_operators(cli, {"a": {}, "b": {}}, "--config", "c.json", "--no-fallback")
    first, _ = (request for request in requests(cli, "run") if request["id"].startswith("ops."))
    (tolerance,) = requests(cli, "configure")[0]["tolerances"]
    assert bound.items() <= tolerance.items()
    assert first["parameters"]["no_fallback"]
    assert (first["capabilities"][NEGATIVE_BIT], first["capabilities"]["int8"]) == (True, False)
    assert "--depth quick --no-fallback" in run.results[case("a")]["rerun"]


def test_a_worker_chooses_neither_names_nor_paths_nor_sizes(cli):
    claims = {"operator": "x::y", "group": "mine", "repro": "../out.py", "through": ["<b>"], "waived": True}
    calls = {
        "a": facts(outcome="fail", script="pass\n", **claims),
        "b": facts(outcome="fail", script="#" * 2**21),
    }
    run = run_operators(cli, calls)
    result = run.results[case("a")]
    assert (result["operator"], result["group"], result["waived"]) == ("script::a", "script::a", False)
    assert (result["repro"], "through" in result) == ("repro/script.a.default-float32.py", False)
    assert "repro" not in run.results[case("b")]


def test_calls_that_crash_the_cpu_are_left_out(cli):
    run = run_operators(cli, {"a": lost("cpu 3", "cpu 12")})
    assert (run.code, run.outcomes[case("a")]) == (0, "pass")
    assert "2 calls left out" in run.results[case("a")]["message"]
    assert searches_sent(cli, case("a"))[-1]["avoid"] == [3, 12]


def test_one_fault_of_the_cpu_in_many_calls_leaves_the_rest_checked(cli):
    run = run_operators(cli, {"a": lost(*(f"cpu {number}" for number in range(12)))})
    assert (run.outcomes[case("a")], run.results[case("a")]["message"][:17]) == ("pass", "12 calls left out")


def test_a_cpu_kernel_that_keeps_crashing_skips_the_case(cli):
    run = run_operators(cli, {"a": lost(*(f"cpu {number}" for number in range(30))), "b": {}})
    assert (run.code, run.results[case("a")]["skip"], run.faults) == (0, "environment", {})


def test_a_cpu_crash_in_shrinking_does_not_hide_the_failure(cli):
    assert run_operators(cli, {"a": lost("cpu 3", shrinking=True)}).faults == {case("a"): "fail"}


def test_a_crash_is_pinned_on_its_call_and_the_run_goes_on(cli):
    run = run_operators(cli, {"a": lost("cpu 1", "device 5"), "b": {}})
    result = run.results[case("a")]
    assert (run.faults, run.outcomes[case("b")]) == ({case("a"): "crash"}, "pass")
    assert (result["evidence"]["step"], result["evidence"]["signal"]) == ("the call 5", "SIGABRT")
    title, rest = run.report["script_opening"].split("\n", 1)
    script = (run.folder / result["repro"]).read_text()
    assert script.startswith(f"{title}\n\n\ndef reproduce():\n    check(5)\n")
    assert script.endswith(f"{rest}reproduce()\n")


def test_a_death_on_the_cpu_is_the_backends_unless_it_repeats_without_it(cli):
    run = run_operators(cli, {"a": lost("driver 3")})
    assert (run.code, run.faults) == (1, {case("a"): "crash"})
    assert "does not happen with no backend" in run.results[case("a")]["message"]


def test_a_case_goes_on_after_a_crash_within_a_limit(cli):
    calls = {"a": lost("device 5", "device 8"), "b": lost(*(f"device {number}" for number in range(3, 12)))}
    run = run_operators(cli, calls)
    few, many = run.results[case("a")], run.results[case("b")]
    assert ([finding["key"] for finding in few["findings"]], few["calls"]) == (
        ["crash:kind5", "crash:kind8"],
        9,
    )
    scripts = [(run.folder / finding["repro"]).read_text() for finding in few["findings"]]
    assert [script.splitlines()[4].strip() for script in scripts] == ["check(5)", "check(8)"]
    assert (len(many["findings"]), "stopped after it had cost 4 workers" in many["message"]) == (4, True)


def test_a_crash_is_shrunk_from_one_worker_to_the_next(cli):
    run = run_operators(cli, {"a": lost("device 5", smallest=2), "b": lost("device 99", smallest=0)})
    assert run.faults == {case("a"): "crash", case("b"): "crash"}
    # The second meets the limit on workers.
    assert [run.results[id]["script"] for id in run.faults] == ["check(2)\n", "check(75)\n"]
    assert run.outcomes["process.clean_exit"] == "pass"


def test_a_timeout_blocks_the_other_dtypes(cli):
    calls = {"a": lost("device 3", hangs=True, smallest=0), "b": {}}
    run = run_operators(cli, calls, "--timeout", "2", dtypes=["float32", "int64"])
    blocked = run.results[case("a", "int64")]
    assert (run.faults, run.outcomes[case("b", "int64")]) == ({case("a"): "timeout"}, "pass")
    assert run.results[case("a")]["script"] == "check(3)\n"
    assert (blocked["outcome"], blocked["cause"], blocked["operator"]) == ("blocked", case("a"), "script::a")


def test_failures_with_one_cause_are_one_group(cli):
    wrong = facts(
        outcome="fail",
        route="fallback",
        variant="'self' is transposed",
        trigger="an input is transposed",
        message="wrong",
    )
    run = run_operators(cli, {f"n{number}": wrong for number in range(10)})
    group = "fallback operators, when an input is transposed"
    assert {run.results[id]["group"] for id in run.faults} == {group}
    assert {line["id"]: line.get("group") for line in run.journal()[1:]}[case("n0")] == group
    assert sum(len(searches_sent(cli, id)) for id in run.faults) == 10 + 3
    title = "fallback operators fail when an input is transposed"
    assert (case("n9") in run.stdout.split("Gate failed")[0], title in run.stdout) == (False, True)
    assert all(title in (run.folder / name).read_text() for name in ("summary.md", "report.html"))


def test_the_cost_of_a_badly_broken_backend_is_capped(cli):
    run = run_operators(cli, {f"n{number:03}": {"act": "fails"} for number in range(105)})
    sent = [searches_sent(cli, id) for id in run.faults]
    assert [runs[0]["shrink"] for runs in sent] == [True] * 100 + [False] * 5
    assert sum(map(len, sent)) == 105 + 60


def test_every_crash_runs_again_alone_however_many_cases_failed(cli):
    calls = {f"a{number:02}": {"act": "fails"} for number in range(61)}
    calls |= {f"b{number}": {"act": "crashes"} for number in range(9)}
    run = run_operators(cli, calls)
    crashed = [id for id, outcome in run.faults.items() if outcome == "crash"]
    assert [searches_sent(cli, id)[-1]["shrink"] for id in crashed] == [False] * 9


def test_scripts_are_replaced_by_a_run_and_written_again_by_report(cli):
    run = run_operators(cli, {"a": facts(outcome="fail", script="pass\n")})
    script = run.folder / run.results[case("a")]["repro"]
    text = script.read_text()
    run.results[case("a")]["repro"] = "../escaped.py"
    (cli.folder / "edited.json").write_text(json.dumps(run.report))
    assert cli("report", "edited.json", "--out", "again").code == 0
    assert [file.read_text() for file in (cli.folder / "again").rglob("*.py")] == [text]
    assert list(cli.folder.rglob("escaped.py")) == []

    own = script.with_name("my_own.py")
    own.write_text("pass\n")
    run_operators(cli, {"a": {}})
    assert list(script.parent.iterdir()) == [own]
