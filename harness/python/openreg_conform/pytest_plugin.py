"""`pytest --openreg-backend B` shows each case as a test.

One run of the program serves the whole session, so workers, the baseline and the reports are as on the
command line. Under pytest-xdist the controller starts it, and the other processes only read its results.
"""

import fcntl
import os
import shlex
import shutil
import tempfile
import warnings
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import Any

import pytest

from openreg_conform.background import BackgroundRun, Follower
from openreg_conform.program import HarnessError, UsageError, as_flags, list_cases

SUITE = "openreg-conform"
GATE = "gate"
OPTIONS = ("backend", "config", "baseline", "depth", "out")
FOLLOWER = pytest.StashKey[Follower]()
COUNTS_CORES = pytest.StashKey[bool]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup(SUITE, "checking a PyTorch backend")
    group.addoption("--openreg-backend", action="append", metavar="B", help="run the cases on this backend")
    group.addoption("--openreg-config", metavar="FILE", help="as --config")
    group.addoption("--openreg-baseline", metavar="FILE", help="as --baseline")
    group.addoption("--openreg-depth", metavar="DEPTH", help="as --depth")
    group.addoption("--openreg-only", action="append", metavar="GLOB", help="as --only")
    group.addoption("--openreg-out", metavar="DIR", help="as --out")
    group.addoption("--openreg-flags", default="", metavar="FLAGS", help="any others, quoted as one word")


@pytest.hookimpl(optionalhook=True, wrapper=True)
def pytest_xdist_auto_num_workers(config: pytest.Config) -> Generator[None, int, int]:
    """`-n auto` counts the host's cores, which says nothing of how many processes a device admits."""
    config.stash[COUNTS_CORES] = True
    return (yield)


def pytest_configure(config: pytest.Config) -> None:
    if any(config.getoption(f"openreg_{name}") not in (None, "") for name in (*OPTIONS, "only", "flags")):
        config.pluginmanager.register(Conformance(config), "openreg-conform-session")


class Case(pytest.Item):
    def runtest(self) -> None:
        follower = self.config.stash[FOLLOWER]
        event = follower.wait_for(self.name)
        if event is None:
            self.session.shouldfail = "openreg-conform ended early"
            pytest.fail(f"the run ended before this case:\n{follower.last_output()}", pytrace=False)
        if event.status == "skipped":
            pytest.skip(event.message)
        if event.status == "tolerated":
            pytest.xfail(event.message)
        if event.status != "passed":
            pytest.fail(event.text, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class Gate(Case):
    """Some things fail the gate and are no one case's: a stale baseline, an unmet profile, an early end."""

    def runtest(self) -> None:
        follower = self.config.stash[FOLLOWER]
        code = follower.wait_for_exit()
        output = follower.last_output()
        for line in output.splitlines():
            if line.startswith("note: "):
                warnings.warn(pytest.PytestWarning(line.removeprefix("note: ")), stacklevel=1)
        if code != 0:
            verdict = output[max(output.rfind("\nGate "), 0) :]
            pytest.fail(f"openreg-conform ended with {code}:{verdict}", pytrace=False)


class Suite(pytest.Collector):
    ids: list[str]

    def collect(self) -> Iterator[Case]:
        for id in self.ids:
            yield Case.from_parent(self, name=id)
        yield Gate.from_parent(self, name=GATE)


class Conformance:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._flags = as_flags(**{name: config.getoption(f"openreg_{name}") for name in OPTIONS})
        try:
            self._flags += shlex.split(config.getoption("openreg_flags"))
        except ValueError as error:
            raise pytest.UsageError(f"--openreg-flags: {error}") from None
        if not {"--backend", "--config", "--device-type"} & {flag.partition("=")[0] for flag in self._flags}:
            raise pytest.UsageError("the --openreg options need --openreg-backend or --openreg-config")
        self._only = as_flags(only=config.getoption("openreg_only"))
        self._run: BackgroundRun | None = None
        try:
            self._ids = list_cases(self._flags + self._only)
        except (UsageError, HarnessError) as error:
            raise pytest.UsageError(str(error)) from None
        given = getattr(config, "workerinput", {}).get("openreg_folder")
        self._owns_run = given is None
        self._folder = Path(given or tempfile.mkdtemp(prefix="openreg-conform-run-"))
        # The program removes the folders of this name that no one has locked.
        self._lock = os.open(self._folder, os.O_RDONLY)
        fcntl.flock(self._lock, fcntl.LOCK_SH)
        config.stash[FOLLOWER] = Follower(self._folder)

    def _start(self, node_ids: Sequence[str], jobs: int) -> None:
        chosen = {id.removeprefix(f"{SUITE}::") for id in node_ids}
        ids = [id for id in self._ids if id in chosen]
        # The gate alone, as --lf may select it, is about all the cases.
        if not ids and f"{SUITE}::{GATE}" in node_ids:
            ids = self._ids
        if self._run or not self._owns_run or not ids:
            return
        only = self._only if ids == self._ids else as_flags(only=ids)
        sharing = as_flags(jobs=jobs if jobs > 1 else None)
        self._run = BackgroundRun(self._folder, [*sharing, *self._flags, *only])

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Session):
            suite = Suite.from_parent(collector, name=SUITE, nodeid=SUITE)
            suite.ids = self._ids
            report.result.append(suite)
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, None, None]:
        """The gate is out of reach of -k and of plugins that reorder: it comes last when any case runs."""
        gates = [item for item in items if isinstance(item, Gate)]
        items[:] = [item for item in items if not isinstance(item, Gate)]
        yield
        if any(isinstance(item, Case) for item in items):
            items += gates

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        if not self._config.option.collectonly:
            self._start([item.nodeid for item in session.items], jobs=1)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["openreg_folder"] = str(self._folder)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        self._start(ids, jobs=1 if COUNTS_CORES in self._config.stash else len(self._config.getoption("tx")))

    def pytest_unconfigure(self) -> None:
        if self._run:
            self._run.stop()
        if self._owns_run:
            shutil.rmtree(self._folder, ignore_errors=True)
        os.close(self._lock)
