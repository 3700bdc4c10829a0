"""What the manual shows as printed is what the commands print, and its generated parts are current."""

import doctest
import os
import re
from pathlib import Path

import pytest
import torch

from scripts import manual
from tests.support.paths import ROOT, WHOLE_MANUAL

TUTORIAL = ROOT / "docs/tutorial.md"
DEV = f"""#!/bin/bash
OPENREG_DEV_NO_BUILD=1 exec "{ROOT}/dev" "$1" --torch {torch.__version__[:4]} "${{@:2}}"
"""


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.M | re.S)


class Reader:
    """Types the commands of a page, one after the other."""

    def __init__(self, cli, **env):
        self.cli, self.folder, self.env = cli, cli.folder, env

    def follow(self, block):
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
            if command.startswith("cd "):
                self.folder /= command.removeprefix("cd ")
                continue
            done = self.cli.finish(
                self.cli.start("-c", command, program="bash", cwd=self.folder, env=self.env)
            )
            assert shown or done.code == 0, done.output
            # A line of dots may stand for no line at all.
            wanted = re.sub(r"^\.\.\.\n", "...", shown, flags=re.M)
            is_same = doctest.OutputChecker().check_output(wanted, done.stdout, doctest.ELLIPSIS)
            assert is_same, f"`{command}` now prints:\n{done.output}"


@pytest.mark.parametrize(
    "page",
    [page for page in WHOLE_MANUAL if page != TUTORIAL and "console" in dict(blocks(page))],
    ids=lambda page: page.name,
)
def test_printed_output(cli, page):
    (cli.folder / "dev").write_text(DEV)
    (cli.folder / "dev").chmod(0o755)
    reader = Reader(cli)
    for language, block in blocks(page):
        if language == "console":
            reader.follow(block)


@pytest.mark.long("install")
def test_the_tutorial(cli):
    site = cli.folder / "site"
    path = os.pathsep.join([str(site), os.environ.get("PYTHONPATH", "")])
    reader = Reader(cli, PIP_TARGET=site, PIP_UPGRADE=1, PYTHONPATH=path)
    kernel = Path(re.search(r"Save it as `(.*?)`", TUTORIAL.read_text())[1])
    for language, block in blocks(TUTORIAL):
        if language == "cpp":
            (reader.folder / kernel).write_text(block)
        elif language == "diff":
            old, new = (line[1:] for line in block.splitlines())
            (reader.folder / kernel).write_text((reader.folder / kernel).read_text().replace(old, new))
        else:
            reader.follow(block)


def test_the_generated_parts_are_current():
    pages = manual.render()
    assert pages
    for page, text in pages.items():
        assert page.read_text() == text, "run ./dev format"
