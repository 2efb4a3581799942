"""The parts of the debugger page, by the names that a screen reader gives them."""

import re
from urllib.parse import parse_qsl

from playwright.sync_api import expect


class DebuggerPage:
    def __init__(self, tab):
        self.tab = tab
        self.controls, self.finding, self.node, self.tensor, self.watchpoints = (
            tab.role("region", name, exact=True)
            for name in ("Run controls", "Finding", "Node", "Tensor", "Watchpoints")
        )
        self.hits = tab.role("listbox", "Hits").get_by_role("option")
        self.inputs = tab.role("list", "Inputs").get_by_role("listitem")
        self.cursor = tab.role("gridcell", selected=True)
        self.index, self.slice = tab.role("textbox", "Index"), tab.role("textbox", "Slice")
        self.exact = self.tensor.locator("output")

    @property
    def params(self):
        return dict(parse_qsl(self.tab.address.partition("?")[2]))

    def expect_status(self, text):
        expect(self.controls).to_contain_text(re.compile(re.escape(text) + r"(?!\d)"))
        self.tab.settle()

    def expect_tensor(self, name):
        expect(self.tensor.get_by_role("heading")).to_contain_text(name)
        expect(self.cursor).not_to_be_empty()
        self.tab.settle()

    def value_at_cursor(self):
        self.tab.settle()
        return self.exact.inner_text().removeprefix("= ")

    def find(self, text):
        self.tab.press("/")
        self.tab.type(text)
        self.tab.press("Enter")

    def enter(self, field, text):
        field.fill(text)
        self.tab.press("Enter")

    def step_to(self, step):
        self.tab.press("n")
        self.expect_status(f"Paused at step {step}")
