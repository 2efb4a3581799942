"""The Profile page."""

import json
import re
from urllib.parse import parse_qs

import pytest
from playwright.sync_api import expect

from harness.profiles import allocation, span, training_events, watched_job, write_mindspore, write_trace
from harness.server import until

pytestmark = pytest.mark.client
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def traces(logdir):
    for rank in 0, 1:
        events = [*training_events(wait=100 + 300 * rank), span(MARKUP, 850, 30)]
        write_trace(logdir / f"ddp/{rank}.pt.trace.json", events, rank)


def rows_of(tab, table):
    return tab.role("table", table).locator("tbody tr[aria-rowindex]")


def window_of(tab):
    query = parse_qs(tab.address.partition("?")[2])
    return [float(query[end][0]) for end in ("from", "to") if end in query]


def test_one_click_shows_the_operators_and_what_to_try(traces, server, browser):
    tab = browser.open(server)
    tab.click(tab.role("link", "Profile", exact=True).first)
    operators = rows_of(tab, "Table of operators")
    expect(operators.nth(1)).to_contain_text(re.compile("aten::addmm.*1.2 ms"))
    expect(tab.role("region", "Step time")).to_contain_text(re.compile("waiting for data100 µs10%"))
    expect(tab.role("region", "What to try")).to_contain_text("Rank 1 works 0.85 ms a step")
    expect(operators.filter(has_text=MARKUP)).to_have_count(1)
    assert tab.clicks == 1
    tab.audit("profile-overview")

    tab.press("/")
    tab.type("aten")
    expect(operators).to_have_count(2)
    tab.click("Total, host")
    expect(operators.first).to_contain_text("aten::linear")
    tab.page.reload()
    expect(operators).to_have_text([re.compile("aten::linear"), re.compile("aten::addmm")])

    tab.click(tab.role("tab", "Ranks"))
    tab.click(rows_of(tab, "Table of ranks").filter(has_text="slowest"))
    tab.click(tab.role("tab", "Memory"))
    expect(tab.role("region", "GPU 0", exact=True)).to_contain_text("4 KiB")
    expect(rows_of(tab, "Table of holders")).to_have_text([re.compile("aten::linear.*4 KiB100%")])
    tab.click(tab.role("tab", "Steps"))
    tab.click(rows_of(tab, "Table of steps").nth(2))
    expect(tab.role("region", "Step 7")).to_contain_text("Input waiting for data400 µs")
    tab.click("Show in the timeline")
    until(lambda: window_of(tab) == [2000, 3000])


def test_two_clicks_draw_the_timeline_for_mouse_and_keys(traces, server, browser):
    tab = browser.open(server)
    tab.click(tab.role("link", "Profile", exact=True).first)
    tab.click(tab.role("tab", "Timeline"))
    lanes, chosen = tab.role("application"), tab.page.locator(".profile-tools [role=status]")
    expect(rows_of(tab, "Table of events").first).to_contain_text("ProfilerStep#5")
    assert tab.clicks == 2
    second_step = {"x": lanes.bounding_box()["width"] * 3 / 8, "y": 54}
    is_painted = """({x, y}) =>
        document.querySelector("canvas").getContext("2d").getImageData(x, y, 1, 1).data[3] > 0"""
    assert tab.page.evaluate(is_painted, second_step)
    assert not tab.page.evaluate(is_painted, {**second_step, "y": 400})

    lanes.dblclick(position=second_step)
    expect(chosen).to_have_text("ProfilerStep#6: 1 ms, from 1.000 ms")
    until(lambda: window_of(tab) == [875, 2125])
    for key in "ArrowDown", "ArrowRight":
        tab.press(key)
    expect(chosen).to_contain_text("aten::linear: 60 µs")
    tab.audit("profile-timeline")
    tab.press("Enter")
    until(lambda: window_of(tab) == [1092.5, 1167.5])
    tab.press("d")
    until(lambda: window_of(tab) == [1103.75, 1178.75])
    tab.press("f")
    until(lambda: window_of(tab) == [])


