"""Tests that need the reference material in `../shared`, which is not part of the repository.

A test that takes the fixture `shared` gets the marker `needs_shared`. It runs whenever the folder is there. Otherwise
it is deselected, and the summary says so.
"""

import pytest

DESELECTED = pytest.StashKey[int]()


def _folder(config):
    return config.rootpath.parent / "shared"


@pytest.fixture
def shared(pytestconfig):
    """The folder's path."""
    return _folder(pytestconfig)


def pytest_configure(config):
    config.addinivalue_line("markers", "needs_shared: the test reads ../shared, and is deselected without it")
    config.stash[DESELECTED] = 0


def pytest_itemcollected(item):
    if "shared" in item.fixturenames:
        item.add_marker("needs_shared")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if _folder(config).is_dir():
        return
    deselected = [item for item in items if item.get_closest_marker("needs_shared")]
    items[:] = [item for item in items if item not in deselected]
    config.hook.pytest_deselected(items=deselected)
    config.stash[DESELECTED] = len(deselected)
    if hasattr(config, "workeroutput"):
        config.workeroutput["needs_shared"] = len(deselected)


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    """Under xdist each worker collects the same tests, and the process that writes the summary collects none."""
    output = getattr(node, "workeroutput", {})  # A worker that crashed has none.
    if "needs_shared" in output:
        node.config.stash[DESELECTED] = output["needs_shared"]


def pytest_terminal_summary(terminalreporter, config):
    count = config.stash[DESELECTED]
    if count:
        terminalreporter.write_line(
            f"{count} tests were deselected: they need ../shared, which is absent.", yellow=True
        )
