import contextlib
import fcntl
import os
import shutil
import subprocess
import sys

import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support.cli import Cli  # noqa: E402
from tests.support.warm_cli import WarmCli, WarmHosts  # noqa: E402


def pytest_addoption(parser):
    parser.addoption(
        "--parts",
        default="default",
        help="the parts to run, between commas: `default`, and those that `long` marks name",
    )


def part_of(item):
    mark = item.get_closest_marker("long")
    return mark.args[0] if mark else "default"


def pytest_collection_modifyitems(config, items):
    parts = config.getoption("--parts").split(",")
    config.hook.pytest_deselected(items=[item for item in items if part_of(item) not in parts])
    # A slow test that began last would leave the other cores idle.
    items[:] = sorted(
        (item for item in items if part_of(item) in parts),
        key=lambda item: item.get_closest_marker("early") is None,
    )


@pytest.fixture(autouse=True)
def memory_lock(request, tmp_path_factory):
    """A test marked `much_memory` takes up to 17 GB, so no two of them run at once."""
    with contextlib.ExitStack() as stack:
        if request.node.get_closest_marker("much_memory"):
            lock = stack.enter_context((tmp_path_factory.getbasetemp().parent / "memory.lock").open("w"))
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@pytest.fixture(scope="session")
def warm_hosts(tmp_path_factory):
    with contextlib.closing(WarmHosts(tmp_path_factory.mktemp("warm"))) as hosts:
        yield hosts


def cli_in(folder, request):
    if request.node.get_closest_marker("warm"):
        return WarmCli(folder, request.getfixturevalue("warm_hosts"))
    return Cli(folder)


@pytest.fixture
def cli(tmp_path, request):
    """Runs openreg-conform in the test's own folder."""
    return cli_in(tmp_path, request)


@pytest.fixture(scope="module")
def module_cli(tmp_path_factory, request):
    """The same, for a run that several tests of a module read."""
    return cli_in(tmp_path_factory.mktemp("module"), request)


@pytest.fixture(scope="session")
def with_frameworks(tmp_path_factory):
    """The environment of a program that imports transformers or accelerate."""
    folder = tmp_path_factory.mktemp("frameworks") / "site-packages"
    install = ["uv", "pip", "install", "-q", "--python", sys.executable, "--target", folder]
    subprocess.run([*install, "transformers", "psutil"], check=True)
    # It would bring a PyTorch of its own.
    subprocess.run([*install, "--no-deps", "accelerate"], check=True)
    # PyTorch keeps the one that it was built for.
    for copy in folder.glob("numpy*"):
        shutil.rmtree(copy)
    return {"PYTHONPATH": f"{os.environ['PYTHONPATH']}:{folder}"}