def test_zooming_parts_the_events_that_were_drawn_as_one(logdir, server, browser):
    events = (span(f"op{n}", 10 * n, 9) for n in range(20_000))
    write_trace(logdir / "long/a.pt.trace.json", events)
    tab = browser.open(server, "#/profile?run=./long&tab=timeline")
    expect(tab.text("No event to list")).to_be_visible()
    box = tab.role("application").bounding_box()
    tab.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 60)
    for _ in range(14):
        tab.press("w")
    expect(rows_of(tab, "Table of events").first).to_contain_text(re.compile(r"op99\d\d.*99\.\d+ ms"))


def test_the_search_lists_every_call_however_short(logdir, server, browser):
    events = (span("aten::rare" if n % 1000 == 7 else "aten::add", 10 * n, 9) for n in range(5000))
    write_trace(logdir / "long/a.pt.trace.json", events)
    tab = browser.open(server, "#/profile?run=./long&tab=timeline&search=rare")
    expect(rows_of(tab, "Table of events")).to_have_count(5)
    tab.audit("profile-search")
    tab.click(rows_of(tab, "Table of events").filter(has_text="20.070 ms"))
    until(lambda: window_of(tab) == [20068.875, 20080.125])


def test_the_page_follows_new_recordings_but_stays_with_its_run(logdir, server, browser):
    write_trace(logdir / "m/first.json", training_events(), modified=1000)
    tab = browser.open(server, "#/profile")
    step, recording = tab.role("region", "Step time"), tab.role("combobox", "Recording")
    expect(step).to_contain_text("Mean of 4 steps")

    write_trace(logdir / "a/trace.json", training_events(steps=9))
    expect(tab.role("combobox", "Run").locator("option")).to_have_text(["a", "m"])
    write_trace(logdir / "m/second.json", [*training_events(steps=2, wait=300), span("aten::new", 50, 9)])
    (logdir / "m/cut.json").write_text('{"traceEvents": [{')
    expect(step).to_contain_text("Mean of 2 steps")
    expect(rows_of(tab, "Table of operators").filter(has_text="aten::new")).to_have_count(1)
    expect(recording).to_have_attribute("title", re.compile("^second.json"))
    expect(tab.role("alert")).to_contain_text("A file is left out. cut.json, line 1")
    tab.audit("profile-recordings")

    tab.press("Control+k")
    tab.type("profile comp")
    tab.press("Enter")
    phases = rows_of(tab, "Table of changes in the step")
    expect(phases.filter(has_text="Input")).to_have_text("Input100 µs300 µs+200 µs+200%")
    tab.role("combobox", "Table").select_option(label="Device kernels")
    expect(rows_of(tab, "Table of changes in operators").first).to_have_text(
        "ncclAllReduce450 µs250 µs−200 µs−44.4%"
    )
    tab.audit("profile-compare")

    tab.click(tab.role("tab", "Overview"))
    recording.select_option(index=1)
    expect(step).to_contain_text("Mean of 4 steps")
    expect(rows_of(tab, "Table of operators").filter(has_text="aten::new")).to_have_count(0)


def test_memory_says_what_holds_it_at_any_moment(logdir, server, browser):
    calls = span("aten::ones", 0, 10), span("aten::zeros", 500, 10), span("aten::add", 990, 10)
    changes = allocation(5, 2048, 3072, 1), allocation(505, 4096, 7168, 2), allocation(995, -2048, 5120, 1)
    write_trace(logdir / "run/trace.json", [*calls, *changes])
    tab = browser.open(server, "#/profile?tab=memory")
    holders = rows_of(tab, "Table of holders")
    expect(holders).to_contain_text(["aten::zeros", "aten::ones", "before the recording"])
    tab.audit("profile-holders")
    tab.click("At the end")
    expect(holders).to_have_text(
        [re.compile("aten::zeros4 KiB80%"), re.compile("before the recording.1 KiB")]
    )
    curve = tab.role("region", "GPU 0", exact=True).locator("canvas")
    curve.click(position={"x": curve.bounding_box()["width"] / 4, "y": 50})
    expect(holders).to_have_text([re.compile("aten::ones2 KiB"), re.compile("before the recording")])


