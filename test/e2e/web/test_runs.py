"""The table of runs, and their curves."""

import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from harness.logs import Log, TensorBoardLog
from harness.server import until
from harness.sweep import TRIALS, write_sweep

pytestmark = pytest.mark.client

# How many separate marks cross a line a quarter of the way down a chart, to the right of its labels.
COUNT_SPIKES = """(canvas) => {
    const row = canvas.getContext("2d").getImageData(60, canvas.height / 4, canvas.width - 60, 1).data;
    const marked = (x) => row[4 * x + 3] > 0 && row[4 * x + 2] - row[4 * x] > 60;
    return [...Array(row.length / 4).keys()].filter((x) => marked(x) && !marked(x - 1)).length;
}"""
# The share of a chart's rows of pixels that the first run's colour is in.
BLUE_HEIGHT = """(canvas) => {
    const { width, height } = canvas;
    const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
    const rows = new Set();
    for (let at = 0; at < data.length; at += 4)
        if (data[at + 3] > 100 && data[at + 2] - data[at] > 100) rows.add(Math.floor(at / 4 / width));
    return rows.size / height;
}"""


def values_of(tab, tag):
    return tab.role("table", f"Values of {tag}").locator("tbody tr")


def test_with_no_runs_the_page_says_where_it_looks_and_then_finds_one(server, logdir, browser):
    tab = browser.open(server)
    expect(tab.text(str(logdir))).to_be_visible()
    tab.audit("runs-none")
    Log(logdir / "<b>first").scalars("<i>loss</i>", {1: 0.5}).scalars("constructor", {1: 2}).append(b"cut")
    expect(tab.role("link", "<b>first")).to_be_visible()
    expect(values_of(tab, "<i>loss</i>")).to_contain_text(["0.5"])
    expect(tab.text("damaged")).to_have_attribute("title", re.compile("ends inside a record"))


def test_losses_are_compared_without_a_click(start_server, logdir, browser):
    write_sweep(logdir)
    tab = browser.open(start_server())
    expect(values_of(tab, "loss")).to_have_count(len(TRIALS))
    table = tab.role("table", "Runs")
    expect(table.get_by_role("row", name="wide")).to_contain_text("NaN@501")
    expect(table.get_by_role("columnheader", name="optimizer")).to_be_attached()
    expect(table.get_by_role("columnheader", name="seed")).to_have_count(0)
    assert table.get_by_role("cell").evaluate_all(
        "(all) => all.every((td) => td.scrollWidth <= td.clientWidth)"
    )
    tab.audit("runs")


def test_the_address_restores_the_view(start_server, logdir, browser):
    write_sweep(logdir)
    server = start_server()
    tab = browser.open(server)
    tab.role("checkbox", "Show wide").uncheck()
    tab.click("Pin lr")
    tab.role("searchbox", "Filter tags").fill("loss")
    tab.role("checkbox", "Log y").check()
    tab.role("slider", "Smooth").fill("1")
    tab.role("combobox", "Group by").select_option(label="optimizer")
    tab.click("optimizer")
    tab.click("Columns")
    tab.role("checkbox", "seed").check()
    tab.audit("runs-columns")
    tab.press("Escape")
    tab.role("figure", "loss").hover()
    tab.press("w")
    until(lambda: "range=" in tab.address)

    other = browser.open(server, tab.address)
    expect(other.role("figure")).to_contain_text(["lr", "loss"])
    expect(other.role("checkbox", "Show wide")).not_to_be_checked()
    expect(other.role("checkbox", "Log y")).to_be_checked()
    expect(other.role("columnheader", "seed")).to_be_attached()
    expect(other.role("columnheader", "optimizer")).to_have_attribute("aria-sort", "descending")
    expect(other.role("columnheader", "Smoothed")).to_be_visible()
    expect(values_of(other, "lr")).to_have_count(3)  # one for each optimizer
    assert "2000" not in values_of(other, "lr").first.inner_text()


