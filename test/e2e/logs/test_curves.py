"""Curves in buckets, against NumPy; thinned lists; and the other routes of /api/v1/runs."""

import numpy as np
import pytest

from harness.logs import DASHBOARD, EPOCH, RUNS, Log, SummaryLog, TensorBoardLog, loaded_runs
from harness.server import Server

COUNT = 200_000  # more than a turn's work
VALUES = np.random.default_rng(1).normal(size=COUNT).astype("f4")
SPIKES = range(777, COUNT, 9973)
VALUES[SPIKES] = 1000 * (-1) ** np.arange(len(SPIKES))
VALUES[50_000:50_003] = np.nan, np.inf, -np.inf
STEPS = np.arange(1, COUNT + 1)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    logdir = tmp_path_factory.mktemp("runs")
    Log(logdir / "ms").curves({"loss": VALUES})
    log = TensorBoardLog(logdir / "tb").curves({"loss": VALUES, "other": -VALUES})
    for step in range(5):
        log.text("notes/text_summary", step, f"<b>{step}</b>", "第二")
    for step in range(25):
        log.image("input", step, np.full((2, 2), step))
    SummaryLog(logdir / "large").tensor("weight", 1, np.arange(600 * 500).reshape(600, 500))
    with Server(logdir, tmp_path_factory.mktemp("state")) as started:
        loaded_runs(started)
        yield started


def smoothed(weight):
    result, average, debias = np.full(COUNT, np.nan), 0.0, 0.0
    for i in np.flatnonzero(np.isfinite(VALUES)).tolist():
        average = average * weight + float(VALUES[i]) * (1 - weight)
        debias = debias * weight + 1 - weight
        result[i] = average / debias
    return result


@pytest.mark.parametrize(
    ("axis", "shift", "first", "last", "width"),
    [
        ("step", 0, 1, COUNT, 300),
        ("step", 0, 49_000, 61_234, 7),
        ("time", EPOCH, 300, 150_000, 64),
        ("relative", -1, 1, 999, 1),
    ],
)
def test_buckets_hold_what_numpy_finds(server, axis, shift, first, last, width):
    query = {"x": axis, "from": first + shift, "to": last + shift, "width": width, "smooth": 0.9}
    ms, tb = server.get(RUNS + "/curves", run=["./ms", "./gone", "./tb"], tag="loss", **query)["curves"]
    assert (ms["total"], ms["exact"], len(ms["x"])) == (last - first + 1, False, width)
    assert sum(ms["count"]) == ms["total"]
    assert max(ms["count"]) - min(ms["count"]) <= 2
    averages, at = smoothed(0.9), first - 1
    for i, count in enumerate(ms["count"]):
        finite = at + np.flatnonzero(np.isfinite(VALUES[at : at + count]))
        values = VALUES[finite].tolist()
        assert (ms["x"][i], ms["x_last"][i], ms["step"][i]) == (
            at + 1 + shift,
            at + count + shift,
            at + count,
        )
        assert [ms[key][i] for key in ("first", "last", "min", "max")] == [
            values[0],
            values[-1],
            min(values),
            max(values),
        ]
        assert ms["nonfinite"][i] == count - len(finite)
        assert ms["smoothed"][i] == pytest.approx(averages[finite[-1]])
        at += count
    assert {**tb, "run": "./ms", "edition": ms["edition"]} == ms


def test_a_narrow_range_gives_each_point(server):
    [curve] = server.get(RUNS + "/curves", run="./ms", tag="loss", **{"from": 50_000.5, "to": 50_004})[
        "curves"
    ]
    assert (curve["exact"], curve["x"]) == (True, [50_001, 50_002, 50_003, 50_004])
    assert curve["last"] == ["NaN", "Infinity", "-Infinity", VALUES[50_003]]
    assert curve["min"] == [None, None, None, VALUES[50_003]]
    assert "smoothed" not in curve
    [curve] = server.get(RUNS + "/curves", run="./ms", tag="loss", **{"from": 1e18})["curves"]
    assert (curve["total"], curve["x"]) == (0, [])


def test_a_thinned_list_keeps_every_spike(server):
    listed = server.get(DASHBOARD + "scalar/metadata", train_id="./tb", tag="loss/scalar")["metadatas"]
    points = {point["step"]: point["value"] for point in listed}
    assert (len(points), list(points)[-1]) == (1000, COUNT)
    assert list(points) == sorted(points)
    assert all(points[at + 1] == VALUES[at] for at in SPIKES)
    assert points[50_001] is None


def test_csv_has_every_point(server):
    reply = server.request("GET", RUNS + "/csv", run="./ms", tag="loss")
    assert '"loss.csv"' in reply.headers["Content-Disposition"]
    table = np.loadtxt(reply.body.decode().splitlines(), delimiter=",", skiprows=1, usecols=(1, 2, 3))
    np.testing.assert_array_equal(table, np.transpose([STEPS, STEPS + EPOCH, VALUES]))


def test_text_comes_newest_first(server):
    texts = server.get(RUNS + "/texts", run="./tb", tag="notes", offset=1, limit=2)
    expected = [
        {
            "sample": step,
            "step": step,
            "time": EPOCH + step,
            "shape": [2],
            "strings": [f"<b>{step}</b>", "第二"],
        }
        for step in (3, 2)
    ]
    assert texts == {"total": 5, "texts": expected}


def test_samples_name_the_steps_that_a_list_leaves_out(server):
    samples = server.get(RUNS + "/samples", run="./tb", tag="input", kind="image")
    assert (samples["steps"], samples["times"]) == (list(range(25)), list(range(EPOCH, EPOCH + 25)))
    assert (
        len(server.get(DASHBOARD + "image/metadata", train_id="./tb", tag="input/image")["metadatas"]) == 10
    )
    images = [
        server.request("GET", DASHBOARD + "image/single-image", train_id="./tb", tag="input/image", step=step)
        for step in range(25)
    ]
    assert len({image.body for image in images}) == 25


def test_a_tensor_larger_than_a_slice_of_its_file(server):
    def ask(**query):
        return server.get(DASHBOARD + "tensors", train_id="./large", tag="weight/tensor", **query)["tensors"][
            0
        ]["values"][0]["value"]

    assert ask(detail="data", step=1, dims="[-1,-2:]")["data"] == [299_998, 299_999]
    whole = server.request("GET", RUNS + "/tensor", run="./large", tag="weight")
    assert (whole.headers["Stepscope-Dims"], whole.body) == (
        "[600, 500]",
        np.arange(300_000, dtype="<f4").tobytes(),
    )
    value = ask(detail="histogram")
    assert value["statistics"]["max"] == 299_999
    assert [count for _, _, count in value["histogram_buckets"]] == pytest.approx([10_000] * 30, abs=1)


@pytest.mark.parametrize(
    ("route", "query", "code"),
    [
        ("curves", {"x": "epoch"}, "50540002"),
        ("curves", {"width": 10_001}, "50540002"),
        ("curves", {"smooth": 1}, "50540002"),
        ("curves", {"from": 2, "to": 1}, "50540002"),
        ("curves", {"from": "early"}, "50540001"),
        ("curves", {"run": ["./ms"] * 101, "tag": ["loss"] * 100}, "5054000C"),
        ("samples", {"run": "./tb", "tag": "input", "kind": "video"}, "50540002"),
        ("texts", {"run": "./tb"}, "50540003"),
        ("texts", {"run": "./gone", "tag": "notes"}, "50545005"),
    ],
)
def test_bad_queries_are_refused(server, route, query, code):
    assert server.request("GET", f"{RUNS}/{route}", **query).code == code
