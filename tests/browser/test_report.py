"""report.html, in Chromium."""

import json
import re
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from tests.support.paths import FAULTS_LIBRARY

FAULTS = "atan2_ignores_the_second_strides,relu_turns_nan_into_zero,roll_divides_by_an_empty_size"
ATAN2, RELU, ROLL = (f"ops.aten.{name}.default/dtype=float32" for name in ("atan2", "relu", "roll"))
PASSING = "ops.aten.mm.default/dtype=float32"


@pytest.fixture(scope="module")
def run(module_cli):
    known = [{"cases": RELU, "reason": "max() drops NaN", "link": "https://example.com/7"}]
    (module_cli.folder / "known.json").write_text(json.dumps({"format": 1, "failures": known}))
    flags = (
        "--no-python",
        "--depth",
        "quick",
        "--baseline",
        "known.json",
        "--env",
        f"OPENREG_FAULT={FAULTS}",
    )
    return module_cli.check(FAULTS_LIBRARY, *flags)


@pytest.fixture
def report(run, visit):
    return lambda fragment="", **options: visit(run.folder / "report.html", fragment, **options)


def listed(page):
    return page.locator("[data-case]:visible").evaluate_all(
        "entries => entries.map(entry => entry.dataset.case)"
    )


def entry(page, id):
    return page.locator(f'[data-case="{id}"]:visible')


def test_the_first_screen(run, report):
    page = report(viewport={"width": 1280, "height": 800})
    for words in (
        "Gate failed: openreg",
        "on PyTorch",
        "Since the baseline",
        "Fix these first",
        "Requirements by area",
    ):
        expect(page.get_by_text(words).first).to_be_in_viewport()
    expect(page.locator(".profile")).to_have_text(["○ core", "○ inference", "○ training", "○ full"])
    expect(page.locator(".squares a")).to_have_count(
        sum(not each.get("detects") for each in run.report["requirements"])
    )
    causes = page.locator(".card", has_text="Fix these first").locator("tbody tr")
    counts = [int(text) for text in causes.locator("td:nth-child(2)").all_inner_texts()]
    assert (counts, sum(counts)) == (sorted(counts, reverse=True), len(run.faults))
    causes.get_by_role("link", name="aten::relu").click()
    expect(entry(page, RELU).get_by_role("link", name="https://example.com/7")).to_be_visible()


def test_a_failure_has_all_that_it_takes_to_start_the_fix(run, report):
    page = report(f"#case={ATAN2}")
    failure, result = entry(page, ATAN2), run.results[ATAN2]
    expect(failure.locator("summary")).to_be_focused()
    expect(failure.locator(".pair td")).to_have_text(
        [result["evidence"][key] for key in ("expected", "found")]
    )
    expect(failure).to_contain_text("the model just computes something else")
    expect(failure).to_contain_text("reference_backend/integration/")
    drawn = re.findall(r"M(\d+) (\d+)\.5h(\d+)", failure.locator("svg path").last.get_attribute("d"))
    wrong = {(int(row), int(start) + step) for start, row, length in drawn for step in range(int(length))}
    rows = result["evidence"]["picture"].splitlines()
    assert wrong == {(y, x) for y, row in enumerate(rows) for x, mark in enumerate(row) if mark == "#"}

    for index, text in enumerate([(run.folder / result["repro"]).read_text(), result["rerun"]]):
        failure.get_by_role("button").nth(index).click()
        expect(failure.get_by_role("button").nth(index)).to_have_text("Copied")
        assert page.evaluate("navigator.clipboard.readText()") == text
    expect(entry(report(f"#case={ROLL}"), ROLL).locator("dt", has_text="stack")).to_be_visible()


def test_every_case_has_a_link(run, report):
    page = report(f"#case={PASSING}")
    expect(entry(page, PASSING).locator("pre")).to_have_text(run.results[PASSING]["rerun"])
    expect(entry(page, PASSING)).to_be_in_viewport()
    expect(entry(page, PASSING).get_by_role("link").last).to_have_attribute("href", f"#case={PASSING}")
    expect(report("#case=no.such%").locator("#shown")).to_contain_text("No case is named no.such%")


