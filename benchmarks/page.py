"""The size of report.html, and the time until it answers, for a default run and for ten times its results."""

import json
import shutil
import time
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from benchmarks.measure import RUN, Bench

TIMES = 10


def multiply(bench: Bench, run: Path, out: Path) -> None:
    report = json.loads((run / "report.json").read_text())
    results = []
    for copy in range(TIMES):
        for result in report["results"]:
            name, slash, matrix = result["id"].partition("/")
            renamed = {"id": f"{name}{copy}{slash}{matrix}"}
            renamed["rerun"] = result["rerun"].replace(result["id"], renamed["id"])
            renamed |= {"operator": f"{result['operator']}{copy}"} if "operator" in result else {}
            results.append(result | renamed)
    out.mkdir()
    (out / "report.json").write_text(json.dumps(report | {"results": results}))
    bench.cost("openreg-conform", "report", out)


def first_use(browser: Browser, file: Path) -> float:
    """From opening the file until a search has shown its first case."""
    page = browser.new_page()
    start = time.perf_counter()
    page.goto(file.as_uri() + "#q=softmax")
    page.locator("#cases summary").first.wait_for()
    seconds = time.perf_counter() - start
    page.close()
    return seconds


def run(bench: Bench) -> None:
    chromium = shutil.which("chromium")
    if not chromium:
        print("  not measured; it needs chromium on PATH")
        return
    default, larger = bench.folder / "page", bench.folder / "larger-page"
    bench.cost(*RUN, "--out", default)
    multiply(bench, default, larger)
    small, large = default / "report.html", larger / "report.html"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        short = bench.best(lambda: first_use(browser, small))
        long = bench.best(lambda: first_use(browser, large))
    megabytes, more = small.stat().st_size / 1e6, large.stat().st_size / 1e6
    bench.show(
        "the default run's report.html", megabytes / 5, "5 MB", at_most=1, detail=f"{megabytes:.2f} MB"
    )
    bench.show_against_import("its time to first use", short)
    bench.show(
        "size, with ten times the results",
        more / megabytes,
        "the default",
        at_most=TIMES,
        detail=f"{more:.2f} MB",
    )
    bench.show(
        "time, with ten times the results", long / short, "the default", at_most=TIMES, detail=f"{long:.3f} s"
    )
