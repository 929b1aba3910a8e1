"""What every test shares: a folder of its own, a browser if it asks for one, and the closing count."""

import contextlib
import functools
import signal

import pytest

pytest.register_assert_rewrite("support")


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    """Each test runs in an empty folder, so it can write relative paths and look for litter."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def _start_browser():
    """Starting one takes longer than most tests of a page."""
    from support.page import browser  # after `register_assert_rewrite`

    with contextlib.ExitStack() as browsers:
        yield functools.cache(lambda name: browsers.enter_context(browser(name)))


@pytest.fixture
def page(request, _start_browser):
    """See support/page.py."""
    name = getattr(request, "param", "chromium")
    page = _start_browser(name)
    page.resize(1280, 720)
    if name == "chromium":
        page.scheme("light")
    return page


def pytest_configure():
    """A shell's background job ignores SIGINT, and every program that a test starts would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    from support.marks import thin_runtimes  # after `register_assert_rewrite`

    thin_runtimes(items)


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None or hasattr(config, "workerinput"):
        return
    passed, failed, errors, skipped = (
        len(reporter.stats.get(outcome, ())) for outcome in ("passed", "failed", "error", "skipped")
    )
    print(f"{passed} passed, {failed + errors} failed" + (f", {skipped} skipped" if skipped else ""))
