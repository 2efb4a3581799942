"""No logged point is lost to other writers, restarts or repeated steps."""

import collections
import csv
import json
import math
import random
import shutil
import subprocess

import numpy as np
import pytest

from harness.logs import (
    DASHBOARD,
    EPOCH,
    RUNS,
    Log,
    SummaryLog,
    TensorBoardLog,
    await_values,
    loaded_runs,
    picture,
    rows_of,
)
from harness.server import STEPSCOPE, Server

LATER = EPOCH + 10_000


def write_cases(logdir):
    def log(name, start=EPOCH, process=""):
        return TensorBoardLog(logdir / name, start, process)

    for rank in range(4):
        values = [math.nan if rank == 1 and step >= 50 else 1 for step in range(100)]
        log("ranks", process=f".{98 + rank}").points("loss", range(100), values)
        log("fewer-ranks", process=f".{rank}").points("loss", range(10), rank)
    for rank in range(2):
        log("fewer-ranks", LATER, f".{rank}").points("loss", range(6, 12), rank)
    log("no-step").points("loss", [0] * 100, [{30: math.nan, 50: 1000}.get(at, 1) for at in range(100)])
    log("rewind").points("loss", range(150), np.linspace(1, 0, 150)).points("loss", range(100, 120), 2)
    log("validate").points("loss", range(100, 1100, 100), 1)
    log("validate", LATER).points("loss", [0], 0.5)
    log("stray").points("loss", [10, 20, 0, 30, 40], 1)
    log("rerun").points("loss", range(454), 1)
    log("rerun", LATER).points("loss", range(24), 2)
    log("each-epoch").points("loss", [*range(5)] * 100, np.arange(500))

    copied = log("copied").points("loss", range(5), 1)
    shutil.copy(copied.path, f"{copied.path}.bak")
    copied.points("loss", range(5, 9), 1)
    rotated = log("rotated").points("loss", range(5), 1)
    rotated.path.rename(f"{rotated.path}.1")
    rotated.points("loss", range(5, 9), 1)
    log("epochs").points("loss", range(1000), np.arange(1000)).points(
        "epoch", range(10, 1000, 3), np.arange(330) // 10
    )


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    write_cases(logdir := tmp_path_factory.mktemp("runs"))
    with Server(logdir, tmp_path_factory.mktemp("state")) as server:
        yield server, loaded_runs(server)


@pytest.mark.parametrize(
    ("name", "sizes", "superseded", "latest"),
    [
        ("ranks", [100] * 4, 0, 99),
        ("fewer-ranks", [12, 12, 6, 6, 4, 4, 4, 4], 16, 11),
        ("no-step", [100], 0, 0),
        ("rewind", [120, 50], 50, 119),
        ("validate", [10, 1], 0, 0),
        ("stray", [4, 1], 0, 40),
        ("rerun", [24, 454], 454, 23),
        ("copied", [9], 0, 8),
        ("rotated", [9], 0, 8),
    ],
)
def test_the_strands_of_a_curve(cases, name, sizes, superseded, latest):
    server, runs = cases
    summary = runs[f"./{name}"]["scalars"]["loss"]
    assert [summary[key] for key in ("count", "strands", "superseded", "step")] == [
        sum(sizes),
        len(sizes),
        superseded,
        latest,
    ]
    [curve] = server.get(RUNS + "/curves", run=f"./{name}", tag="loss")["curves"]
    assert [len(strand["x"]) for strand in (curve, *curve["others"])] == sizes
    assert sum(other["total"] for other in curve["others"] if other["superseded"]) == superseded
    rows = rows_of(server, f"./{name}", "loss")
    assert collections.Counter(strand for _, _, strand, _ in rows) == dict(enumerate(sizes))
    assert sum(is_superseded for *_, is_superseded in rows) == superseded


def test_a_nan_in_any_strand_is_marked(cases):
    server, runs = cases
    summary = runs["./ranks"]["scalars"]["loss"]
    assert (summary["nonfinite"], summary["first_nonfinite"]) == (50, 50)
    [curve] = server.get(RUNS + "/curves", run="./ranks", tag="loss", width=3)["curves"]
    assert [other["faults"] for other in curve["others"]] == [[[1, 50, "NaN"], [2, 66, "NaN"]], [], []]


def test_the_best_value_is_not_a_superseded_one(cases):
    summary = cases[1]["./rewind"]["scalars"]["loss"]
    assert summary["min"] == {"step": 99, "value": pytest.approx(50 / 149)}
    assert summary["max"] == {"step": 100, "value": 2}


def test_values_with_no_step_can_be_drawn_in_order(cases):
    [curve] = cases[0].get(RUNS + "/curves", run="./no-step", tag="loss", x="index")["curves"]
    assert (curve["x"], curve["last"][30], curve["last"][50]) == (list(range(100)), "NaN", 1000)


def test_strands_past_the_limit_are_drawn_as_one(cases):
    [curve] = cases[0].get(RUNS + "/curves", run="./each-epoch", tag="loss", width=5)["curves"]
    *apart, rest = curve["others"]
    assert (len(apart), rest["strands"], rest["total"]) == (30, 69, 69 * 5)
    assert (rest["min"], rest["max"]) == ([0, 1, 2, 3, 4], [340, 341, 342, 343, 344])


