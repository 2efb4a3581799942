"""The page of one run."""

import pytest
from playwright.sync_api import expect

from harness.logs import Log, TensorBoardLog, loaded_runs
from harness.sweep import write_everything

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


def test_images_follow_the_run_until_a_step_is_chosen(visit, logdir):
    tab = visit("images")
    expect(tab.role("img", "input at step 300")).to_have_js_property("naturalWidth", 64)
    tab.audit("run-images")
    Log(logdir / "lenet").image("input", 400, [[0, 255]])
    expect(tab.role("img", "input at step 400")).to_have_js_property("naturalWidth", 2)
    tab.role("slider", "Step of input").press("Home")
    expect(tab.role("img", "input at step 100")).to_be_visible()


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


def test_what_a_run_lacks_is_explained(server, logdir, browser):
    (logdir / "bare/sink/rank_0/.dump_metadata").mkdir(parents=True)
    tab = browser.open(server, "#/run?id=./bare&tab=images")
    expect(tab.text("Log some with add_image")).to_be_visible()
    expect(tab.role("link", "Debug sink")).to_have_attribute("href", "#/debug?dump=./bare/sink")
    tab.page.goto(f"{tab.base}#/run?id=./gone")
    expect(tab.text("There is no run gone")).to_be_visible()
