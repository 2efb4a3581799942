"""MindInsight's own profiler pages, unmodified, reached from its list of runs."""

import json
import os
import re

import pytest
from playwright.sync_api import expect

from harness.profiles import training_events, write_mindspore, write_msprof, write_trace
from harness.server import until

pytestmark = pytest.mark.client


@pytest.fixture
def open_profile(start_server, browser):
    def open_it():
        server = start_server("--ui-dir", os.environ["MINDINSIGHT_UI"])
        until(lambda: server.get("/api/v1/runs")["listed"])
        tab = browser.open(server, "#/summary-manage")
        tab.allow("reading 'bodyWrapper'")  # its timer for a table can ring after the page has been left
        tab.click(tab.page.locator(".el-table__row").get_by_text("Profiling").filter(visible=True).last)
        return tab

    return open_it


def shows(tab, *patterns):
    for pattern in patterns:
        expect(tab.page.locator("#app")).to_contain_text(re.compile(pattern))
    expect(tab.page.locator(".el-message--error")).to_have_count(0)


def download(tab):
    with tab.page.expect_download() as pending:
        tab.click(tab.text("Download", exact=True))
    tab.page.mouse.move(0, 0)  # a tooltip would cover the next button
    return {event["name"] for event in json.loads(pending.value.path().read_text())}


def test_mindspore_on_ascend(logdir, open_profile):
    write_mindspore(logdir / "run")
    write_msprof(logdir / "run")
    tab = open_profile()
    shows(tab, "Total duration ≈ 20ms", r"MatMul\s*2times\s*6000", r"empty queues:\s*2 / 4", "MapOp_1")
    assert "Model 1 Iteration 1" in download(tab)
    tab.click(tab.text("Resource Utilization"))
    expect(tab.role("button", "Details", disabled=False)).to_have_count(2)
    tab.click(tab.role("button", "Details").last)
    shows(tab, r"1\.5\s*GiB Peak")
    tab.click(tab.text("Cluster", exact=True))
    shows(tab, "Cluster Step Trace")


def test_operators_under_dynamic_shapes(logdir, open_profile):
    write_mindspore(logdir / "run")
    times = [3.5, 4.0, 2.5]
    operator = {"MatMul-op7": {"op_exe_time": times, "op_shape": ["[8,4]", "[9,4]", "[5,4]"]}}
    content = {"op_type": {"MatMul": times}, "MatMul": [operator]}
    (logdir / "run/profiler/dynamic_shape_info_0.json").write_text(json.dumps(content))
    tab = open_profile()
    shows(tab, "MatMul")
    tab.page.goto(tab.page.url.replace("/performance?", "/operator-shape-step?"))
    shows(tab, "MatMul-op7")
    expect(tab.page.locator("canvas").first).to_be_visible()


def test_pytorch_on_the_cpu(logdir, open_profile):
    for rank in 0, 1:
        events = (event for event in training_events() if event.get("cat") != "kernel")
        write_trace(logdir / f"run/{rank}.pt.trace.json", events, rank)
    tab = open_profile()
    shows(tab, "Step Tail: 0.1ms", "aten::addmm")
    assert "ProfilerStep#5" in download(tab)
    tab.click(tab.role("button", "Details", disabled=False).last)
    expect(tab.role("row").filter(has_text="aten::addmm").first).to_contain_text("152")
    tab.click(tab.text("Cluster", exact=True))
    shows(tab, "Cluster Step Trace")
    expect(tab.page.locator("canvas").first).to_be_visible()