def test_another_tag_is_the_axis(cases):
    [curve] = cases[0].get(
        RUNS + "/curves", run=["./epochs", "./rerun"], tag="loss", x_tag="epoch", width=1000
    )["curves"]
    assert list(zip(curve["x"], curve["last"])) == [((step - 10) // 30, step) for step in range(10, 1000)]


def test_mindinsights_routes_keep_one_value_for_each_step(cases):
    listed = cases[0].get(DASHBOARD + "scalar/metadata", train_id="./rerun", tag="loss/scalar")["metadatas"]
    assert [point["step"] for point in listed] == list(range(24))


def test_a_resume_is_followed_live(server, logdir):
    TensorBoardLog(logdir / "a").points("loss", range(4), 1)
    await_values(server, "./a", "loss", [(0, 1), (1, 1), (2, 1), (3, 1)])
    resumed = TensorBoardLog(logdir / "a", LATER).points("loss", [2, 3], 2)
    await_values(server, "./a", "loss", [(2, 1), (3, 1), (0, 1), (1, 1), (2, 2), (3, 2)])
    edition = loaded_runs(server)["./a"]["scalars"]["loss"]["edition"]
    resumed.points("loss", [4], 2)
    summary = loaded_runs(server, lambda runs: runs["./a"]["scalars"]["loss"]["count"] == 7)["./a"]["scalars"]
    assert summary["loss"]["edition"] == edition


def write_randomly(folder, chance):
    """Gives each (tag, step, value) that it wrote. Values are few, so that writers often agree."""
    written, start = [], EPOCH
    for process in range(chance.randint(1, 8)):
        start += chance.choice([0, 0, 1, 50, 5000])
        log = chance.choice([TensorBoardLog, TensorBoardLog, Log])(folder, start, f".{process}")
        for _ in range(chance.randint(1, 6)):
            tag, first = chance.choice(["loss", "acc"]), chance.choice([0, 0, chance.randrange(300)])
            stride = chance.choice([1, 1, 1, 10, 0, -1])
            steps = [abs(first + stride * at) for at in range(chance.choice([1, 2, 30, 200]))]
            values = [chance.choice([1, 2, 0.5, math.nan, math.inf]) for _ in steps]
            log.points(tag, steps, values)
            written += [(tag, str(step), str(float(value))) for step, value in zip(steps, values)]
        if chance.random() < 0.2:
            shutil.copy(log.path, f"{log.path}.bak")
    return written


def test_the_export_has_each_point_that_was_written_once(logdir, tmp_path):
    chance = random.Random(21)
    written = {name: write_randomly(logdir / name, chance) for name in map(str, range(40))}
    subprocess.run([STEPSCOPE, "export", logdir, "-o", tmp_path / "out"], check=True, capture_output=True)
    for name, points in written.items():
        rows = csv.DictReader((tmp_path / "out" / name / "scalar.csv").read_text().splitlines())
        found = collections.Counter((row["tag"], row["step"], row["value"]) for row in rows)
        assert found == collections.Counter(points), name


def test_images_and_texts_at_one_step_are_all_kept(start_server, logdir, tmp_path):
    log = TensorBoardLog(logdir / "a")
    for shade in range(3):
        log.image("input", 7, [[shade]]).text("notes", 0, f"draft {shade}")
    loaded_runs(server := start_server())
    ids = server.get(RUNS + "/samples", run="./a", tag="input", kind="image")["samples"]
    pictures = [picture([[shade]]) for shade in range(3)]

    def image(**query):
        return server.request("GET", RUNS + "/image", run="./a", tag="input", **query)

    assert [image(sample=each).body for each in ids] == pictures
    assert image(step=7).body == pictures[-1]
    assert "no sample 3" in image(sample=3).json["error_msg"]

    done = subprocess.run(
        [STEPSCOPE, "export", logdir, "-o", tmp_path / "out"], capture_output=True, check=True
    )
    assert b"0 points, 3 texts and 3 images of 1 run" in done.stdout
    files = {path.name: path.read_bytes() for path in (tmp_path / "out/a/image").iterdir()}
    assert files == dict(zip(["input_7~0.png", "input_7~1.png", "input_7.png"], pictures))
    lines = map(json.loads, (tmp_path / "out/a/text.jsonl").read_text().splitlines())
    assert [(line["tag"], line["strings"]) for line in lines] == [("notes", [f"draft {n}"]) for n in range(3)]


def test_the_histogram_of_any_step_has_its_own_buckets(start_server, logdir):
    log, values = SummaryLog(logdir / "a"), np.random.default_rng(0).normal(size=500)
    for step in range(120):
        log.histogram("w", step, values * (10_000 if step == 61 else 1))
    loaded_runs(server := start_server())
    for step, scale in (60, 1), (61, 10_000):
        [found] = server.get(RUNS + "/histograms", run="./a", tag="w", step=step)["histograms"]
        lefts, _, counts = np.transpose(found["buckets"])
        assert list(counts) == list(np.histogram(values, 30)[0])
        assert lefts[0] == pytest.approx(scale * values.min())
