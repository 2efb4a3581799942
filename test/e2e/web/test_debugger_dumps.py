"""The debugger page on the dump of a real PyTorch job."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from harness.debugger_page import DebuggerPage
from harness.logs import loaded_runs
from harness.server import STEPSCOPE

pytestmark = pytest.mark.client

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
    flags = ["--server", "private", "--on-hit", "exit", "--dump", "dump", "--dump-steps", "2,3,6"]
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
    for step in 6, 3:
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
