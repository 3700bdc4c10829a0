"""A config, a baseline and a case file read the same however they were typed and saved."""

import json

import jsonschema
import pytest

from tests.support.paths import REFERENCE_LIBRARY, ROOT
from tests.support.scripted import act, ids_run, scripted_flags

FOLDER = "設定 with späces"
FILES = {
    "config.json": """{
      "format": 1, // Paths are from here.
      "cases": ["more",], "baseline": "known.json",
      "capabilities": {"DTYPE": true,},
      "skip": [{"cases": "script.skipped/dtype=DTYPE", "reason": "späť 😀, ]",}, /* , ] */ ],
    }""",
    "known.json": """{"format": 1, "capabilities": ["DTYPE",],
      "failures": [{"cases": ["script.wrong/dtype=DTYPE",], "reason": "späť 😀",},],}""",
    "more/cases.json": """{"format": 1, "cases": [
      {"id": "script.wrong", "requirement": "script-holds", "probe": "guard_type",
       "parameters": {"act": "fails",}, "matrix": {"dtype": ["DTYPE",],},},
      {"id": "script.skipped", "requirement": "script-holds", "probe": "guard_type",
       "matrix": {"dtype": ["DTYPE"]}}, // The last.
    ],}""",
}


def with_config(cli, cases, *flags, **keys):
    (cli.folder / "c.json").write_text(json.dumps({"format": 1, **keys}, indent=1))
    return cli(*scripted_flags(cli, cases), "--config", "c.json", *flags)


@pytest.mark.parametrize(
    ("encoding", "newline", "dtype"),
    [
        ("utf-8", "\n", "float32"),
        ("utf-8-sig", "\r\n", "torch.float32"),
        ("utf-16", "\r\n", "Float32"),
        ("utf-16-be", "\n", "fp32"),
        ("utf-16-le", "\r", "float"),
        ("utf-32", "\n", "FP32"),
    ],
)
def test_every_spelling_reads_like_the_clean_one(cli, encoding, newline, dtype):
    (cli.folder / FOLDER / "more").mkdir(parents=True)
    for name, text in FILES.items():
        (cli.folder / FOLDER / name).write_text(
            text.replace("DTYPE", dtype), encoding=encoding, newline=newline
        )
    run = cli(*scripted_flags(cli, {"script.fine": act("passes")}), "--config", f"{FOLDER}/config.json")
    assert run.code == 0, run.output
    assert run.report["policy"]["declared"] == ["float32"]
    assert run.report["baseline"]["remarks"] == {
        "script.wrong/dtype=float32": {"reason": "späť 😀", "link": ""}
    }
    assert run.results["script.skipped/dtype=float32"]["message"] == "the config skips it: späť 😀, ]"


def test_a_skipped_case_does_not_run_and_neither_do_those_that_need_it(cli):
    cases = {
        "script.a": act("crashes"),
        "script.b": act("passes", needs=["script.a"]),
        "script.c": act("passes"),
    }
    run = with_config(cli, cases, skip=[{"cases": ["script.a"], "reason": "It resets the card."}])
    assert (run.code, ids_run(cli), run.results["script.b"]["skip"]) == (0, ["script.c"], "configured")
    assert "It resets the card." in run.results["script.b"]["message"]


def test_the_narrowest_timeout_holds(cli):
    cases = {"script.slow": act("takes_two_seconds"), "script.stuck": act("hangs")}
    run = with_config(
        cli, cases, timeouts=[{"cases": "script.slow", "seconds": 100}, {"cases": "script", "seconds": 0.5}]
    )
    assert (run.outcomes["script.slow"], run.outcomes["script.stuck"]) == ("pass", "timeout")
    assert "within 0.5 s" in run.results["script.stuck"]["message"]


def test_the_gate_s_settings_come_from_the_config(cli):
    scripted_flags(cli, {"script.one": act("passes")})
    loading = {"backend": "scripted", "python": "./scripted-python"}
    config = {
        "format": 1,
        **loading,
        "require": "core",
        "strict": True,
        "depth": "quick",
        "seed": 3,
        "with": ["oom"],
    }
    (cli.folder / "c.json").write_text(json.dumps(config))
    whole = cli("--config", "c.json", "--seed", "4", "--skip", "ops")
    assert (whole.code, whole.report["seed"], whole.report["selection"]["with"]) == (1, 4, ["oom"])
    assert whole.report["policy"] == {"require": "core", "strict": True, "declared": []}
    assert cli.paste(whole.results["copy.round_trip/dtype=float32"]["rerun"]).code == 0


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (
            {"skip": [{"cases": "scrpt.a", "reason": "r"}]},
            "c.json:5:4: /skip/0/cases: 'scrpt.a' matches no case; did you mean 'script.a'?",
        ),
        ({"skip": [{"cases": "script.a"}]}, "the key 'reason' is missing"),
        ({"timeouts": [{"cases": "script.a", "seconds": 0}]}, "not a positive number"),
        ({"require": "trianing"}, "did you mean 'training'?"),
        ({"with": ["lrge"]}, "did you mean 'large'?"),
        ({"jobs": 0}, "from 1 to 256"),
    ],
)
def test_a_slip_is_named_with_its_place(cli, keys, words):
    run = with_config(cli, {"script.a": act("passes")}, **keys)
    assert run.code == 2
    assert words in run.stderr


def test_the_doctor_drafts_a_config_that_works_from_elsewhere(cli):
    repository = cli.folder / "repository"
    (repository / "build").mkdir(parents=True)
    (repository / "build/libvendor.so").symlink_to(REFERENCE_LIBRARY)
    flags = ("--backend", "repository/build/libvendor.so", "--no-python", "--env", "A=b")
    assert cli("doctor", *flags, "--write-config", "repository/c.json").code == 0
    again = cli("doctor", *flags, "--write-config", "repository/c.json")
    assert (again.code, "exists" in again.stderr) == (2, True)

    lines = (repository / "c.json").read_text().splitlines()
    draft = json.loads("\n".join(line for line in lines if not line.lstrip().startswith("//")))
    jsonschema.validate(draft, json.loads((ROOT / "schemas/config.schema.json").read_text()))
    repository.rename(cli.folder / "moved")
    run = cli("--config", "moved/c.json", "--only", "streams.has_streams")
    assert (run.code, "streams" in run.report["policy"]["declared"], draft["environment"]) == (
        0,
        True,
        {"A": "b"},
    )
