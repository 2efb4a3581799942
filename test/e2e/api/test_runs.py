"""Images, histograms, tags and remarks through /api/v1."""

import concurrent.futures

import numpy as np

from harness.logs import SummaryLog, loaded_runs, picture


def test_an_image_of_any_step(logdir, start_server):
    log, frames = SummaryLog(logdir / "a"), [np.full((4, 4, 3), step, np.uint8) for step in range(20)]
    for step, frame in enumerate(frames):
        log.image("input", step, frame)
    loaded_runs(server := start_server())

    def image(**more):
        return server.request("GET", "/api/v1/runs/image", run="./a", tag="input", **more)

    assert (image(step=7).body, image().body) == (picture(frames[7]), picture(frames[-1]))
    assert "no image at step 20" in image(step=20).json["error_msg"]


def test_histograms_have_their_logged_counts(logdir, start_server):
    log, values = SummaryLog(logdir / "a"), np.random.default_rng(0).normal(size=1000)
    log.histogram("w", 1, [1, 2], bins=30)
    log.histogram("w", 2, 1000 * values, bins=200)
    loaded_runs(server := start_server())
    few, many = server.get("/api/v1/runs/histograms", run="./a", tag="w")["histograms"]
    assert [count for *_, count in few["buckets"]] == [1, *[0] * 28, 1]
    edges = [left for left, *_ in many["buckets"]]
    assert len(edges) < 120
    assert [count for *_, count in many["buckets"]] == list(np.histogram(1000 * values, [*edges, np.inf])[0])


def test_edits_at_once_by_two_servers_are_all_kept(logdir, start_server):
    for number in range(20):
        SummaryLog(logdir / f"{number}").scalars("loss", [(1, 1.0)])
    first, second = start_server(), start_server()
    runs = loaded_runs(first)
    loaded_runs(second)

    def edit(server, run, **members):
        assert server.request("PUT", "/api/v1/runs/notes", {"run": run, **members}).status == 200

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda run: edit(first, run, remark=f"about {run}"), runs))
    edit(second, "./3", tag=5)
    saved = loaded_runs(start_server())
    assert {run: saved[run]["remark"] for run in runs} == {run: f"about {run}" for run in runs}
    assert (saved["./3"]["tag"], saved["./4"]["tag"]) == (5, 0)
