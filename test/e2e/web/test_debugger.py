"""The debugger page on a live job: the journeys, each within its count of clicks and keys."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

import stepscope
from harness.debugger_page import DebuggerPage
from harness.jobs import Driver, address_of
from harness.scripted_job import MARKUP, tensors
from harness.server import until

pytestmark = pytest.mark.client

SEEK = """async (canvas, text) => {
    const { left, top, width, height } = canvas.getBoundingClientRect();
    for (let y = 3; y < height; y += 6) {
        for (let x = 3; x < width; x += 12) {
            canvas.dispatchEvent(new PointerEvent("pointermove", { clientX: left + x, clientY: top + y }));
            await new Promise(queueMicrotask);
            if (canvas.parentElement.querySelector(".tooltip")?.textContent.startsWith(text)) return { x, y };
        }
    }
}"""


def downloaded(tab, action):
    with tab.page.expect_download() as download:
        action()
    return np.load(download.value.path())


def test_two_clicks_lead_to_the_first_hit_and_its_cell(server, browser, start_job):
    start_job("side")
    tab = browser.open(server)
    page = DebuggerPage(tab)
    tab.click(tab.role("link", "Debugger"))
    page.expect_status("Paused at step 0")
    tab.audit("debugger-attached")
    tab.click("Run until NaN/Inf")
    page.expect_status("Paused at step 5, 2 hits")
    page.expect_tensor("probe/Log:0")
    assert (tab.clicks, tab.keys) == (2, 0)

    expect(page.hits.first).to_have_attribute("aria-selected", "true")
    expect(tab.role("treeitem", "Log")).to_have_attribute("aria-selected", "true")
    expect(page.node).to_contain_text(re.compile("1 NaN.*1 Inf"))
    expect(page.inputs).to_contain_text([re.compile("Shift.*finite.*1 zero")])
    expect(page.index).to_have_value("[21,117]")
    expect(page.cursor).to_contain_text("NaN")
    tab.audit("debugger-hit")

    tab.press("x")
    expect(page.index).to_have_value("[30,2]")
    expect(page.cursor).to_contain_text("-Inf")

    tab.click(page.inputs.get_by_role("button").first)
    page.expect_tensor("probe/Shift:0")
    expect(page.index).to_have_value("[30,2]")
    assert float(page.value_at_cursor()) == 0
    tab.click(page.hits.first)

    tab.press("]")
    page.expect_tensor(f"probe/{MARKUP}:0")
    expect(page.inputs).to_contain_text([re.compile("Log.*1 NaN.*1 Inf")])
    tab.press("u")
    page.expect_tensor("probe/Log:0")
    expect(page.node).to_contain_text("It begins here, 1 node upstream")
    expect(page.node).to_contain_text("# <img src=x onerror=alert(1)>")
    expect(tab.role("combobox", "Job or dump")).to_contain_text("<b>net</b>")


def test_a_finding_opens_itself(attach):
    page = attach("finding")
    tab = page.tab
    tab.press("c")
    expect(page.finding).to_contain_text("NaN is already in the parameter fc1.weight")
    expect(page.finding).to_contain_text(re.compile(r"scripted_job\.py:\d+.*flat @ weight"))
    page.expect_tensor("fc1.weight:0")
    expect(page.index).to_have_value("[3,117]")
    assert tab.clicks == 0

    loss = tab.role("img", "Chart of loss")
    expect(tab.role("img", "Chart of gradient norms")).to_be_visible()
    loss.press("End")
    expect(tab.role("figure", "loss")).to_contain_text(re.compile("Step 5.*NaN"))
    loss.press("ArrowLeft")
    expect(tab.role("figure", "loss")).to_contain_text(re.compile(r"Step 4.*\d"))
    loss.blur()

    tab.press("o")
    page.expect_tensor("net/fc1/MatMul:0")
    expect(page.inputs).to_contain_text([re.compile("Reshape.*finite"), re.compile("fc1.weight.*1 NaN")])
    tab.audit("debugger-finding")
    tab.press("i")
    page.expect_tensor("fc1.weight:0")


def test_a_finding_shows_its_level_as_it_changes_and_a_note_is_no_alarm(server, browser):
    with stepscope.Job("net", address=address_of(server)) as job, np.errstate(all="ignore"):
        job.report("idle", "x", "An expert is idle", level="note")
        for value in (1.0, -1.0, -1.0):
            job.step(job.tensor("loss/sqrt", np.sqrt(x := np.array(value)), x))
        page = DebuggerPage(browser.open(server, f"#/debug/{Driver(server).id}"))
        expect(page.finding).to_contain_text(
            re.compile("Error.*step 2, 2 times.*Fix: Keep the input positive")
        )
        expect(page.finding).not_to_contain_text("1 of 2")
        for _ in range(3):
            job.step(1.0)
        expect(page.finding).to_contain_text(re.compile("Warning.*went on to train finite weights"))
        page.tab.audit("debugger-warning")


def test_one_key_steps_compares_or_downloads_and_the_address_restores_the_view(attach, server, browser):
    page = attach("none")
    tab = page.tab
    page.step_to(1)
    page.find("fc1.weight")
    page.expect_tensor("fc1.weight:0")
    tab.allow("view=previous")
    tab.press("p")
    expect(page.tensor).to_contain_text("no previous step")
    tab.click("Now")
    page.enter(page.slice, "[10:50, ::-2]")
    tab.press("g")
    tab.type("12, 7")
    tab.press("Enter")
    page.step_to(2)
    before, now = (tensors(step)["weight"] for step in (1, 2))
    expect(page.slice).to_have_value("[10:50,119:0:-2]")
    assert np.float32(page.value_at_cursor()) == now[12, 7]

    tab.click("Previous")
    assert np.float32(page.value_at_cursor()) == before[12, 7]
    assert np.array_equal(downloaded(tab, lambda: tab.click(".npy")), before)
    tab.press("p")
    difference = now.astype(float) - before
    assert float(page.value_at_cursor()) == difference[12, 7]
    assert np.array_equal(downloaded(tab, lambda: tab.press("e")), difference)

    other = DebuggerPage(browser.open(server, tab.address))
    other.expect_tensor("fc1.weight:0")
    assert float(other.value_at_cursor()) == difference[12, 7]
    assert other.tab.address == tab.address
    other.step_to(3)
    page.expect_status("Paused at step 3")


def test_search_lists_nodes_as_one_types(attach):
    page = attach("none")
    tab = page.tab
    matches = tab.role("listbox", "Matching nodes").get_by_role("option")
    tab.press("/")
    tab.type("scal")
    expect(matches).to_have_text([f"net/block{block}/Scale" for block in range(8)])
    tab.press("ArrowDown")
    tab.press("Enter")
    expect(page.node.get_by_role("heading").first).to_have_text("Scale")
    assert (page.params["node"], tab.clicks) == ("net/block1/Scale", 0)

    page.find("Shift")
    expect(matches).to_have_count(1)
    tab.click(page.node.get_by_role("button", name=re.compile(r"scripted_job\.py:\d+")))
    expect(tab.role("searchbox")).to_have_value(re.compile(r"scripted_job\.py:\d+"))
    expect(matches).to_have_text(["probe/Shift"])
    page.find("MatMull")
    expect(tab.text(re.compile("Nearest: .*MatMul"))).to_be_visible()
    tab.page.go_back()
    expect(page.node.get_by_role("heading").first).to_have_text("Shift")


def test_watchpoints_are_made_in_place(attach):
    page = attach("none")
    tab = page.tab
    page.step_to(1)
    page.find("images")
    page.expect_tensor("data/images:0")
    tab.press("b")
    tab.role("combobox", "Stop when").select_option("Too large")
    tab.role("combobox", "Measure").select_option("mean >")
    expect(tab.role("form")).to_contain_text(f"now {tensors(1)['images'].mean():.4g}")
    tab.role("spinbutton", "Threshold").fill("3.5")
    tab.audit("debugger-watch")
    tab.press("Enter")
    expect(page.watchpoints.get_by_role("listitem")).to_have_text(["mean > 3.5 images"])
    tab.click("Continue")
    page.expect_status("Paused at step 4, 1 hit")
    expect(page.hits).to_contain_text([f"mean > 3.5, was {tensors(4)['images'].mean():.4g}"])

    page.find("Reshape")
    page.expect_tensor("Reshape:0")
    tab.click(page.node.get_by_role("checkbox", name="mean > 3.5"))
    expect(page.watchpoints).to_contain_text("2 nodes")
    tab.press("r")
    expect(page.hits).to_have_count(2)
    for hits in 0, 2:
        tab.click(tab.role("checkbox", "Stop at watchpoint 1"))
        expect(tab.role("button", "Check")).to_be_enabled()
        tab.press("r")
        expect(page.hits).to_have_count(hits)
        page.expect_status("Paused at step 4")

    tab.role("searchbox").fill("block")
    expect(tab.role("listbox", "Matching nodes").get_by_role("option")).to_have_count(8)
    tab.click("Watch these nodes")
    tab.role("combobox", "Stop when").select_option("Weight unchanged")
    tab.click("Watch")
    expect(tab.role("form")).to_contain_text("None of these nodes is a parameter")
    tab.role("combobox", "Stop when").select_option("All zero")
    tab.click("Watch")
    expect(page.watchpoints).to_contain_text("% zero ≥ 100 8 nodes")
    tab.click("Delete watchpoint 1")
    expect(page.watchpoints.get_by_role("listitem")).to_have_count(1)


def test_run_controls(attach):
    page = attach("none")
    tab = page.tab
    tab.role("textbox", "Steps at a time").fill("3")
    tab.click("Step")
    page.expect_status("Paused at step 3")
    tab.press("Shift+N")
    page.expect_status("Paused at step 4, after images")
    page.expect_tensor("data/images:0")
    page.find("ReLU")
    page.expect_tensor("ReLU:0")
    tab.click("Run to this node")
    page.expect_status("after ReLU")

    tab.press("F8")
    expect(tab.role("button", "Pause")).to_be_enabled()
    expect(tab.role("button", ".npy")).to_have_attribute("title", "The job is running. Pause it first.")
    expect(page.tensor).to_contain_text("from step 4")
    expect(page.cursor).not_to_be_empty()
    tab.press("F8")
    expect(page.controls).to_contain_text("Paused at step")

    tab.click("Stop")
    tab.click("Stop the job")
    expect(tab.text("The job was stopped at")).to_be_visible()
    page.job.wait()
    tab.click("Forget this job")
    tab.click("Forget the job")
    expect(tab.text("No job is attached")).to_be_visible()
    expect(tab.text(re.compile(r"STEPSCOPE_ADDRESS=127\.0\.0\.1:\d+"))).to_be_visible()
    tab.audit("debugger-empty")


def test_a_count_can_be_typed_while_the_job_runs_and_a_refused_key_says_why(attach):
    page = attach("none")
    tab, count = page.tab, page.tab.role("textbox", "Steps at a time")
    tab.role("combobox", "Job or dump").focus()
    tab.press("c")
    expect(page.controls).to_contain_text("Running, step")
    tab.press("n")
    expect(tab.page.locator(".remark")).to_have_text("The job is running. Pause it first.")
    count.fill("")
    for digit in "12":
        before = page.controls.inner_text()
        count.press(digit)
        until(lambda: page.controls.inner_text() != before, "another step")  # noqa: B023
    expect(count).to_have_value("12")
    tab.press("F8")
    expect(page.controls).to_contain_text("Paused at step")
    step = int(re.search(r"Paused at step ([\d,]+)", page.controls.inner_text())[1].replace(",", ""))
    count.press("Enter")
    page.expect_status(f"Paused at step {step + 12:,}")


def test_after_a_restart_the_page_finds_its_job_by_name_and_says_that_it_went_on(
    attach, server, start_server
):
    page = attach("none")
    page.step_to(1)
    until(lambda: page.params.get("job") == "<b>net</b>")
    page.tab.allow("net::ERR_")
    server.kill()
    expect(page.tab.text("The page keeps trying")).to_be_visible()
    start_server("--port", server.port, "--debugger-port", server.debugger_port)
    expect(page.tab.text("so this one went on from step 1.")).to_be_visible()
    expect(page.controls).to_contain_text("Running, step")


def test_a_job_that_replaces_another_is_offered_its_watchpoints(attach, start_job):
    page = attach("unnamed")
    tab = page.tab
    page.find("Log")
    expect(page.node).to_contain_text("Shift")
    tab.press("b")
    tab.click("Watch")
    expect(page.watchpoints).to_contain_text("NaN or Inf Log")
    page.job.kill()
    start_job("unnamed")
    expect(tab.text(re.compile(r"took the place of the one before at \d"))).to_be_visible()
    tab.click("Restore")
    expect(page.watchpoints).to_contain_text("NaN or Inf Log")
    tab.press("c")
    page.expect_status("Paused at step 5, 1 hit")
    page.expect_tensor("probe/Log:0")


def test_a_lost_job_is_told_and_its_next_run_takes_over_in_place(attach, start_job):
    page = attach("finding")
    page.tab.click("Add watchpoints")
    page.tab.click("Continue")
    page.expect_tensor("fc1.weight:0")
    page.job.kill()
    banner = page.tab.text(re.compile(r"The job was lost at \d"))
    expect(banner).to_be_visible()
    expect(page.finding).to_be_visible()
    expect(page.tab.role("button", "Delete watchpoint 1")).to_be_enabled()
    page.tab.audit("debugger-lost")

    start_job("finding")
    page.expect_status("Paused at step 0")
    expect(banner).to_be_hidden()
    expect(page.finding).to_be_hidden()
    expect(page.watchpoints).to_contain_text("NaN or Inf, but no mask all nodes")


def test_the_view_outlasts_the_server(attach, server):
    page = attach("none")
    page.step_to(1)
    page.find("fc1.weight")
    page.expect_tensor("fc1.weight:0")
    page.tab.allow("net::ERR_")
    server.kill()
    page.job.kill()
    expect(page.tab.text("The page keeps trying")).to_be_visible()
    page.tab.role("grid", "Values").press("ArrowDown")
    assert np.float32(page.value_at_cursor()) == tensors(1)["weight"][1, 0]
    page.tab.click("Step")
    expect(page.tab.text("The server is not answering.", exact=True)).to_be_visible()
    page.expect_tensor("fc1.weight:0")
    expect(page.tab.text("That did not work")).to_have_count(0)


def test_ranks_and_suggested_watchpoints(server, browser, start_job):
    start_job("none", 0, 2)
    start_job("none", 1, 2)
    page = DebuggerPage(browser.open(server, "#/debug?node=images"))
    page.expect_status("Paused at step 0")
    page.tab.click("Add watchpoints")
    expect(page.watchpoints).to_contain_text("NaN or Inf, but no mask all nodes")
    page.step_to(1)
    page.find("images")
    page.tab.role("combobox", "Rank").select_option(index=1)
    page.expect_tensor("data/images:0")
    assert np.float32(page.value_at_cursor()) == tensors(1, rank=1)["images"][0, 0, 0, 0]
    expect(page.tab.text("There is no rank")).to_have_count(0)
    expect(browser.open(server, "#/debug?rank=2").text("There is no rank 2. This is rank 0.")).to_be_visible()


def test_the_keys_of_a_hidden_pane_show_it(attach):
    page = attach("none")
    tab = page.tab
    page.step_to(1)
    tab.click("Hide Nodes, watchpoints and hits")
    tab.click("Hide Tensor")
    page.find("fc1.weight")  # as commands, its c would run the job
    expect(page.node.get_by_role("heading").first).to_contain_text("fc1.weight")
    page.expect_status("Paused at step 1")
    expect(page.tensor).to_have_count(0)
    tab.press("p")
    page.expect_tensor("fc1.weight")


def test_a_tab_in_the_background_tells_of_a_pause_in_its_title(server, browser, start_job):
    browser.context.add_init_script("Object.defineProperty(document, 'hidden', { value: true })")
    tab = browser.open(server)
    expect(tab.page).to_have_title("Runs · stepscope")
    job = start_job("none")
    expect(tab.page).to_have_title("Job paused · Runs · stepscope")
    job.kill()
    expect(tab.page).to_have_title("Runs · stepscope")


def test_the_graph_opens_scope_by_scope_and_keeps_the_clicked_node_still(attach):
    page = attach("none")
    tab = page.tab
    picture = tab.role("img", "Picture of the graph")
    tooltip = tab.role("region", "Graph").locator(".tooltip")

    def seek(text):
        """Sweeps the pointer over the picture until it is on the node."""
        spot = picture.evaluate(SEEK, text)
        assert spot, f"no {text} in the picture"
        return spot

    spot = seek("net ·")
    picture.dblclick(position=spot)
    expect(tab.role("treeitem", "net")).to_have_attribute("aria-expanded", "true")
    tab.settle()
    picture.hover(position={"x": spot["x"] + 1, "y": spot["y"]})
    expect(tooltip).to_contain_text(re.compile("^net ·"))
    tab.press("f")
    picture.dblclick(position=seek("net/block1 … block6"))
    tab.settle()
    tab.press("f")
    picture.click(position=seek("net/block3 ·"))
    assert page.params["node"] == "net/block3"

    tree = tab.role("tree", "Nodes")
    for key in "ArrowRight", "ArrowRight", "Enter":
        tree.press(key)
        tab.settle()
    assert page.params["node"] == "net/block3/Scale"
    tab.press("t")
    tab.settle()
    tab.press("f")
    picture.click(position=seek("net/block5/Scale"))
    assert page.params["node"] == "net/block5/Scale"
    tab.audit("debugger-nearby")


def test_a_silent_fault_shows_its_related_lines_and_a_picture(server, browser):
    from training.silent import future_leak

    with stepscope.attach("net", address=address_of(server)):
        future_leak.encoder_layer_with_no_mask()
    page = DebuggerPage(browser.open(server, f"#/debug/{Driver(server).id}"))
    expect(page.finding).to_contain_text(re.compile(r"sees the token.*Fix: .*See language.py:\d+, the loss"))
    picture = page.tab.role("img", "depends on position: the 5 in colour")
    expect(picture.locator("rect")).to_have_count(10)
    page.tab.click(page.tab.text("Figures"))
    expect(page.finding.get_by_role("definition")).to_have_text(["5"])
    page.tab.audit("debugger-evidence")


def test_a_run_until_nan_leaves_no_watchpoint(attach, server):
    page = attach("side")
    page.tab.click("Run until NaN/Inf")
    page.expect_status("Paused at step 5, 2 hits")
    expect(page.watchpoints.get_by_role("listitem")).to_have_count(0)
    assert not list(server.workspace.glob("watchpoints/*"))


def test_one_ranks_values_never_show_under_another(server, browser, start_job):
    start_job("none", 0, 2)
    start_job("none", 1, 2)
    page = DebuggerPage(browser.open(server, "#/debug?node=images&rank=1"))
    page.expect_status("Paused at step 0")
    page.step_to(1)
    page.expect_tensor("data/images:0")
    page.tab.click("Continue")
    expect(page.tensor).to_contain_text("from step 1")
    page.tab.role("combobox", "Rank").select_option(index=0)
    expect(page.tensor).to_contain_text("No values for now")
    expect(page.cursor).to_have_count(0)
    expect(page.node).not_to_contain_text("finite")


def test_a_threshold_hit_opens_at_the_element_that_passed_it(attach, server):
    page = attach("none")
    images = tensors(1)["images"]
    limit = float(images.max()) - 1e-5
    Driver(server).watch("tensor_too_large", ["data/images"], max_gt=limit)
    page.tab.click("Continue")
    page.expect_tensor("data/images:0")
    index = np.unravel_index(images.argmax(), images.shape)
    expect(page.index).to_have_value(f"[{','.join(map(str, index))}]")
    shown_limit, shown_value = re.search(r"max > (\S+), was (\S+)", page.hits.first.inner_text()).groups()
    assert float(shown_limit) < float(shown_value)


def test_the_step_box_takes_a_count_as_people_write_it(attach, server):
    page = attach("none")
    box = page.tab.role("textbox", "Steps at a time")
    box.fill("many")
    expect(page.tab.role("button", "Step", exact=True)).to_have_attribute("title", re.compile("whole number"))
    box.fill("1,000")
    with page.tab.page.expect_request(re.compile("/run$")) as request:
        page.tab.press("Enter")
    assert request.value.post_data_json == {"steps": 1000}
