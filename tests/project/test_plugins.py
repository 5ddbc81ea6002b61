"""The plugins that keep the suite from passing by default. Each test runs a small suite of its own."""

import pytest

from tests.support import ROOT


@pytest.fixture
def run_suite(pytester, monkeypatch):
    """Runs a test module with one plugin, in a checkout of its own inside `pytester.path`."""
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=":")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    checkout = pytester.mkdir("checkout")
    (checkout / "pytest.ini").touch()

    def run(plugin, source, *options):
        (checkout / "test_it.py").write_text(source)
        return pytester.runpytest_subprocess("-p", f"tests.plugins.{plugin}", "-rf", *options, checkout)

    return run


CRASHES = """
import logging, sys
import pytest
from tests.servers import Process

def crash():
    logging.getLogger("rowkin.indices.scoring").error("An index failed.")

SERVICE = '''
import logging, sys
from rowkin_store import logs
logs.configure("INFO")
logging.getLogger(sys.argv[1]).error("It failed.")
'''

def log_in_a_service(logger, folder):
    assert Process([sys.executable, "-c", SERVICE, logger], folder / "log").popen.wait() == 0

def test_here(): crash()
def test_in_a_service(tmp_path): log_in_a_service("rowkin.partitions.fitting", tmp_path)
def test_outside_the_core(tmp_path): log_in_a_service("rowkin_workers.reaper", tmp_path)
def test_in_teardown(request): request.addfinalizer(crash)
@pytest.mark.provokes_crash
def test_provoked(): crash()
@pytest.mark.provokes_crash
def test_not_provoked(): pass
"""


def test_a_logged_crash_fails_the_test_in_which_it_happens(run_suite):
    result = run_suite("crashes", CRASHES)
    result.assert_outcomes(passed=3, failed=3, errors=1)
    result.stdout.fnmatch_lines(["FAILED *test_here*", "FAILED *test_in_a_service*", "FAILED *test_not_provoked*"])


@pytest.mark.parametrize(
    "source",
    [
        "def test_it(): pytest.skip()",
        "@pytest.mark.skip\ndef test_it(): pass",
        "pytest.importorskip('no_such_package')",
    ],
    ids=["call", "marker", "module"],
)
@pytest.mark.parametrize("in_ci", ["true", ""])
def test_a_skip_fails_only_in_ci(run_suite, monkeypatch, source, in_ci):
    monkeypatch.setenv("CI", in_ci)
    result = run_suite("no_skips", f"import pytest\n{source}")
    if in_ci:
        assert result.ret in (pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.INTERRUPTED)
        result.stdout.fnmatch_lines(["No test may skip in CI*"])
    else:
        result.assert_outcomes(skipped=1)


@pytest.mark.parametrize("options", [[], ["-p", "xdist.plugin", "-n", "1"]], ids=["alone", "xdist"])
def test_tests_that_need_the_shared_folder_run_or_are_counted(run_suite, pytester, options):
    source = "def test_with(shared): assert shared.is_dir()\ndef test_without(): pass"
    absent = run_suite("shared_folder", source, *options)
    absent.assert_outcomes(passed=1)
    absent.stdout.fnmatch_lines(["1 tests were deselected: they need ../shared*"])
    pytester.mkdir("shared")
    run_suite("shared_folder", source, *options).assert_outcomes(passed=2)
