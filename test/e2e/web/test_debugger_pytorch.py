"""The debugger page on PyTorch jobs, which run in the test's own process."""

import contextlib
import re

import pytest
import torch
from playwright.sync_api import expect
from torch import nn

import stepscope
from harness.attached import attached
from harness.debugger_page import DebuggerPage
from harness.jobs import closed_port

pytestmark = pytest.mark.client


def train(twist=lambda x, step: x, steps=4):
    torch.manual_seed(0)
    model = nn.ModuleDict({"first": nn.Linear(6, 6), "last": nn.Linear(6, 2)})
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    for step in range(1, steps + 1):
        optimizer.zero_grad()
        hidden = twist(model["first"](torch.randn(4, 6)), step)
        weights = hidden.masked_fill(torch.eye(4, 6, dtype=torch.bool), -torch.inf).softmax(1)
        model["last"](weights).square().mean().backward()
        optimizer.step()


def divide_by_zero(x, step):
    return x / torch.tensor([[1.0], [1.0], [float(step != 3)], [1.0]])


@contextlib.contextmanager
def shown(server, browser, job, **options):
    with attached(server, job, **options):
        yield (page := DebuggerPage(browser.open(server, "#/debug")))
        page.tab.settle()  # or the job's end would fail a request that is under way


def test_a_run_until_nan_passes_the_mask_and_the_divisor_opens_at_its_zero(server, browser):
    with shown(server, browser, lambda: train(divide_by_zero)) as page:
        page.expect_status("Paused at step 0")
        page.tab.click("Run until NaN/Inf")
        page.expect_status("Paused at step 3")
        page.expect_tensor("div-op")
        page.tab.click(page.inputs.filter(has_text="1 zero").get_by_role("button").first)
        page.expect_tensor("input-op")
        expect(page.index).to_have_value("[2,0]")
        assert float(page.value_at_cursor()) == 0


def test_the_variables_at_a_fault_and_skipping_its_update(server, browser):
    def job(password="sesame", note="<b>plain</b>"):
        train(divide_by_zero, steps=5)

    with shown(server, browser, job, wait=False) as page:
        page.expect_status("Paused at step 3")
        page.tab.click("Variables")
        pane = page.tab.role("region", "Variables")
        expect(pane).to_contain_text(
            re.compile(r"in train.*step3.*6 NaN.*in job.*password\*\*\*note'<b>plain</b>'")
        )
        page.tab.role("searchbox", "Filter by name").fill("HID")
        expect(pane.get_by_role("term")).to_have_text(["hidden"])
        page.tab.click("Skip")
        page.expect_status("Ended at step 5")


def test_a_gradient_condition_on_a_layer_watches_its_gradients(server, browser):
    with shown(server, browser, train) as page:
        page.expect_status("Paused at step 0")
        page.tab.click(page.tab.role("treeitem", "last"))
        expect(page.node.get_by_role("heading").first).to_contain_text("last")
        page.tab.settle()
        page.tab.press("b")
        page.tab.role("combobox", "Stop when").select_option("Gradient too large")
        page.tab.role("spinbutton", "Threshold").fill("0")
        page.tab.press("Enter")
        expect(page.watchpoints).to_contain_text("2 nodes")
        page.tab.click("Continue")
        expect(page.hits).to_have_count(2)
        for name in ("last.weight.grad", "last.bias.grad"):
            expect(page.hits.filter(has_text=name)).to_have_count(1)


def test_an_exception_selects_its_node(server, browser):
    def failing():
        with pytest.raises(RuntimeError), stepscope.attach():
            train(lambda x, step: x.view(5, -1))

    with shown(server, browser, failing, wait=False) as page:
        expect(page.node.get_by_role("heading").first).to_contain_text("view-op")
        expect(page.inputs).to_contain_text([re.compile("addmm.*float32 4.6")])
        page.tab.audit("debugger-exception")


def test_a_watchpoint_that_matches_nothing_says_so(server, browser):
    with attached(server, lambda: train(lambda x, step: x.sin())) as job:
        (sine,) = job.get("/nodes", type_regex="^sin$")["nodes"]
        job.driver.watch("tensor_overflow", [sine["name"]])
    with shown(server, browser, train) as page:
        expect(page.watchpoints.get_by_text("matches nothing")).to_have_attribute(
            "title", f"The graph has nothing that stands for {sine['name']}."
        )
        page.tab.audit("debugger-unmatched")


def test_compare_lists_edits_and_takes_tolerances(server, browser, logdir):
    twists = {"old": lambda x, step: x * 1.0001, "new": lambda x, step: x.clamp(-9, 9) * 1.0002}
    for name, twist in twists.items():
        with closed_port() as nowhere, stepscope.attach(address=nowhere, dump=logdir / name, dump_steps="1"):
            train(twist, steps=1)
    tab = browser.open(server, "#/debug?dump=./old&against=./new")
    page = DebuggerPage(tab)
    page.expect_tensor("Default/mul-op3")
    tab.click(tab.role("button", re.compile(r"\d operators unpaired")))
    expect(tab.role("list", "Only in new").get_by_role("listitem")).to_contain_text(["Default/clamp-op3"])
    tab.audit("debugger-edits")
    tab.press("Escape")

    tab.click(tab.role("link", "See the other dump here"))
    page.expect_tensor("Default/mul-op4")
    page.enter(tab.role("textbox", "atol"), "1e-2")
    expect(tab.text("This dump agrees with old")).to_be_visible()
    page.enter(tab.role("textbox", "rtol"), "-1")
    expect(tab.text("Give a number, 0 or more.").first).to_be_visible()