def test_a_new_run_is_shown_unless_only_some_were_picked(start_server, logdir, browser):
    def start(name):
        Log(logdir / name).scalars("loss", {1: 1, 2: 0.5})
        return tab.role("checkbox", f"Show {name}", exact=True)

    tab = browser.open(start_server())
    first, _ = start("a"), start("b")
    first.uncheck()
    expect(start("c")).to_be_checked()
    expect(first).not_to_be_checked()
    for _ in "all", "none":
        tab.role("checkbox", "Show every run").click()
    first.check()
    expect(start("d")).not_to_be_checked()
    expect(values_of(tab, "loss")).to_contain_text(["a"])


def test_ten_spikes_in_100000_steps_show_at_any_zoom(start_server, logdir, browser):
    loss = np.random.default_rng(0).random(100_000)
    loss[9_000::9_500] = 100
    TensorBoardLog(logdir / "a").curves({"loss": loss})
    tab = browser.open(start_server())
    chart = tab.role("img", "Chart of loss")
    until(lambda: chart.evaluate(COUNT_SPIKES) == 10, "ten spikes")
    for view, spikes in ("range=1,30000&smooth=0.99", 3), ("range=8950,9050", 2):  # the last has two slopes
        tab.page.goto(f"{tab.base}#/runs?{view}")
        until(lambda: chart.evaluate(COUNT_SPIKES) == spikes, view)  # noqa: B023


def test_a_run_that_diverges_does_not_flatten_the_others(start_server, logdir, browser):
    steps = np.arange(2000)
    TensorBoardLog(logdir / "good").curves({"loss": 2 - steps / 1000})
    TensorBoardLog(logdir / "wild").curves({"loss": np.minimum(2 * 3.0 ** np.minimum(steps, 40), 3e13)})
    tab = browser.open(start_server())
    chart = tab.role("img", "Chart of loss")
    until(lambda: chart.evaluate(BLUE_HEIGHT) > 0.4, "the good run's slope")
    tab.audit("runs-outliers")
    tab.click("reaches 3e13")
    until(lambda: 0 < chart.evaluate(BLUE_HEIGHT) < 0.05, "a flat line")
    until(lambda: "outliers=1" in tab.address)


def test_curves_come_before_single_values_and_an_accuracy_has_a_column(start_server, logdir, browser):
    log = Log(logdir / "a").scalars("hparam/loss", {0: 0.5})
    log.curves(dict.fromkeys(["lr", "train/loss", "val/accuracy", "val/loss"], np.ones(3)))
    tab = browser.open(start_server())
    expect(tab.role("figure")).to_contain_text(
        ["train/loss", "val/loss", "val/accuracy", "lr", "hparam/loss"]
    )
    headings = tab.role("table", "Runs").get_by_role("columnheader")
    expect(headings).to_have_text(["", "Run", "train/loss", "val/accuracy", "Seen"])


def test_a_live_run_fetches_only_its_new_points(start_server, logdir, browser):
    log = Log(logdir / "a").curves({"loss": np.ones(5000)})
    tab = browser.open(start_server())
    expect(values_of(tab, "loss")).to_contain_text(["5000"])
    with tab.page.expect_response(lambda reply: "runs/curves" in reply.url) as fetched:
        log.scalars("loss", {5001: 0.25})
    assert fetched.value.json()["curves"][0]["total"] == 1
    expect(values_of(tab, "loss")).to_contain_text(["0.25"])
    log.scalars("loss", {5001: 0.75})
    expect(values_of(tab, "loss")).to_contain_text(["0.75"])


def test_a_hundred_runs_are_drawn_and_downloaded(start_server, logdir, browser):
    for number in range(100):
        Log(logdir / f"trial-{number}").curves({"loss": (1 + number / 20) / np.sqrt(np.arange(1, 51))})
    tab = browser.open(start_server())
    expect(tab.role("table", "Values of loss")).to_have_attribute("aria-rowcount", "101")
    with tab.page.expect_download() as saved:
        tab.click("CSV")
    assert saved.value.suggested_filename == "loss.csv"
    assert len(saved.value.path().read_text().splitlines()) == 1 + 100 * 50

    tab.press("/")
    tab.type("trial-7")
    expect(tab.role("table", "Values of loss")).to_have_attribute("aria-rowcount", "12")
    with tab.page.expect_download() as saved:
        tab.click("PNG")
    assert saved.value.suggested_filename == "loss.png"
    assert len(Image.open(saved.value.path()).getcolors(1 << 20)) > 100
