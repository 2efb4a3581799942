"""What every page has: the bar, themes, keys, the token, and a server that goes away."""

import time

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.client


def test_the_page_works_under_a_prefix(start_server, browser):
    server = start_server("--url-path-prefix", "/team/board")
    tab = browser.open(server)
    tab.click(tab.role("link", "Debugger"))
    expect(tab.page).to_have_title("Debugger · stepscope")
    tab.settle()
    tab.page.go_back()
    expect(tab.role("link", "Runs")).to_have_attribute("aria-current", "page")


def test_the_theme_follows_the_system_until_one_is_chosen(server, browser):
    tab = browser.open(server)
    root = tab.page.locator("html")
    tab.page.emulate_media(color_scheme="dark")
    expect(root).to_have_attribute("data-theme", "dark")
    tab.click("Switch between the light and dark theme")
    tab.page.reload()
    expect(root).to_have_attribute("data-theme", "light")


def test_the_palette_and_the_help(server, browser):
    tab = browser.open(server, "#/nowhere")
    expect(tab.text("There is no such page")).to_be_visible()
    tab.press("Control+k")
    expect(tab.role("combobox", "Type a command")).to_be_focused()
    tab.audit("palette")
    tab.type("go debug")
    tab.press("Enter")
    expect(tab.page).to_have_title("Debugger · stepscope")

    tab.press("?")
    tab.role("checkbox", "Use single-letter keys").uncheck()
    tab.audit("help")
    tab.press("Escape")
    expect(tab.role("dialog")).to_have_count(0)
    tab.press("?")
    tab.press("Control+k")
    expect(tab.role("dialog")).to_have_accessible_name("Commands")


def test_a_lost_server_shows_a_banner_until_it_is_back(start_server, browser):
    server = start_server()
    tab = browser.open(server, "#/debug")
    tab.allow("net::ERR_")
    expect(tab.page).to_have_title("Debugger · stepscope")
    tab.settle()
    server.kill()
    banner = tab.text("The page keeps trying")
    expect(banner).to_be_visible()
    tab.audit("server-lost")
    start_server("--port", server.port)
    expect(banner).to_be_hidden()


@pytest.fixture
def locked(start_server, tmp_path):
    (tmp_path / "token").write_text("open+sesame-0123456789\n")
    return start_server("--token-file", tmp_path / "token")


def test_the_page_asks_for_the_token(locked, browser):
    tab = browser.open(locked, "#/debug")
    tab.allow("401")
    field = tab.role("dialog").get_by_label("Token", exact=True)
    field.fill("wrong")
    tab.click("Sign in")
    expect(tab.role("dialog").get_by_role("alert")).to_contain_text("token")
    tab.audit("token")
    field.fill("open+sesame-0123456789")
    tab.press("Enter")
    expect(tab.role("dialog")).to_have_count(0)
    assert tab.page.evaluate("fetch('api/v1/info').then((reply) => reply.status)") == 200


def test_the_cookie_lasts_as_the_form_says_until_one_signs_out(locked, browser):
    tab = browser.open(locked, "#token=open+sesame-0123456789")
    tab.allow("401")
    expect(tab.role("button", "Sign out")).to_be_visible()
    (cookie,) = tab.page.context.cookies()
    assert round((cookie["expires"] - time.time()) / 86400) == 30
    tab.click("Sign out")
    expect(tab.role("dialog")).to_contain_text("for 30 days")
    assert tab.page.context.cookies() == []


def test_a_token_in_the_address_is_used_and_removed(locked, browser):
    tab = browser.open(locked, "#token=open+sesame-0123456789")
    expect(tab.role("link", "Runs")).to_be_visible()
    assert tab.address == "#/runs"
    assert tab.page.evaluate("fetch('api/v1/info').then((reply) => reply.status)") == 200
