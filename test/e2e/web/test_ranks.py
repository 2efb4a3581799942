"""The pane about a job's ranks."""

import concurrent.futures
import contextlib
import threading

from playwright.sync_api import expect

from harness.simulated import World, sample, waiting

SIZE, SLOW = 256, 77


@contextlib.contextmanager
def reporting(world):
    """The ranks go on reporting while the test looks at the page."""
    is_over = threading.Event()

    def report():
        while not is_over.wait(0.2):
            world.round()

    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        future = pool.submit(report)
        try:
            yield
        finally:
            is_over.set()
            future.result()


def test_a_slow_rank_and_a_stuck_one_are_found_among_many(server, browser):
    with World(server, SIZE) as world:
        for rank in range(SIZE):
            rows = [
                [0.01 + 0.2 * (rank == SLOW and step > 12), 0.02, 0.04, 0.01, 0, 0.03, 0, 900]
                for step in range(21)
            ]
            world.report(rank, samples=[sample(step, (), rows[step]) for step in range(2, 21)])
        world.progress = {rank: waiting(24, "all_reduce", 1, 21, {2: 0}) for rank in range(SIZE)}
        world.progress[3] = waiting(28, "<b>barrier</b>", 2, 1, {1: 20})
        with reporting(world):
            tab = browser.open(server, f"#/debug/{world.id}")
            expect(tab.role("alert")).to_contain_text("The job is stuck")
            tab.click(tab.role("button", "Show where they are"))
            expect(tab.role("article", "Rank 3")).to_contain_text("waiting in <b>barrier</b> for 10 s")
            expect(tab.role("article", "Ranks 0-2, 4-255")).to_contain_text("train.py:24 in main line_24()")
            expect(tab.text("Largest: Ranks 64-79, step 13: 280 ms")).to_be_visible()
            tab.audit("ranks")
            tab.click(tab.role("button", "Ranks 64-79"))
            tab.page.get_by_label("Colour by").select_option(label="Waiting for data")
            expect(tab.text(f"Largest: Rank {SLOW}, step 13: 210 ms")).to_be_visible()
            box = tab.role("img", "Ranks by steps").bounding_box()
            tab.page.mouse.move(box["x"] + box["width"] - 2, box["y"] + 2)
            expect(tab.text("Rank 64, step 20: 10 ms")).to_be_visible()
            tab.click(tab.page.get_by_role("button", name="Ranks", exact=True))
            expect(tab.role("img", "Ranks by steps")).to_be_hidden()
            tab.page.evaluate(f"location.hash = '#/debug/{world.id}?rank=200'")
            expect(tab.page.get_by_label("Rank", exact=True).locator("option:checked")).to_have_text("200")
