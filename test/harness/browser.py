"""The web page in the system's Chromium, used as a person would use it."""

import contextlib
import functools
import os
import shutil
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from harness.server import PATIENCE, ROOT, until

AXE = ROOT / "clients/web/node_modules/axe-core/axe.min.js"
WIDE, NARROW = {"width": 1440, "height": 900}, {"width": 1024, "height": 768}
RUN_AXE = """async () => {
    const tags = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"];
    const { violations } = await axe.run({ runOnly: tags, resultTypes: ["violations"], preload: false });
    return violations.flatMap(({ id, nodes }) => nodes.map((n) => `${id}: ${n.html} ${n.failureSummary}`));
}"""
TIMEOUT_MS = 1000 * float(os.environ.get("BROWSER_PATIENCE", PATIENCE / 2))


@contextlib.contextmanager
def launch_chromium():
    """CHROMIUM names the program, where it is not `chromium` on the PATH."""
    program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    assert program, "the browser tests need Chromium"
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=program, args=["--disable-gpu", "--disable-quic"]
        )
        with contextlib.closing(chromium):
            yield chromium


@functools.cache
def _axe_source():
    return AXE.read_text()


class Tab:
    """Counts the clicks and keys of a journey, and notes console errors and requests to other places."""

    def __init__(self, page, base):
        self.page, self.base = page, base
        self.clicks = self.keys = 0
        self.problems = []
        self.expected = ["api/v1/sessions)"]
        page.on("console", self._on_console)
        page.on("pageerror", lambda error: self.problems.append(f"uncaught: {error.stack or error}"))
        page.on("request", self._on_request)

    def _on_console(self, message):
        if message.type == "error":
            self.problems.append(f"{message.text} ({message.location['url']})")

    def _on_request(self, request):
        if not request.url.startswith((self.base, "blob:", "data:")):
            self.problems.append(f"a request outside {self.base}: {request.url}")

    def allow(self, *texts):
        """Console errors that hold one of these are part of the test, such as a refused request's."""
        self.expected += texts

    def check_console(self):
        unexpected = [line for line in self.problems if not any(text in line for text in self.expected)]
        assert not unexpected, "\n".join(unexpected)

    def role(self, role, name=None, **more):
        return self.page.get_by_role(role, name=name, **more)

    def text(self, text, **more):
        return self.page.get_by_text(text, **more)

    def click(self, target, **more):
        """`target` is a locator, or the exact name of a button."""
        self.clicks += 1
        (self.role("button", target, exact=True) if isinstance(target, str) else target).click(**more)

    def press(self, key):
        self.keys += 1
        self.page.keyboard.press(key)

    def type(self, text):
        self.page.keyboard.type(text)

    @property
    def address(self):
        """The part of the URL from `#` on."""
        return self.page.evaluate("location.hash")

    def until(self, script):
        """Playwright's own wait needs eval, which the page forbids."""
        return until(lambda: self.page.evaluate(script), script)

    def settle(self):
        """Wait until no pane is loading and the browser has drawn."""
        self.until("!document.querySelector('.progress, [aria-busy=true]')")
        self.page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def audit(self, name):
        """No WCAG A or AA violation in either theme. With SCREENSHOTS=DIR, keep pictures at two sizes."""
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(_axe_source())
        for theme in "dark", "light":
            self.page.emulate_media(color_scheme=theme)
            expect(self.page.locator("html")).to_have_attribute("data-theme", theme)
            if folder := os.environ.get("SCREENSHOTS"):
                for size in NARROW, WIDE:
                    self.page.set_viewport_size(size)
                    self.settle()
                    self.settle()
                    self.page.screenshot(path=Path(folder, f"{name}-{theme}-{size['width']}.png"))
            self.settle()
            violations = self.page.evaluate(RUN_AXE)
            assert not violations, f"{name}, {theme}:\n" + "\n".join(violations)


class Browser:
    """One profile: its tabs share cookies and storage. Leaving the `with` block checks their consoles."""

    def __init__(self, chromium):
        self.context = chromium.new_context(viewport=WIDE, color_scheme="light", reduced_motion="reduce")
        self.context.set_default_timeout(TIMEOUT_MS)
        self.tabs = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.context.close()
        for tab in self.tabs:
            tab.check_console()

    def open(self, server, address=""):
        """A new tab on the server's page, such as `open(server, "#/debug")`."""
        tab = Tab(self.context.new_page(), server.url.rstrip("/") + "/")
        self.tabs.append(tab)
        tab.page.goto(tab.base + address)
        return tab
