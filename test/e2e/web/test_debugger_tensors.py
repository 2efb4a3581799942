"""The debugger's heat map and grid, on a live job."""

import numpy as np
import pytest
from playwright.sync_api import expect

from harness.scripted_job import tensors
from harness.server import until

pytestmark = pytest.mark.client

PIXELS_OF = """(canvas, variable) => {
    const [red, green, blue] = getComputedStyle(canvas).getPropertyValue(variable).match(/\\w\\w/g);
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const wanted = Number(`0xff${blue}${green}${red}`);
    return new Uint32Array(data.buffer).filter((pixel) => pixel === wanted).length;
}"""
WARMTH_OF_CELLS = """(canvas, [rows, columns]) =>
    Array.from({ length: rows }, (_, row) => Array.from({ length: columns }, (_, column) => {
        const [x, y] = [(column + 0.5) * canvas.width / columns, (row + 0.5) * canvas.height / rows];
        const [red, , blue] = canvas.getContext("2d").getImageData(x, y, 1, 1).data;
        return red - blue;
    }))"""


def test_any_plane_of_a_tensor_and_exact_integers(attach):
    page = attach("none")
    tab = page.tab
    page.find("images")
    expect(page.tensor).to_contain_text("No step has run yet")
    page.step_to(1)
    images = tensors(1)["images"]
    expect(page.slice).to_have_value("[0,0,:,:]")
    tab.role("combobox", "Columns").select_option(label="axis 0 (32)")
    tab.role("slider", "Axis 1").fill("2")
    tab.role("grid", "Values").press("End")
    tab.press("ArrowDown")
    expect(page.index).to_have_value("[31,2,1,0]")
    assert np.float32(page.value_at_cursor()) == images[31, 2, 1, 0]
    assert float(page.cursor.inner_text()) == pytest.approx(images[31, 2, 1, 0], rel=1e-3)
    tab.audit("debugger-axes")

    for text, complaint in (
        ("[:,:,:]", "At most two"),
        ("[40]", "outside axis 0"),
        ("[a]", "neither an index"),
    ):
        page.enter(page.slice, text)
        expect(page.tensor).to_contain_text(complaint)
    tab.press("Escape")

    page.find("ids")
    page.expect_tensor("data/ids:0")
    assert page.value_at_cursor() == str(2**63 - 1)
    page.find("loss/Mean")
    page.expect_tensor("loss/Mean:0")


def test_opening_a_tensor_asks_for_nothing_twice_and_wakes_no_other_client(attach, server):
    page = attach("none")
    tab = page.tab
    page.step_to(1)
    revision, asked = server.get("/api/v1/sessions")["revision"], []
    tab.page.on("request", lambda request: asked.append(request.url))
    until(lambda: "job" in page.params)
    tab.page.evaluate("location.hash += '&node=net/fc1/MatMul'")
    page.expect_tensor("net/fc1/MatMul:0")
    value = page.value_at_cursor()
    assert len(asked) == len(set(asked))
    assert sum("statistics=true" in url for url in asked) == 1
    assert server.get("/api/v1/sessions")["revision"] == revision

    tab.role("grid").hover()
    tab.page.mouse.wheel(10_000, 10_000)
    expect(page.cursor).to_have_count(0)
    assert page.value_at_cursor() == value != ""


def test_a_lone_nan_shows_in_a_heat_map_whose_zoom_outlasts_a_step(attach):
    page = attach("wide")
    tab = page.tab
    page.step_to(1)
    page.find("matrix")
    page.expect_tensor("data/matrix:0")
    heat_map = tab.role("img", "Heat map")
    assert heat_map.evaluate(PIXELS_OF, "--nan") >= 7 * 7
    assert heat_map.evaluate(PIXELS_OF, "--inf") >= 7 * 7

    heat_map.hover()
    tab.press("w")
    tab.press("w")
    page.step_to(2)
    assert heat_map.evaluate(PIXELS_OF, "--nan") >= 7 * 7
    assert heat_map.evaluate(PIXELS_OF, "--inf") == 0
    tab.press("x")
    expect(page.index).to_have_value("[3,1100]")
    tab.settle()
    assert heat_map.evaluate(PIXELS_OF, "--inf") >= 7 * 7

    tab.role("grid", "Values").hover()
    tab.page.mouse.wheel(0, 1_000_000)
    expect(tab.role("rowheader").last).to_have_text("899")
    expect(tab.role("gridcell").last).to_have_text("2")


@pytest.mark.parametrize("swapped", [False, True])
def test_the_heat_map_has_each_element_in_its_place(attach, swapped):
    page = attach("none")
    page.step_to(1)
    page.find("fc1.weight")
    page.expect_tensor("fc1.weight:0")
    page.enter(page.slice, "[:5, :9]")
    expect(page.tab.role("rowheader")).to_have_count(5)
    if swapped:
        page.tab.click("Swap rows and columns")
        expect(page.tab.role("columnheader")).to_have_count(5)
    page.tab.settle()
    part = tensors(1)["weight"][:5, :9]
    part = part.T if swapped else part
    warmth = np.array(page.tab.role("img", "Heat map").evaluate(WARMTH_OF_CELLS, list(part.shape)))
    assert np.corrcoef(warmth.ravel(), (np.sign(part) * np.abs(part) ** 0.5).ravel())[0, 1] > 0.98


def test_an_empty_tensor_and_a_very_tall_one(attach):
    page = attach("wide")
    page.step_to(1)
    page.find("none")
    expect(page.tensor).to_contain_text("This tensor has no elements")
    page.find("tall")
    page.expect_tensor("data/tall:0")
    page.enter(page.index, "999999, 1")
    page.tab.press("ArrowDown")
    expect(page.index).to_have_value("[1000000,1]")
    heading = page.tab.role("rowheader", "1000000")
    assert heading.evaluate("(cell) => cell.scrollWidth <= cell.clientWidth")
