"""What a backend or a user wrote stays text in every page."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.scripted import act, run_scripted

MARKUP = "</script><img src=//example.com/x onerror=alert(1)><!--<script>{{style}}\"'&lt;"
HOSTILE = MARKUP + "\x1b[31m\x00\u202e\u2028"


@pytest.fixture(scope="module")
def folder(module_cli):
    """Every free text of a real report is replaced, and the pages are made from that."""
    cli = module_cli
    entries = [{"cases": "script.wrong", "reason": HOSTILE, "link": "javascript:alert(2)"}, {"cases": MARKUP}]
    (cli.folder / "known.json").write_text(json.dumps({"format": 1, "failures": entries}))
    cases = {"script.wrong": act("fails"), "script.absent": act("is_absent"), "script.fine": act("passes")}
    report = run_scripted(cli, cases, "--baseline", "known.json", "--out", "old").report
    report |= {"command": HOSTILE, "script_opening": HOSTILE, "unreached": [HOSTILE]}
    report["backend"]["name"] = report["host"]["torch_version"] = HOSTILE
    for requirement in report["requirements"]:
        requirement |= dict.fromkeys(["statement", "why", "advice", "reference"], HOSTILE)
    for result in report["results"]:
        result |= dict.fromkeys(["message", "rerun", "operator", "group", "variant", "script"], HOSTILE)
        result["evidence"] = dict.fromkeys(
            ["step", "expected", "found", "picture", "stack", "output"], HOSTILE
        )
    report["results"][2] |= {
        "id": f"ops.{MARKUP}",
        "area": "ops",
        "outcome": "crash",
        "repro": "javascript:alert(3)",
    }
    (cli.folder / "hostile.json").write_text(json.dumps(report))
    assert cli("report", "hostile.json", "--out", "new").code == 0
    cli("compare", "old", "new", "--out", "new")
    return cli.folder / "new"


def assert_inert(page):
    assert page.locator("img").count() == 0
    links = page.locator("a").evaluate_all("links => links.map(link => link.protocol)")
    assert set(links) == {"file:"}
    assert not {"\x1b", "\x00", "\u202e"} & set(page.inner_text("body"))


@pytest.mark.parametrize("view", ["overview", "failures", "cases", "operators", "not-run", "requirements"])
def test_in_the_report(visit, folder, view):
    page = visit(folder / "report.html", f"#view={view}")
    page.locator("details").evaluate_all("all => all.forEach(details => details.open = true)")
    expect(page.locator("h1")).to_contain_text(MARKUP)
    expect(page.locator("main > section:visible")).to_contain_text(MARKUP)
    assert page.title().startswith(f"Gate failed: {MARKUP}")
    assert_inert(page)


def test_in_a_baseline_s_remarks_and_the_url(visit, folder):
    page = visit(folder / "report.html", "#case=script.wrong")
    expect(page.get_by_text("javascript:alert(2)", exact=True)).to_be_visible()
    page = visit(folder / "report.html", "#view=cases&case=<img src=x onerror=alert(4)>&q=%E0%A4%A")
    assert_inert(page)


def test_in_the_comparison(visit, folder):
    page = visit(folder / "compare.html")
    expect(page.locator("tbody")).to_contain_text(MARKUP)
    assert_inert(page)
