"""Strands, sweeps and exact numbers on the page of runs."""

import csv

import numpy as np
import pytest
from playwright.sync_api import expect

from harness.logs import EPOCH, TensorBoardLog
from harness.server import until
from harness.sweep import write_sweep

pytestmark = pytest.mark.client

# The rows of pixels, as shares of the height, that the first run's colour is in at a share of the width.
BLUE_AT = """(canvas, share) => {
    const left = Math.floor(share * canvas.width);
    const { data } = canvas.getContext("2d").getImageData(left, 0, 8, canvas.height);
    const isBlue = (at) => data[4 * at + 3] > 100 && data[4 * at + 2] - data[4 * at] > 100;
    const blue = [...Array(data.length / 4).keys()].filter(isBlue);
    return blue.map((at) => at / 8 / canvas.height);
}"""


def rows_of(tab, label):
    return tab.role("table", f"Values of {label}", exact=True).locator("tbody tr")


def point_at(tab, tag, share):
    box = tab.role("img", f"Chart of {tag}.").bounding_box()
    tab.page.mouse.move(box["x"] + share * box["width"], box["y"] + box["height"] / 2)
    return tab.page.locator(".tooltip")


def test_strands_are_drawn_and_the_chosen_chart_is_saved(start_server, logdir, browser):
    for rank in range(2):
        values = np.where(np.arange(100) < 100 - 40 * rank, 2 + rank - np.arange(100) / 100, np.nan)
        TensorBoardLog(logdir / "ranks", process=f".{rank}").points("loss", range(100), values)
    TensorBoardLog(logdir / "rewind").points("loss", range(90), np.linspace(1, 0, 90)).points(
        "loss", range(40, 60), 0.9
    )
    TensorBoardLog(logdir / "rewind", EPOCH + 500).points("no step", [0] * 50, np.sin(np.arange(50) / 5))
    tab = browser.open(start_server())
    expect(rows_of(tab, "loss")).to_contain_text(
        ["ranks", "ranks, strand 1", "rewind", "rewind, superseded 1"]
    )
    expect(tab.role("table", "Runs").get_by_role("row", name="ranks")).to_contain_text("@60")
    expect(point_at(tab, "no step", 0.5)).to_contain_text("Point 2")
    tab.audit("runs-strands")
    with tab.page.expect_download() as saved:
        tab.click("CSV")
    rows = list(csv.DictReader(saved.value.path().read_text().splitlines()))
    assert (saved.value.suggested_filename, len(rows)) == ("loss.csv", 310)
    assert sum(row["superseded"] == "1" for row in rows) == 50
    tab.click(tab.role("img", "Chart of no step"))
    expect(rows_of(tab, "no step")).to_have_count(1)


def test_the_tooltip_pairs_each_value_with_its_step(start_server, logdir, browser):
    loss = np.arange(1.0, 100_001)
    loss[75_000:76_500] = np.where(np.arange(1500) % 2, np.inf, 1)
    TensorBoardLog(logdir / "long").curves({"loss": loss})
    TensorBoardLog(logdir / "ended").curves({"loss": loss[:100]})
    tab = browser.open(start_server())
    expect(rows_of(tab, "loss")).to_have_count(2)
    tooltip = point_at(tab, "loss", 0.5)
    expect(tooltip).to_contain_text("long")
    _, step, name, value = tooltip.inner_text().split()
    assert (name, value) == ("long", step)
    expect(point_at(tab, "loss", 0.76)).to_contain_text("+Inf")


