"""The page of one run."""

import io
import wave

import numpy as np
import pytest
from playwright.sync_api import expect

from harness.logs import Log, SummaryLog, TensorBoardLog, loaded_runs
from harness.server import until
from harness.sweep import write_everything
from stepscope.transport.protobuf import integer, nested

pytestmark = pytest.mark.client


@pytest.fixture
def server(start_server, logdir):
    write_everything(logdir / "lenet")
    return start_server()


@pytest.fixture
def visit(server, browser):
    return lambda name: browser.open(server, f"#/run?id=./lenet&tab={name}")


def test_histograms(server, browser):
    tab = browser.open(server)
    tab.click(tab.role("link", "lenet"))
    tab.click(tab.role("tab", "Histograms"))
    slider = tab.role("slider", "Step of fc1.bias")
    expect(slider).to_have_attribute("aria-valuetext", "300")
    tab.audit("run-histograms")
    slider.press("Home")
    tab.click("Bins of fc1.bias")
    lowest = tab.role("table", "Bins of fc1.bias").locator("tbody tr").first
    expect(lowest.locator("td").last).to_have_text("1")  # the bins are the step's own, from its least value


def test_each_step_of_a_histogram_can_be_reached_and_keeps_its_shape(server, logdir, browser):
    log, values = SummaryLog(logdir / "a"), np.random.default_rng(0).normal(size=1000)
    for step in range(200):
        log.histogram("w", step, values * (10_000 if step == 101 else 1))
    tab = browser.open(server, "#/run?id=./a&step=100")
    filled = """(canvas) => {
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        return data.filter((blue, at) => at % 4 === 2 && blue - data[at - 2] > 30).length / (data.length / 4);
    }"""
    usual = until(lambda: tab.role("img", "w at step 100").evaluate(filled))
    tab.role("slider", "Step of w").press("ArrowRight")
    assert until(lambda: tab.role("img", "w at step 101").evaluate(filled)) == pytest.approx(usual, rel=0.1)
    assert tab.role("img", "Histograms of w").evaluate(filled) > 0.1
    expect(tab.text("1,000 values")).to_be_visible()


def test_sounds_pr_curves_tables_and_what_is_skipped(server, logdir, browser):
    with wave.open(sound := io.BytesIO(), "w") as writer:
        writer.setparams((1, 2, 8000, 0, "NONE", ""))
        writer.writeframes(bytes(8000))
    rows = np.array([[2, 1, 0], [2, 0, 0], [0, 2, 2], [0, 1, 2], [0.5, 1, 0], [1, 0.5, 0]], "<f4")
    shape = nested(2, b"".join(nested(2, integer(1, size)) for size in rows.shape))
    log = TensorBoardLog(logdir / "a").value("beep", 1, nested(6, nested(4, sound.getvalue())))
    log.tensor("cat", 1, "pr_curves", integer(1, 1) + shape + nested(4, rows.tobytes())).tensor(
        "x", 0, "mesh", b""
    )
    log.text("config", 0, "|key|value|\n|-|-|\n|lr|<b>0.1</b>|")
    tab = browser.open(server, "#/run?id=./a&tab=audio")
    expect(tab.page.get_by_label("beep at step 1")).to_have_js_property("duration", 0.5)
    expect(tab.text("Not shown: values for the plugin mesh.")).to_be_visible()
    tab.audit("run-audio")
    tab.click(tab.role("tab", "PR curves"))
    tab.click("Thresholds of cat")
    expect(tab.role("table", "Thresholds of cat").locator("tbody tr").nth(1).locator("td")).to_have_text(
        ["0.5", "1", "0.5", "1", "0", "2", "1"]
    )
    tab.audit("run-pr")
    tab.click(tab.role("tab", "Text"))
    expect(tab.role("cell")).to_have_text(["lr", "<b>0.1</b>"])
    log.text("config", 0, "again")
    expect(tab.role("group", "config at step 0")).to_contain_text(["again", "lr"])
    tab.audit("run-table")


def test_images_follow_the_run_until_a_step_is_chosen(visit, logdir):
    tab = visit("images")
    expect(tab.role("img", "input at step 300")).to_have_js_property("naturalWidth", 64)
    tab.audit("run-images")
    Log(logdir / "lenet").image("input", 400, [[0, 255]])
    expect(tab.role("img", "input at step 400")).to_have_js_property("naturalWidth", 2)
    tab.role("slider", "Step of input").press("Home")
    expect(tab.role("img", "input at step 100")).to_be_visible()
    until(lambda: "at=100:input" in tab.address)
    Log(logdir / "lenet").image("input", 100, [[0, 255, 0]])
    tab.page.reload()
    expect(tab.role("img", "input at step 100")).to_have_js_property("naturalWidth", 3)
    Log(logdir / "lenet").image("input", 100, [[0, 255, 0, 255]])
    expect(tab.role("img", "input at step 100")).to_have_js_property("naturalWidth", 4)


