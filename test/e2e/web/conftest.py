import contextlib

import pytest

from harness import scripted_job
from harness.browser import Browser, launch_chromium
from harness.debugger_page import DebuggerPage


@pytest.fixture(scope="module")
def chromium():
    with launch_chromium() as launched:
        yield launched


@pytest.fixture
def browser(chromium, start_server):
    """It asks for `start_server` so that the tabs close before the servers stop."""
    with Browser(chromium) as opened:
        yield opened


@pytest.fixture
def start_job(server):
    """Starts scripted jobs with the given arguments, and kills them afterwards."""
    with contextlib.ExitStack() as jobs:
        yield lambda *arguments: jobs.enter_context(scripted_job.running(server, *arguments))


@pytest.fixture
def attach(server, browser, start_job):
    """Starts a scripted job with the given fault, and gives its page, paused at step 0."""

    def attach(fault):
        job = start_job(fault)
        page = DebuggerPage(browser.open(server, "#/debug"))
        page.job = job
        page.expect_status("Paused at step 0")
        return page

    return attach