def test_numbers_and_names_keep_what_tells_them_apart(start_server, logdir, browser):
    for rate, accuracy in (0.1, 0.99996), (0.01, 1):
        log = TensorBoardLog(logdir / f"resnet_lr_{rate}_cosine_schedule_imagenet/lightning_logs/version_0")
        log.hparams(seed=20240131 + rate * 100).points("acc", [1], accuracy)
        log.points("loss", range(0, 16 * 10**12, 10**12), 12345.678)
    server = start_server()
    tab = browser.open(server)
    table = tab.role("table", "Runs")
    expect(table.get_by_role("link")).to_have_text(["…lr_0.01_…", "…lr_0.1_…"])
    expect(table.get_by_role("cell", name="0.99996")).to_be_visible()
    expect(table.get_by_role("cell", name="20240141")).to_be_visible()
    expect(rows_of(tab, "loss").first.locator("td")).to_contain_text(["15000000000000", "12345.678"])
    tab.page.goto(f'{tab.base}#/runs?brush=["hparam:seed",20240135,1.7976931348623157e308]')
    expect(tab.role("button", "seed: ≥ 20240135")).to_be_visible()


def test_a_sweep_is_filtered_grouped_and_ranked_by_its_best(start_server, logdir, browser):
    write_sweep(logdir)
    tab = browser.open(start_server())
    names = tab.role("table", "Runs").get_by_role("link")
    tab.role("searchbox", "Filter runs").fill("optimizer=adam lr<0.002")
    expect(names).to_have_text(["adam"])
    tab.role("searchbox", "Filter runs").fill("best(accuracy) > 0.5 optimizer!=momentum")
    expect(names).to_have_text(["adam", "adam-large", "base", "wide"])
    tab.click("Columns")
    tab.role("checkbox", "best_step(accuracy)").check()
    tab.press("Escape")
    expect(tab.role("table", "Runs").get_by_role("cell", name="2000", exact=True)).to_have_count(4)
    tab.role("combobox", "Group by").select_option(label="optimizer")
    expect(rows_of(tab, "loss")).to_contain_text(["mean of 2, optimizer=Adam", "mean of 2, optimizer=SGD"])
    tab.audit("runs-grouped")


def test_tags_share_a_chart_and_one_is_the_axis(start_server, logdir, browser):
    for half, level in ("train", 1), ("validation", 2):
        TensorBoardLog(logdir / "fit" / half).points("loss", range(10), level)
    TensorBoardLog(logdir / "fit").points("tokens", range(10), 1000 * np.arange(10)).points(
        "rate", range(10), 3
    )
    tab = browser.open(start_server())
    expect(rows_of(tab, "train/loss, validation/loss")).to_contain_text(
        ["fit: train/loss", "fit: validation/loss"]
    )
    tab.click("Draw other tags with train/loss")
    tab.role("checkbox", "rate").check()
    tab.role("checkbox", "validation/loss").uncheck()
    tab.press("Escape")
    tab.role("combobox", "x", exact=True).select_option(label="tokens")
    expect(rows_of(tab, "train/loss, rate").last.locator("td")).to_contain_text(["fit: rate", "9000", "3"])
    expect(tab.role("figure")).to_have_count(3)


def test_log_y_of_a_negative_curve_and_a_zoom_that_leaves_epochs_alone(start_server, logdir, browser):
    log = TensorBoardLog(logdir / "a").curves({"loss": -(10 ** np.linspace(0, 4, 5000))})
    log.points("epoch acc", range(10), np.arange(10)).points("rare acc", [100, 4900], [0, 1])
    tab = browser.open(start_server(), "#/runs?log=1")
    chart = tab.role("img", "Chart of loss")
    heights = [np.mean(until(lambda at=share: chart.evaluate(BLUE_AT, at))) for share in (0.3, 0.6, 0.9)]
    assert np.diff(heights) == pytest.approx([0.3, 0.3], abs=0.06)
    tab.page.goto(f"{tab.base}#/runs?range=2000,3000&zoomed=loss")
    expect(rows_of(tab, "loss")).to_contain_text(["3000"])
    tab.settle()
    for tag in "epoch acc", "rare acc":
        assert tab.role("img", f"Chart of {tag}").evaluate(BLUE_AT, 0.5)
