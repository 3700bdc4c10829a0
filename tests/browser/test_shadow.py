"""The page of a shadowed program."""

import sys

from playwright.sync_api import expect

PROGRAM = """\
import torch
from torch import nn
name = "<img src=x onerror=alert(1)>"
model = nn.Sequential(nn.Linear(6, 8)).to("openreg")
model.add_module(name, nn.LayerNorm(8).to("openreg"))
for scale in (1, 2, 5000):
    scores = model(torch.linspace(-scale, scale, 30).view(5, 6).to("openreg"))
    scores.square().sum().backward()
    print(scores.sum(0)[0].item())
"""


def test_it_leads_with_the_first_wrong_call_and_plots_the_drift(cli, visit):
    (cli.folder / "program.py").write_text(PROGRAM)
    backend = ("--backend", "openreg_faults", "--env", "OPENREG_FAULT=layer_norm_saturates_its_squares")
    run = cli("shadow", *backend, "--", sys.executable, "program.py")
    page = visit(run.folder / "report.html")

    first = page.locator(".card").first
    expect(first).to_contain_text("in <img src=x onerror=alert(1)> (LayerNorm) at program.py:7, step 3")
    steps = page.get_by_role("img", name="Drift by step").locator(".forward circle")
    heights = [circle.bounding_box()["y"] for circle in steps.all()]
    assert len(heights) == 3 and heights[2] < min(heights[:2]) - 30
    expect(page.get_by_role("img", name="Drift by module").locator(".backward circle").first).to_be_visible()
    expect(page.get_by_text("floats read at program.py:9")).to_be_visible()
    expect(page.get_by_role("link", name="Capabilities")).to_be_hidden()

    first.get_by_role("link").click()
    expect(page.locator("details[open] dt", has_text="inputs")).to_be_visible()
    narrow = visit(run.folder / "report.html", viewport={"width": 380, "height": 700})
    assert narrow.evaluate("document.documentElement.scrollWidth") <= 380
