"""MindInsight's own debugger page, unmodified. `./dev conformance ui` drives its other pages."""

import os
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from harness.dumps import Dump
from harness.graphs import MATMUL
from harness.logs import loaded_runs
from harness.scripted_job import tensors

pytestmark = pytest.mark.client


@pytest.fixture
def server(start_server):
    return start_server("--ui-dir", os.environ["MINDINSIGHT_UI"], "--url-path-prefix", "/board")


def test_its_debugger_runs_to_a_hit_and_shows_tensors(server, browser, start_job):
    job = start_job("unnamed")
    tab = browser.open(server, "#/debugger")
    page, dialog = tab.page, tab.role("dialog")
    viewer = page.locator(".deb-tensor-wrap")
    tab.allow("dealTreeData")  # it trips over the {} that ends a node's path, which its own server sends too
    tab.click("No")
    tab.click(page.locator(".el-icon-circle-plus"))
    tab.click(dialog.get_by_role("textbox").nth(1))
    tab.click(page.locator(".el-select-dropdown:visible").get_by_text("Tensor overflow"))
    tab.click(dialog.get_by_role("button", name="OK"))
    expect(dialog).to_be_hidden()
    tab.click("CONTINUE")
    expect(tab.text("Watchpoints found(2)")).to_be_visible()

    def view(node, tensor):
        tab.click(node)
        row = tab.role("tabpanel").get_by_role("row", name=tensor).first
        tab.click(row.get_by_text("View"))
        expect(viewer.locator("canvas").first).to_be_visible()

    view(tab.text("kernel_graph_0/probe/Log", exact=True), "probe/Log:0")
    expect(viewer).to_contain_text("NAN: 1")
    tab.click(viewer.locator(".close-btn"))

    tab.click(page.locator(".el-radio-button").nth(1))
    tab.role("textbox", "Enter node name").fill("MatMul")
    tab.press("Enter")
    view(tab.role("tree").get_by_text("MatMul"), "fc1.weight:0")
    with page.expect_download() as download:
        tab.click(viewer.get_by_role("button", name="Download"))
    assert np.array_equal(np.load(download.value.path()), tensors(5)["weight"])
    tab.click("Comparison Result")
    expect(viewer).to_contain_text(re.compile(r"MEAN: 0\.0(0999|1000)"))
    tab.click(viewer.locator(".close-btn"))

    tab.click("TERMINATE")
    with page.expect_event("load"):  # it reloads itself, and closing a browser meanwhile can hang
        tab.click(page.locator(".el-message-box").get_by_role("button", name="OK"))
    expect(tab.text("Waiting for training connection...")).to_be_visible()
    job.wait()


def test_its_offline_debugger_opens_a_dump_from_the_list(logdir, server, browser):
    dump = Dump(logdir / "night/dump")
    for step, last in (1, 1.0), (2, np.inf):
        dump.save(step, {MATMUL: [[0.5, last]]})
    loaded_runs(server, lambda runs: any(run["dumps"] for run in runs.values()))
    tab = browser.open(server, "#/summary-manage")
    tab.allow("reading 'bodyWrapper'")  # a timer of its own trips when the list is left within 300 ms
    tab.click(tab.text("Offline Debugger").filter(visible=True).last)
    tab.click("Yes")
    expect(tab.text("Tensor overflow").filter(visible=True).first).to_be_visible()
    tab.click("CONTINUE")
    expect(tab.text(f"kernel_graph_0/{MATMUL}", exact=True)).to_be_visible()
