"""The Jobs page, with real jobs."""

import re
import shutil
import subprocess

import pytest
from playwright.sync_api import expect

from harness.debugger_page import DebuggerPage
from harness.history import History, numpy_job, torch_job
from harness.logs import Log
from harness.server import PATIENCE

pytestmark = pytest.mark.client


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    history = History(tmp_path_factory.mktemp("made"))
    history.run(torch_job("lr=0.1"))
    history.run(torch_job("lr=0.2", "nan=7", "then=exit"))
    history.run(numpy_job(5, "<img src=x onerror=alert(1)>"), "--on-hit", "exit", "--job", "<b>own</b>")
    return history


@pytest.fixture
def jobs(made, tmp_path):
    """Oldest first, in the server's workspace."""
    shutil.copytree(made.folder, tmp_path / "state/history", symlinks=True)
    return [job["id"] for job in reversed(made.jobs())]


def test_from_the_list_to_the_finding_and_its_saved_step(jobs, server, browser):
    tab = browser.open(server, "#/jobs")
    rows = tab.role("table", "Jobs").locator("tbody tr")
    expect(rows).to_contain_text(
        ["<b>own</b>stopped at a finding1 error", "failed with status 11 error20NaN", "finished"]
    )
    tab.audit("jobs")
    tab.click(rows.nth(1).get_by_role("link"))
    expect(tab.role("article")).to_contain_text(
        re.compile(r"NaN first appears in sqrt.*step 7.*scale\.sqrt.*Fix:")
    )
    expect(
        tab.role("figure", "loss", exact=True).get_by_role("img", name="step 7: NaN first")
    ).to_be_visible()
    tab.audit("job")
    tab.click("Open saved step 7")
    page = DebuggerPage(tab)
    page.expect_status("Step 7 of 7")
    page.expect_tensor("sqrt")
    tab.click(tab.role("link", "Job", exact=True))
    tab.role("checkbox", "Each parameter's gradient norm").check()
    expect(tab.role("figure", "grad_norm/weight")).to_be_visible()


def test_what_changed_and_the_runs_page(jobs, server, browser):
    tab = browser.open(server, f"#/jobs/{jobs[1]}")
    expect(tab.role("combobox", "Since").locator("option")).to_have_count(3)
    tab.role("combobox", "Since").select_option(index=2)
    expect(tab.text("Their losses part at step 2")).to_be_visible()
    expect(tab.role("table", "What changed?")).to_contain_text("optimizer.lr0.10.2")
    tab.settle()
    tab.audit("job-changes")
    tab.click(tab.role("link", "Compare them on the Runs page"))
    expect(tab.role("link", re.compile("remembered.py"))).to_have_count(2)
    expect(tab.role("figure", "learning_rate")).to_be_visible()
    tab.audit("runs-jobs")


def test_beside_a_folders_runs_a_job_is_drawn_once_it_is_ticked(jobs, server, logdir, browser):
    Log(logdir / "own").scalars("loss", [(1, 0.5)])
    tab = browser.open(server)
    expect(tab.text("1 of 4 shown")).to_be_visible()
    tab.role("row", "remembered.py").first.get_by_role("checkbox").check()
    expect(tab.text("2 of 4 shown")).to_be_visible()
    expect(tab.role("figure", "learning_rate")).to_be_visible()


def test_forget_asks_first(jobs, server, browser):
    tab = browser.open(server, f"#/jobs/{jobs[2]}")
    expect(tab.role("heading", "<img src=x onerror=alert(1)>")).to_be_visible()
    tab.click("Forget")
    expect(tab.role("dialog", "Forget <b>own</b>?")).to_be_visible()
    tab.click("Cancel")
    assert server.get("/api/v1/jobs")["total"] == 3
    tab.click("Forget")
    tab.click("Forget the job")
    expect(tab.role("table", "Jobs").locator("tbody tr")).to_have_count(2)


def test_a_live_job_is_stopped_by_name_and_its_link_outlasts_the_server(start_server, browser):
    server = start_server()
    options = ["--server", server.url, "--on-hit", "pause", "--job", "night"]
    command = History(server.workspace).command("run", *options, "--", *numpy_job(5, "bad"))
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as run:
        try:
            link = (
                next(line for line in run.stderr if line.startswith("Inspect it")).strip().partition("#")[2]
            )
            tab = browser.open(server, f"#{link}")
            DebuggerPage(tab).expect_status("Paused at step 2")
            tab.click(tab.role("link", "Job", exact=True))
            expect(tab.role("region", "The job")).to_contain_text("paused")
            tab.click("Stop")
            tab.click(tab.role("dialog", "Stop night?").get_by_role("button", name="Stop the job"))
            assert run.wait(PATIENCE) == 3
        finally:
            run.terminate()
    expect(tab.role("region", "The job")).to_contain_text("stopped by a person")
    tab.page.close()
    server.stop()
    again = browser.open(start_server(), f"#{link}")
    expect(again.role("region", "The job")).to_contain_text(re.compile("night.*stopped by a person"))
