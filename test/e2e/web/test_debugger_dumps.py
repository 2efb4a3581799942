"""The debugger page on the dump of a real PyTorch job."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from harness.browser import NARROW
from harness.debugger_page import DebuggerPage
from harness.dumps import Dump
from harness.logs import loaded_runs
from harness.server import STEPSCOPE, until
from harness.wire import Session

pytestmark = pytest.mark.client

# It never clears its gradients, so a warning comes before the error.
TRAINING = """import torch
model = torch.nn.Linear(6, 4)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for step in range(1, 9):
    scale = torch.ones(5, 4)
    scale[3, 2] = 6.5 - step
    loss = (model(torch.randn(5, 6)) * scale.sqrt()).mean()
    loss.backward()
    optimizer.step()
"""


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    (folder / "train.py").write_text(TRAINING)
    flags = ["--server", "private", "--on-hit", "exit", "--dump", "dump", "--dump-steps", "2,3,4,6"]
    command = [STEPSCOPE, "run", *flags, "--", sys.executable, "train.py"]
    assert subprocess.run(command, cwd=folder, env={**os.environ, "OMP_NUM_THREADS": "1"}).returncode == 3
    return folder / "dump"


@pytest.fixture
def dump(made, logdir):
    return shutil.copytree(made, logdir / "night/dump")


def test_a_dump_opens_at_its_finding_and_moves_through_its_steps(dump, server, browser):
    loaded_runs(server)
    tab = browser.open(server, "#/debug")
    page = DebuggerPage(tab)
    tab.click(tab.role("link", "night/dump (dump)"))
    page.expect_status("Step 7 of 7")
    expect(page.finding).to_contain_text(re.compile(r"NaN first appears in sqrt.*train\.py:7.*scale\.sqrt"))
    page.expect_tensor("sqrt")
    expect(page.index).to_have_value("[3,2]")
    expect(tab.role("button", "Continue")).to_have_attribute("title", "This is the dump's last step.")
    tab.role("img", "Chart of loss").press("End")
    expect(tab.role("figure", "loss")).to_contain_text(re.compile("Step 7.*NaN"))
    tab.role("img", "Chart of loss").blur()
    tab.audit("debugger-dump")

    tab.press("i")
    expect(page.exact).to_have_text("= -0.5")
    tab.click("Difference")
    expect(page.exact).to_have_text(re.compile(r"^= -1(\.0)?$"))
    tab.click("Now")
    for step in 6, 4, 3:
        tab.press(",")
        page.expect_status(f"Step {step} of 7")
        assert float(page.value_at_cursor()) == 6.5 - step
    tab.role("slider", "Step of the dump").fill("5")
    expect(page.tensor).to_contain_text("It was not dumped at this step.")

    DebuggerPage(browser.open(server, "#/debug")).expect_status("Step 5 of 7")
    tab.click("Run until NaN/Inf")
    page.expect_status("Step 7 of 7")
    expect(page.hits.first).to_contain_text("sqrt")
    page.expect_tensor("sqrt")


def test_the_address_of_a_dump_holds_its_step_and_outlasts_the_server(dump, logdir, start_server, browser):
    server = start_server()
    page = DebuggerPage(browser.open(server, "#/debug?dump=./night/dump&node=weight"))
    page.expect_status("Step 7 of 7")
    page.expect_tensor("weight")
    for step in 6, 4, 3, 2:
        page.tab.press(",")
        page.expect_status(f"Step {step} of 7")
    value = page.value_at_cursor()
    previous = page.tab.role("button", "Previous", exact=True)
    expect(previous).to_have_attribute("title", "This tensor was not dumped at the step before.")
    until(lambda: page.params.get("step") == "2")
    address = page.tab.address
    page.tab.page.close()

    server.stop()
    restarted = start_server()
    Dump(logdir / "other").save(1, {})
    assert f"#/debug/{Session.of_dump(restarted, 'other').id}?" in address
    again = DebuggerPage(browser.open(restarted, address))
    again.expect_status("Step 2 of 7")
    again.expect_tensor("weight")
    assert again.value_at_cursor() == value


def test_a_reload_shows_what_the_dumps_folder_holds_now(dump, server, browser):
    page = DebuggerPage(browser.open(server, "#/debug?dump=./night/dump"))
    page.expect_status("Step 7 of 7")
    page.expect_tensor("sqrt")
    Session.of_dump(server, "night/dump").watch()
    shutil.copytree(dump / "rank_0/torch/0/6", dump / "rank_0/torch/0/8")
    page.tab.page.reload()
    page.expect_status("Step 7 of 9")
    expect(page.watchpoints).to_contain_text("NaN or Inf")

    shutil.rmtree(dump)
    page.tab.allow("status of 400", "status of 404")
    page.tab.page.reload()
    expect(page.tab.text("This dump cannot be read any more")).to_be_visible()
    page.tab.click("Close the dump")
    expect(page.tab.text("No job is attached")).to_be_visible()


@pytest.mark.parametrize(("sentences", "fits"), [(4, True), (100, False)])
def test_a_long_finding_gets_room_up_to_a_share_of_the_window(dump, server, browser, sentences, fits):
    file = dump / "rank_0/.dump_metadata/stepscope.json"
    saved = json.loads(file.read_text())
    saved["findings"][-1]["detail"] = "Its input is finite, from 0 to 1. " * sentences
    file.write_text(json.dumps(saved))
    page = DebuggerPage(browser.open(server, "#/debug?dump=./night/dump"))
    page.tab.page.set_viewport_size(NARROW)
    expect(page.tab.role("img", "Chart of loss")).to_be_visible()
    page.expect_tensor("sqrt")
    shown, whole = page.finding.evaluate("(card) => [card.clientHeight, card.scrollHeight]")
    assert (shown == whole, shown < NARROW["height"] / 3) == (fits, True)
    page.tab.audit("debugger-long-finding")


def test_a_run_with_only_a_dump_leads_to_it(dump, server, browser):
    tab = browser.open(server)
    link = tab.role("link", "dump", exact=True)
    expect(link).to_be_visible()
    tab.audit("runs-dump")
    tab.click(link)
    DebuggerPage(tab).expect_status("Step 7 of 7")


def test_a_dump_without_findings_is_checked(dump, server, browser):
    (dump / "rank_0/.dump_metadata/stepscope.json").unlink()
    page = DebuggerPage(browser.open(server, "#/debug?dump=./night/dump"))
    expect(page.finding).to_contain_text(re.compile("NaN.*sqrt"))
    page.expect_status("Step 7 of 7")
    page.expect_tensor("sqrt")
    page.tab.click("Close the dump")
    expect(page.tab.text("No job is attached")).to_be_visible()


def test_a_folder_that_is_no_dump_is_refused_in_place(server, browser):
    tab = browser.open(server, "#/debug?dump=./nothing")
    tab.allow("400")
    expect(tab.role("alert")).to_contain_text("nothing")
    expect(tab.text("Error 5054B285")).to_be_visible()


def test_hits_are_those_of_the_step_in_view(dump, server, browser):
    page = DebuggerPage(browser.open(server, "#/debug?dump=./night/dump&step=6"))
    page.expect_status("Step 6 of 7")
    Session.of_dump(server, "night/dump").watch()
    page.tab.press(".")
    expect(page.hits.first).to_contain_text("sqrt")
    page.expect_status("Step 7 of 7")
    page.tab.press(",")
    page.expect_status("Step 6 of 7")
    expect(page.hits).to_have_count(0)
    assert not any(node["hits"] for node in Session.of_dump(server, "night/dump").status("/nodes")["nodes"])


def test_a_dump_that_is_deleted_under_the_page_says_so(dump, server, browser):
    page = DebuggerPage(browser.open(server, "#/debug?dump=./night/dump"))
    page.expect_tensor("sqrt")
    shutil.rmtree(dump)
    page.tab.allow("status of 400")
    page.find("weight.grad")
    expect(page.tensor).to_contain_text("has been deleted or moved")
