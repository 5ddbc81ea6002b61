"""With `CI=true` a skip is a failure, so that a missing program or package cannot hide a test."""

import os

import pytest


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    report = yield
    return _failed_if_skipped(report)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    report = yield
    return _failed_if_skipped(report)


def _failed_if_skipped(report):
    is_expected_failure = hasattr(report, "wasxfail")  # pytest reports these as skipped too.
    if os.environ.get("CI") == "true" and report.skipped and not is_expected_failure:
        _file, _line, reason = report.longrepr
        report.outcome = "failed"
        report.longrepr = f"No test may skip in CI. {reason}"
    return report