def test_filters_live_in_the_url(run, report):
    page = report("#view=cases")
    page.get_by_label("Outcome").select_option("fail")
    page.get_by_label("Search").fill("FLOAT32 -relu")
    assert listed(page) == [ATAN2]
    assert page.url.endswith("#view=cases&outcome=fail&q=FLOAT32%20-relu")
    page.reload()
    assert (listed(page), page.get_by_label("Outcome").input_value()) == ([ATAN2], "fail")
    page.get_by_role("button", name="Clear").click()
    expect(page.locator("#shown")).to_have_text(f"{len(run.results)} of {len(run.results)} cases")
    page.get_by_role("button", name="Show more").click()
    assert len(listed(page)) == 600
    page.go_back()
    expect(page.locator("[data-case]:visible")).to_have_count(1)

    assert set(listed(report("#area=view"))) == {id for id in run.results if id.startswith("view.")}
    assert listed(report("#view=failures&outcome=expected")) == [RELU]


def test_the_matrix_shows_outcome_and_route(run, report):
    page = report("#view=operators")
    for id, text in {ATAN2: "✗ F", RELU: "x F", PASSING: "✓ N"}.items():
        expect(page.locator(f'.matrix a[href="#case={id}"]')).to_have_text(text)
    expect(page.locator("#unreached")).to_contain_text(run.report["unreached"][0])
    page.get_by_label("Search").fill("_weight_int4pack_mm left")
    expect(page.locator(".matrix tbody tr").first).to_contain_text("left out: The packed layout")
    page.get_by_label("Search").fill("")
    page.get_by_label("Route").select_option("native")
    native = {result["operator"] for result in run.results.values() if result.get("route") == "native"}
    expect(page.locator(".matrix tbody tr")).to_have_count(len(native))


def test_it_works_by_keyboard(report):
    page = report()
    page.keyboard.type("/atan2 float32")
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(entry(page, ATAN2).get_by_role("button", name="Copy").first).to_be_visible()

    page = report("#view=failures")
    page.keyboard.type("jjjk")
    expect(entry(page, listed(page)[1]).locator("summary")).to_be_focused()

    page = report("#view=operators&q=atan2")
    page.locator(".matrix a:not([tabindex])").focus()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    expect(entry(page, ATAN2.replace("32", "16")).locator("dl")).to_be_visible()


def test_each_workload_has_a_section(cli, visit):
    flags = ("--no-python", "--env", "OPENREG_FAULT=reduced_few_operators")
    run = cli.check(FAULTS_LIBRARY, *flags, only=["workload.cnn_*"])
    cards = visit(run.folder / "report.html", "#view=workloads").locator(".card:visible")
    expect(cards.locator("h3")).to_have_text(["cnn_inference", "cnn_training"])
    expect(cards.first).to_contain_text("cannot run")
    missing = [entry["operator"] for entry in run.report["workloads"][0]["missing"]]
    expect(cards.first.locator("code")).to_have_text(missing)


def test_capabilities_and_what_did_not_run(report):
    page = report("#view=capabilities")
    expect(page.locator("tr:visible", has_text="multi_device")).to_contain_text("present")
    page.get_by_role("link", name="Did not run").click()
    expect(
        page.get_by_text("needs Python, and this run has none", exact=True).locator("visible=true")
    ).to_be_visible()


@pytest.mark.parametrize("fragment", ["", f"#case={ROLL}", "#view=cases", "#view=operators", "#view=not-run"])
def test_a_narrow_dark_screen(report, fragment):
    page = report(fragment, viewport={"width": 360, "height": 700}, color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 20, 24)")


def test_it_reads_well_under_the_policy_of_jenkins(run, browser):
    policy = {"Content-Security-Policy": "sandbox; default-src 'none'; img-src 'self'; style-src 'self';"}
    page = browser.new_page()
    page.route("**", lambda route: route.fulfill(path=run.folder / "report.html", headers=policy))
    page.goto("http://jenkins.invalid/report.html")
    text = page.inner_text("body")
    page.close()
    assert text.startswith("✗ Gate failed: openreg")
    assert [id for id in run.faults if id not in text] == []
    assert run.results[ATAN2]["rerun"] in text
    assert "Clear" not in text


def test_the_badge(run):
    badge = ElementTree.parse(run.folder / "badge.svg").getroot()
    assert re.fullmatch(r"openreg-conform: failed, \d+/\d+", badge.get("aria-label"))
