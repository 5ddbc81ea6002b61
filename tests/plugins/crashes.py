"""A crash that the core survives fails the test in which it happens.

The core logs an index or a fit that raises, reports it as null or skipped, and carries on. A test could therefore
pass on nulls alone. This plugin reads the core's log, both in this process and in the services that tests start.
A test that causes a crash on purpose has the marker `provokes_crash`, and fails if there is none.
"""

import logging

import pytest

from tests.servers import Process, logged_crashes


class CrashLog(logging.Handler):
    def __init__(self):
        super().__init__(logging.ERROR)
        self._crashes = []
        self._bytes_read = {}

    def emit(self, record):
        self._crashes.append(self.format(record))

    def take(self):
        """The crashes since the last call."""
        for path in Process.logs:
            self._crashes += logged_crashes(self._new_lines(path))
        crashes = self._crashes
        self._crashes = []
        return crashes

    def _new_lines(self, path):
        if not path.exists():
            return ""
        start = self._bytes_read.get(path, 0)
        with path.open("rb") as log:
            log.seek(start)
            lines, newline, _unfinished = log.read().rpartition(b"\n")
        self._bytes_read[path] = start + len(lines) + len(newline)
        return lines.decode(errors="replace")


CRASH_LOG = CrashLog()


def pytest_configure(config):
    config.addinivalue_line("markers", "provokes_crash: the test makes an index or a fit raise on purpose")
    logging.getLogger("rowkin").addHandler(CRASH_LOG)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    try:
        yield
    finally:  # A test that has failed anyway must not leave its crashes to the next.
        crashes = CRASH_LOG.take()
    if not item.get_closest_marker("provokes_crash"):
        _fail_on(crashes)
    elif not crashes:
        pytest.fail("The test is marked `provokes_crash`, but no crash was logged.", pytrace=False)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item):
    """A job may go on after the test's last line, until its service is stopped."""
    try:
        yield
    finally:
        crashes = CRASH_LOG.take()
    if not item.get_closest_marker("provokes_crash"):
        _fail_on(crashes)


def _fail_on(crashes):
    if crashes:
        pytest.fail(f"The core survived {len(crashes)} crashes. The first:\n{crashes[0]}", pytrace=False)
