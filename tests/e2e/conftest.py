"""The environment of every end-to-end test."""

import os
import shutil

import pytest

import chance
import readers
from harness import SANITIZER_STATUS

# Asks tests/second_try.sh to run the failed tests again.
ONLY_NEAR_MISSES_STATUS = 75
# More than these in one run are no chance.
MOST_NEAR_MISSES = 5


def pytest_configure():
    # Tests that want a debuginfod server or a sudo caller name their own.
    for name in ("DEBUGINFOD_URLS", "SUDO_UID", "SUDO_GID", "SUDO_USER"):
        os.environ.pop(name, None)
    os.environ.setdefault("ASAN_OPTIONS", f"exitcode={SANITIZER_STATUS}")
    os.environ.setdefault("UBSAN_OPTIONS", f"exitcode={SANITIZER_STATUS}:print_stacktrace=1")
    os.environ.setdefault("G_SLICE", "always-malloc")


@pytest.fixture(scope="session", autouse=True)
def redis_server_on_path(tmp_path_factory):
    """The redis-server package adds only a service, and this link to a program in redis-tools."""
    folder = tmp_path_factory.mktemp("bin")
    program = shutil.which("redis-check-rdb")
    if program:
        (folder / "redis-server").symlink_to(program)
    os.environ["PATH"] += os.pathsep + str(folder)


@pytest.fixture(scope="session", autouse=True)
def own_caches(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("caches"))


@pytest.fixture(scope="session")
def browser():
    """One Chromium for all tests of the report."""
    with readers.chromium("report.mjs") as driven:
        yield driven


def forbid_skipping(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"skipped, which CI does not allow: {report.longrepr}"
        # pytest would not count an expected failure towards its exit status.
        vars(report).pop("wasxfail", None)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(call):
    report = (yield).get_result()
    report.is_near_miss = bool(call.excinfo and call.excinfo.errisinstance(chance.NearMiss))
    forbid_skipping(report)


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    forbid_skipping((yield).get_result())


@pytest.hookimpl(trylast=True)
def pytest_runtest_call():
    """Runs after the test, and only if that has raised nothing."""
    chance.raise_near_misses()


@pytest.hookimpl(trylast=True)
def pytest_runtest_teardown():
    """Those of a test that failed outright must not pass to the next."""
    chance.raise_near_misses()


def pytest_sessionfinish(session):
    outcomes = session.config.pluginmanager.get_plugin("terminalreporter").stats
    failures = [*outcomes.get("failed", []), *outcomes.get("error", [])]
    ran_all = session.exitstatus == pytest.ExitCode.TESTS_FAILED and not session.shouldfail
    are_near = all(getattr(report, "is_near_miss", False) for report in failures)
    if ran_all and are_near and 0 < len(failures) <= MOST_NEAR_MISSES:
        session.exitstatus = ONLY_NEAR_MISSES_STATUS
