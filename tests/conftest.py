import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support.cli import Cli  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="also run the tests marked long")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--long"):
        return
    for item in items:
        if item.get_closest_marker("long"):
            item.add_marker(pytest.mark.skip(reason="runs only with --long"))


@pytest.fixture
def cli(tmp_path):
    """Runs openreg-conform in the test's own folder."""
    return Cli(tmp_path)


@pytest.fixture(scope="module")
def module_cli(tmp_path_factory):
    """The same, for a run that several tests of a module read."""
    return Cli(tmp_path_factory.mktemp("module"))