def test_a_rank_without_the_chosen_table_shows_one_that_it_has(logdir, server, browser):
    folder = write_mindspore(logdir / "ascend")
    (folder / "aicore_intermediate_1_detail.csv").unlink()
    tab = browser.open(server, "#/profile?view=aicore_detail&sort=avg_execution_time")
    expect(rows_of(tab, "Table of operators")).to_have_count(3)
    tab.role("combobox", "Rank").select_option(index=1)
    expect(rows_of(tab, "Table of operators")).to_have_count(2)


def test_each_of_mindspores_records_has_its_tab(logdir, server, browser):
    folder = write_mindspore(logdir / "ascend")
    tab = browser.open(server, "#/profile")
    expect(rows_of(tab, "Table of operators").first).to_contain_text(re.compile("MatMul.*6 ms.*92.3%"))

    def visit(name, *texts, audited=True):
        tab.click(tab.role("tab", name))
        for text in texts:
            expect(tab.role("main")).to_contain_text(re.compile(text))
        if audited:
            tab.audit(f"profile-{name.lower()}")

    visit("Steps", "AllReduce-op33 ms")
    visit("Memory", "1.5 GiB", "Tensors alive at ReLU-op2", "ReLU-op2:0256 MiB")
    visit("Ranks", "1 slowest", "MatMul-op17 ms", "3 ms8 ms8 ms11 ms", "0 → 1SDMA10 GB/s")
    visit("Input", "Datasetbottleneck", "empty for 2 of 4", "Queue of MapOp 1", "machine, user")
    visit("FLOPs", "Cube speed40 GFLOP/s", "fc-Dense600 MFLOP", "1900 MFLOP", audited=False)
    visit("Strategy", r"MatMul-op1\[2, 1\]")
    visit("Shapes", "Only a network with dynamic shapes", audited=False)

    (folder / "dynamic_shape_info_0.json").write_text(json.dumps({"op_type": {"Gather": [1, 5, 2]}}))
    tab.page.reload()
    expect(tab.page.locator(".profile-legend")).to_have_text("Gather")


def test_it_says_how_to_record_a_profile_and_why_one_does_not_open(logdir, server, browser):
    tab = browser.open(server, "#/profile")
    expect(tab.text("No run has a profile yet")).to_be_visible()
    expect(tab.page.locator("pre")).to_contain_text(f'tensorboard_trace_handler("{logdir}/base")')
    tab.audit("profile-none")

    tab.allow("api/v1/profile?")
    (logdir / "base").mkdir()
    (logdir / "base/a.pt.trace.json").write_text('{"traceEvents": [\n{"ph"')
    expect(tab.role("alert")).to_have_text("a.pt.trace.json, line 2: the file ends too soon")
    write_trace(logdir / "base/a.pt.trace.json", training_events())
    tab.click("Retry")
    expect(rows_of(tab, "Table of operators")).to_have_count(6)


def test_profile_now_records_a_running_job_and_opens_the_result(server, browser, tmp_path):
    tab = browser.open(server, "#/profile")
    with watched_job(server, tmp_path) as (driver, end):
        tab.click("Profile now")
        tab.role("combobox", "Steps").select_option(label="3")
        tab.audit("profile-now")
        tab.click(tab.role("button", "Record"))
        expect(tab.role("region", "Step time")).to_contain_text("Mean of 3 steps")
        expect(tab.role("dialog")).to_have_count(0)
        tab.audit("profile-of-job")

        (tmp_path / "schedule").touch()
        tab.page.goto(f"{server.url}#/jobs/{driver.get()['job_id']}")
        expect(tab.role("link", "Open its profile")).to_be_visible()
        tab.click("Profile now")
        tab.click(tab.role("button", "Record"))
        expect(tab.role("dialog")).to_contain_text("On rank 0, the job is using a profiler of its own.")
        end()
    tab.press("Escape")
    tab.click(tab.role("link", "Open its profile"))
    expect(rows_of(tab, "Table of operators").filter(has_text="aten::addmm")).to_have_count(1)
