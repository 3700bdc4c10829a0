import re

import pytest

from tests.support.paths import ROOT, WHOLE_MANUAL


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", WHOLE_MANUAL, ids=lambda page: page.name)
def test_each_link_leads_somewhere(page):
    for link in re.findall(r"(?:\]\(|\]: )(?!https:)([^)\s]+)", page.read_text()):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    listed = {ROOT / name for name in re.findall(r"docs/[\w/-]+\.md", (ROOT / "README.md").read_text())}
    assert listed == set((ROOT / "docs").rglob("*.md"))


def test_the_sources_name_only_pages_that_exist():
    folders = ("benchmarks", "cases", "cli", "cmake", "harness", "reference_backend", "reports", "scripts")
    sources = [file for name in folders for file in (ROOT / name).rglob("*.*") if file.suffix != ".pyc"]
    named = {name for file in sources for name in re.findall(rb"docs/[\w/-]+\.md", file.read_bytes())}
    assert named
    assert [name for name in named if not (ROOT / name.decode()).exists()] == []
