"""Comparing two dumps in the debugger page."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from harness.debugger_page import DebuggerPage
from harness.dumps import Dump
from harness.graphs import GRADIENT, MATMUL, RELU
from harness.logs import loaded_runs

pytestmark = pytest.mark.client


@pytest.fixture
def dumps(logdir):
    """`bad` parts from `good` at step 2, and goes on for a step more. `twin` is as `good`."""
    for name, steps in ("good", 3), ("twin", 3), ("bad", 4):
        dump = Dump(logdir / name / "dump")
        for step in range(1, steps + 1):
            tensors = {each: np.full((4, 5, 6), step, "f4") for each in (MATMUL, RELU, GRADIENT)}
            if name == "bad" and step > 1:
                tensors[RELU][3, 1, 2] += 0.5
                tensors[GRADIENT] *= 2
            dump.save(step, tensors)


def compare(tab, folder):
    tab.click("Compare")
    tab.click(folder)


def test_a_comparison_opens_at_the_first_element_that_differs(dumps, server, browser):
    loaded_runs(server)
    tab = browser.open(server, "#/debug?dump=./bad/dump&step=4")
    page = DebuggerPage(tab)
    page.expect_status("Step 4 of 4")
    compare(tab, "good/dump")
    expect(
        tab.text("This dump parts from good/dump at step 2, in 2 of 3 tensors. This one has 1 more step.")
    ).to_be_visible()
    expect(page.finding).to_contain_text(re.compile(f"The dumps differ in {RELU}.*1 of 2"))
    page.expect_status("Step 2 of 4")
    page.expect_tensor(RELU)
    expect(page.index).to_have_value("[3,1,2]")
    assert float(page.value_at_cursor()) == 2.5
    tab.audit("debugger-compare")

    compare(tab, "good/dump")  # the same once more must not pull a later move back to the finding
    for key, step in (".", 3), (".", 4), (",", 3), (",", 2):
        tab.press(key)
        page.expect_status(f"Step {step} of 4")

    tab.click(tab.role("link", "See the other dump here"))
    page.expect_status("Step 2 of 3")
    expect(tab.text("parts from bad/dump at step 2")).to_contain_text("The other has 1 more step.")
    expect(page.index).to_have_value("[3,1,2]")
    assert float(page.value_at_cursor()) == 2
    tab.press("}")
    page.expect_tensor(GRADIENT)

    compare(tab, "twin/dump")
    expect(tab.text("This dump agrees with twin/dump in 9 tensors.")).to_be_visible()
    expect(page.finding).to_have_count(0)
    tab.click("Close")
    expect(tab.text("No fault was found")).to_be_visible()


def test_the_address_holds_a_comparison(dumps, server, browser):
    page = DebuggerPage(browser.open(server, "#/debug?dump=./good/dump&against=./bad/dump"))
    page.expect_status("Step 2 of 3")
    page.expect_tensor(RELU)

    tab = browser.open(server, "#/debug?dump=./good/dump&against=./nothing")
    tab.allow("400")
    expect(tab.role("alert")).to_contain_text("nothing")
    DebuggerPage(tab).expect_status("Step 2 of 3")