def test_a_tensor_and_its_nan(visit):
    tab = visit("tensors")
    expect(tab.text("2×40×60")).to_be_visible()
    tab.press("x")
    expect(tab.text("= NaN")).to_be_visible()
    expect(tab.role("textbox", "Index")).to_have_value("[1,21,37]")
    tab.audit("run-tensors")
    tab.role("textbox", "Index").fill("0,0,9")
    tab.press("Enter")
    expect(tab.text("= 2.5244129")).to_be_visible()  # 3 sin(1)
    tab.role("slider", "Step of fc1.weight").press("Home")
    expect(tab.text("= 0.84147096")).to_be_visible()


def test_text_stays_text_and_is_listed_newest_first(visit):
    tab = visit("text")
    expect(tab.text("<img src=x onerror=alert(1)> **second**")).to_be_visible()
    tab.audit("run-text")
    expect(tab.role("group", "notes at step").locator("pre")).to_contain_text(["second", "first"])


def test_a_slider_reaches_the_older_text(server, logdir, browser):
    log = TensorBoardLog(logdir / "a")
    for step in range(100):
        log.text("log", step, f"line {step}")
    tab = browser.open(server, "#/run?id=./a")
    expect(tab.role("group", "log at step").locator("pre").first).to_have_text("line 99")
    tab.role("slider", "Step of log").press("Home")
    expect(tab.role("group", "log at step").locator("pre")).to_have_text(["line 0"])


def test_a_node_is_found_in_the_graph(visit):
    tab = visit("graph")
    expect(tab.role("treeitem", "fc2-Dense")).to_be_visible()
    tab.press("/")
    tab.type("biasadd-op5")
    expect(tab.role("listbox", "Nodes").get_by_role("option")).to_have_count(1)
    tab.press("Enter")
    details = tab.role("region", "Node", exact=True)
    tab.click(details.get_by_role("button", name="MatMul-op4"))
    expect(details.get_by_role("button", name="ReLU-op3")).to_be_visible()
    tab.role("searchbox", "Find a node").clear()
    tab.audit("run-graph")


def test_the_pipeline_runs_from_its_source(visit):
    tab = visit("pipeline")
    expect(tab.role("heading", level=2)).to_have_text(["MnistDataset", "Map", "Batch"])
    expect(tab.role("listitem")).to_contain_text(["Resize", "Rescale", "HWC2CHW"])
    expect(tab.text("data/<b>train</b>")).to_be_visible()
    tab.audit("run-pipeline")


def test_the_landscape_and_its_path(visit):
    tab = visit("landscape")
    expect(tab.role("table", "Path").locator("tbody tr")).to_contain_text(["2.7", "0.92", "0.35", "0.1"])
    tab.audit("run-landscape")
    tab.role("combobox", "Landscape").select_option(label="final")
    expect(tab.role("table", "Path")).to_have_count(0)
    expect(tab.text("0.4, 0.28, 0.1")).to_be_visible()


def test_a_remark_is_saved(visit, server):
    tab = visit("scalars")
    tab.click("Details")
    tab.role("textbox", "Remark").fill("<b>best</b> so far")
    tab.role("combobox", "Tag").select_option(label="3")
    tab.audit("run-details")
    tab.click("Save")
    expect(tab.text("<b>best</b> so far")).to_be_visible()
    assert loaded_runs(server)["./lenet"]["tag"] == 3


def test_any_run_takes_a_remark_and_a_save_leaves_the_rest(server, logdir, browser):
    Log(logdir / "plain").scalars("loss", {1: 1})
    tab = browser.open(server, "#/run?id=./plain")
    tab.click("Details")
    tab.role("textbox", "Remark").fill("mine")
    server.request("PUT", "/api/v1/runs/notes", {"run": "./plain", "tag": 7})
    tab.click("Save")
    assert loaded_runs(server, lambda runs: runs["./plain"]["remark"])["./plain"]["tag"] == 7


def test_what_a_run_lacks_is_explained(server, logdir, browser):
    (logdir / "bare/sink/rank_0/.dump_metadata").mkdir(parents=True)
    tab = browser.open(server, "#/run?id=./bare&tab=images")
    expect(tab.text("Log some with add_image")).to_be_visible()
    expect(tab.role("link", "Debug sink")).to_have_attribute("href", "#/debug?dump=./bare/sink")
    tab.page.goto(f"{tab.base}#/run?id=./gone")
    expect(tab.text("There is no run gone")).to_be_visible()
