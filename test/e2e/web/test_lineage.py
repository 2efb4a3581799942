"""The Lineage and Explanations pages."""

import pytest
from playwright.sync_api import expect

from harness.sweep import TRIALS, write_explanations, write_sweep

pytestmark = pytest.mark.client


def test_brushing_filters_the_table_and_the_curves(start_server, logdir, browser):
    write_sweep(logdir)
    tab = browser.open(start_server(), "#/lineage")
    names = tab.role("table", "Runs").get_by_role("link")
    expect(names).to_have_count(len(TRIALS))
    expect(tab.role("table", "Importance").get_by_role("row", name="seed")).to_contain_text("constant")
    tab.audit("lineage")

    axis = tab.page.locator(".lineage-axis").first.bounding_box()  # batch_size, from 32 to 256
    tab.page.mouse.move(axis["x"], axis["y"] - 5)
    tab.page.mouse.down()
    tab.page.mouse.move(axis["x"], axis["y"] + 0.7 * axis["height"], steps=3)
    tab.page.mouse.up()
    expect(names).to_have_text(["adam-large", "slow"])
    expect(tab.page.locator("circle")).to_have_count(2)
    tab.click("Filter")
    tab.role("combobox", "Least optimizer").select_option("SGD")
    expect(names).to_have_text(["slow"])
    tab.audit("lineage-filtered")

    tab.click(tab.role("link", "Runs"))
    expect(tab.role("table", "Values of loss").locator("tbody tr")).to_contain_text(["slow"])
    expect(names).to_have_text(["slow"])
    tab.click(tab.role("button", "batch_size:"))
    tab.click(tab.role("link", "Lineage"))
    expect(tab.role("table", "Importance")).to_be_visible()
    expect(names).to_have_text(["base", "slow", "wide"])


def test_saliency_occlusion_and_scores(start_server, logdir, browser):
    tab = browser.open(start_server("--url-path-prefix", "/below"), "#/explanations")
    expect(tab.text("No explanations yet")).to_be_visible()
    write_explanations(logdir.parent / "pets")
    (logdir.parent / "pets").rename(logdir / "pets")
    expect(tab.role("img", "Where GradCAM finds dog").first).to_have_js_property("naturalWidth", 64)
    tab.audit("explanations-saliency")
    tab.click("Next page")
    expect(tab.text("13–15 of 15")).to_be_visible()
    tab.role("combobox", "Outcome").select_option(label="false negative")
    tab.role("combobox", "Order").select_option(label="most confident first")
    expect(tab.role("heading", level=2)).to_have_text([f"Sample {number}" for number in (12, 9, 6, 3, 0)])
    sample = tab.role("region", "Sample 9")
    tab.click(sample.get_by_role("button", name="cat"))
    expect(sample.get_by_role("img", name="Where Gradient finds cat")).to_be_visible()

    tab.click(tab.role("tab", "Occlusion"))
    layer = tab.page.locator("figure", has_text="Layer 2: 70%").first
    expect(layer.locator("img")).to_have_js_property("naturalWidth", 64)
    tab.audit("explanations-occlusion")
    tab.click(tab.role("tab", "Scores"))
    tab.role("combobox", "Label").select_option(label="dog")
    expect(tab.role("row", "GradCAM")).to_contain_text("0.7")
    tab.audit("explanations-scores")


def test_label_and_outcome_combine_and_jobs_come_and_go(start_server, logdir, browser):
    write_explanations(logdir / "pets")
    tab = browser.open(start_server(), "#/explanations?label=cat&outcome=FN")
    expect(tab.text("No sample matches")).to_be_visible()
    tab.role("combobox", "Outcome").select_option(label="false positive")
    expect(tab.text("1–5 of 5")).to_be_visible()
    tab.click(tab.page.get_by_title("Enlarge GradCAM").first)
    assert tab.role("dialog").get_by_role("img", name="GradCAM").bounding_box()["height"] > 400
    tab.audit("explanations-enlarged")
    tab.press("Escape")

    tab.page.goto(f"{tab.base}#/explanations?job=./more")
    expect(tab.text("There is no job more")).to_be_visible()
    write_explanations(logdir.parent / "more")
    (logdir.parent / "more").rename(logdir / "more")
    expect(tab.role("combobox", "Job").locator("option")).to_have_count(2)
