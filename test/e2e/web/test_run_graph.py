"""The Graph tab of a run that was logged for TensorBoard."""

import pytest
from playwright.sync_api import expect

from harness.graph_defs import graph_def, listed, log_event, log_model, node, shape

pytestmark = pytest.mark.client

GRAPH_TAB = "#/run?id=./run&tab=graph"


def test_a_pytorch_model_is_open_and_can_be_walked(logdir, start_server, browser):
    import torch
    from torch import nn

    model = nn.Sequential(nn.Conv2d(1, 4, 3, stride=2), nn.ReLU(), nn.Flatten(), nn.Linear(36, 2))
    log_model(logdir / "run", model, torch.rand(5, 1, 8, 8))
    tab = browser.open(start_server(), GRAPH_TAB)
    expect(tab.role("treeitem")).to_have_text(
        ["input", "output", "Sequential", "Conv2d[0]", "ReLU[1]", "Flatten[2]", "Linear[3]"]
    )
    expect(tab.role("combobox", "Graph")).to_contain_text("logged ")
    tab.press("/")
    tab.type("(relu)")
    expect(tab.role("listbox", "Nodes").get_by_role("option")).to_have_count(1)
    tab.press("Enter")
    details = tab.role("region", "Node", exact=True)
    convolution = details.get_by_role("button", name="_convolution")
    expect(convolution).to_contain_text("5×4×3×3")
    tab.click(convolution)
    expect(details).to_contain_text("aten::_convolution")
    expect(details).to_contain_text("[2, 2], [0, 0], [1, 1]")
    tab.role("searchbox", "Find a node").clear()
    expect(tab.page.locator("[role=treeitem] [data-kind=parameter]")).to_have_count(2)
    tab.audit("run-graph-pytorch")


def test_markup_stays_text_in_a_cycle(logdir, start_server, browser):
    markup = "<img src=x onerror=alert(1)>"
    nodes = (
        node(markup, "<b>Op</b>", "next", _output_shapes=listed(shape=[shape(-1, 10)])),
        node("next", "Op", markup),
    )
    log_event(logdir / "run", graph_def=graph_def(*nodes))
    tab = browser.open(start_server(), GRAPH_TAB + "&node=next")
    expect(tab.role("treeitem")).to_have_text([markup, "next"])
    details = tab.role("region", "Node", exact=True)
    tab.click(details.get_by_role("button").filter(has_text="?×10"))
    expect(details).to_contain_text("<b>Op</b>")
    tab.settle()
    expect(tab.role("alert")).to_have_count(0)
    expect(tab.page.locator("img[src=x]")).to_have_count(0)
