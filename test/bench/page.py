"""The page's drawing targets, in Chromium with no GPU: each time as a share of its target."""

import statistics
import tempfile
from pathlib import Path

import numpy as np

from harness.browser import Browser, launch_chromium
from harness.debugger_page import DebuggerPage
from harness.logs import TensorBoardLog, loaded_runs
from harness.paused import paused
from harness.server import Server

REPEATS = 5
BLOCKS, BLOCK_NODES, CHAIN = 300, 300, 10_000
RUNS, POINTS = 10, 1_000_000

# Milliseconds from the action until `selector` is there and nothing has been loading for three frames.
TIMED = """async ([hash, selector]) => {
    const start = hash ? performance.now() : 0;
    if (hash) location.hash = hash;
    for (let calm = 0; calm < 3; ) {
        await new Promise(requestAnimationFrame);
        const busy = document.querySelector(".progress, [aria-busy=true]");
        calm = busy || !document.querySelector(selector) ? 0 : calm + 1;
    }
    return performance.now() - start;
}"""

# Milliseconds a frame while an arrow key pans the picture.
PANNED = """async (canvas) => {
    const [frames, start] = [120, performance.now()];
    for (let frame = 0; frame < frames; frame++) {
        canvas.dispatchEvent(new KeyboardEvent("keydown", { key: frame % 8 < 4 ? "ArrowDown" : "ArrowUp" }));
        await new Promise(requestAnimationFrame);
    }
    return (performance.now() - start) / frames;
}"""


def large_graph(job, _):
    """Blocks with skip connections, a long chain, and a matrix. Types differ, so no nodes are grouped."""
    one, names = np.ones(1, np.float32), []
    for block in range(BLOCKS):
        for node in range(BLOCK_NODES):
            inputs = names[-1:] + (names[-6:-5] if node % 6 == 5 else [])
            names.append(f"net/block{block}/Op{node}")
            job.tensor(names[-1], one, *inputs)
    for node in range(CHAIN):
        names.append(f"chain/Op{node}")
        job.tensor(names[-1], one, names[-2])
    matrix = np.random.default_rng(0).normal(size=(1000, 1000)).astype(np.float32)
    matrix[500, 500] = np.nan
    job.tensor("data/matrix", matrix)


def time_debugger(chromium, server, job):
    """With an empty browser cache, and a tensor that the server has yet to fetch from the job."""
    job.step()
    with Browser(chromium) as browser:
        home = f"#/debug/{job.driver.id}"
        tab = browser.open(server, home)
        picture = tab.role("img", "Picture of the graph")

        def visit(node, selector):
            return tab.page.evaluate(TIMED, [node and f"{home}?node={node}", selector])

        times = {"top": visit("", ".graph-picture")}
        times["cells"] = visit("data/matrix", "[data-fault]")
        assert DebuggerPage(tab).value_at_cursor() == "NaN"
        times["scope"] = visit("net/block7/Op150", "[title='net/block7/Op150:0']")
        times["pan"] = picture.evaluate(PANNED)
        times["chain"] = visit("chain/Op5000", "[title='chain/Op5000:0']")
        picture.press("f")
        times["pan all"] = picture.evaluate(PANNED)
        return times


def time_curves(chromium, server):
    with Browser(chromium) as browser:
        tab = browser.open(server, "#/nowhere")
        tab.settle()
        return {"curves": tab.page.evaluate(TIMED, ["#/runs", ".chart canvas"])}


def report(samples, targets):
    for key, (what, target) in targets.items():
        taken = statistics.median(sample[key] for sample in samples)
        print(f"{what:58} {taken:7.1f} ms" + (f"  {taken / target:5.2f} of {target} ms" if target else ""))


def main():
    with tempfile.TemporaryDirectory() as folder, launch_chromium() as chromium:
        logdir, random = Path(folder, "runs"), np.random.default_rng(0)
        logdir.mkdir()
        with Server(logdir, Path(folder, "state")) as server, paused(server, large_graph) as job:
            report(
                [time_debugger(chromium, server, job) for _ in range(REPEATS)],
                {
                    "top": ("from the address to the top of a graph of 100,000 nodes", 1000),
                    "scope": (f"a scope of {BLOCK_NODES} nodes opens", 700),
                    "pan": ("a frame of panning there", 20),
                    "chain": (f"a scope of {CHAIN:,} nodes opens", None),
                    "pan all": ("a frame of panning with all of it in sight", 20),
                    "cells": ("a million cells, from the job to the heat map and grid", 300),
                },
            )
        for run in range(RUNS):
            loss = 2 / np.log(np.arange(POINTS) + 3) + random.normal(0, 0.02, POINTS)
            TensorBoardLog(logdir / f"run{run}").curves({"loss": loss})
        with Server(logdir, Path(folder, "state")) as server:
            loaded_runs(server)
            report(
                [time_curves(chromium, server) for _ in range(REPEATS)],
                {"curves": (f"{RUNS} runs of a million points, from the link to the chart", 500)},
            )


if __name__ == "__main__":
    main()
