import pytest

from harness.browser import Browser, launch_chromium


@pytest.fixture(scope="module")
def chromium():
    with launch_chromium() as launched:
        yield launched


@pytest.fixture
def browser(chromium, start_server):
    """It asks for `start_server` so that the tabs close before the servers stop."""
    with Browser(chromium) as opened:
        yield opened
