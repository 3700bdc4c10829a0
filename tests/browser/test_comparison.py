"""compare.html, in Chromium."""

from playwright.sync_api import expect

from tests.support.scripted import act, run_scripted, set_acts


def test_two_runs_side_by_side(cli, visit):
    cases = {"script.same": act("passes"), "script.broke": act("passes")}
    run_scripted(cli, cases, "--out", "old")
    set_acts(cli, {"script.broke": "fails"})
    run_scripted(cli, cases, "--out", "new")
    file = cli("compare", "old", "new", "--out", "both").folder / "compare.html"

    page = visit(file)
    rows = page.locator("tbody tr:visible")
    expect(rows.locator("td")).to_have_text(["regression", "script.broke", "✓ pass", "✗ fail it is wrong"])
    page.get_by_label("Differences only").uncheck()
    expect(rows).to_have_count(3)
    page.get_by_label("Search").fill("script")
    page.reload()
    expect(rows).to_have_count(2)
    expect(visit(file, "#case=script.same").get_by_text("script.same")).to_be_visible()
    expect(visit(file, java_script_enabled=False).locator("tbody tr:visible")).to_have_count(1)
