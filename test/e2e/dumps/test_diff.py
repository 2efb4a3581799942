import subprocess

import numpy as np
import pytest

from harness.dumps import Dump
from harness.graphs import GRADIENT, MATMUL, RELU
from harness.server import STEPSCOPE
from harness.wire import Session


def tensors(step):
    random = np.random.default_rng(step)
    return {name: random.normal(size=(300, 400)).astype("f4") for name in (MATMUL, RELU, GRADIENT, "inputs0")}


@pytest.fixture
def pair(tmp_path):
    """The same run, as an older and a newer release name its files."""
    return Dump(tmp_path / "a"), Dump(tmp_path / "b", scoped=True)


def test_it_finds_the_first_operator_and_what_follows(pair, tool):
    a, b = pair
    for step in (1, 2, 3):
        changed = tensors(step)
        changed[MATMUL] *= np.float32(1 + 1e-6)
        if step > 1:
            changed[RELU][250, 7] += 3
            changed[RELU][0, 0] += 1
            changed[GRADIENT] *= 2
        a.save(step, tensors(step))
        b.save(step, changed)
        if step == 2:
            x, y = (each[RELU].ravel().astype("f8") for each in (tensors(step), changed))
    status, reply = tool("diff", a.folder, b.folder)
    first, second = reply["findings"]
    assert (status, first["kind"], first["step"], first["name"], first["line"]) == (
        3,
        "difference",
        2,
        RELU,
        2,
    )
    assert (first["index"], first["max_error"], first["follows"]) == ([250, 7], pytest.approx(3), False)
    assert first["cosine"] == pytest.approx(x @ y / np.linalg.norm(x) / np.linalg.norm(y), abs=1e-12)
    assert (second["name"], second["follows"]) == (GRADIENT, True)
    assert reply["steps"] == [{"step": step, "compared": 4, "different": 2} for step in (2, 3)]
    assert tool("diff", a.folder, b.folder, "--rtol", 0, "--atol", 0)[1]["findings"][0]["name"] == MATMUL
    assert tool("diff", b.folder, a.folder, "--atol", 10)[0] == 0
    words = subprocess.run([STEPSCOPE, "diff", a.folder, b.folder], capture_output=True, text=True).stdout
    assert (
        "2 of 120000 values differ. The largest error is 3 at [250, 7]" in words and "step 3: 2 of 4" in words
    )


@pytest.mark.parametrize(
    "left, right, error",
    [
        (np.float32([np.nan, np.inf]), np.float16([np.nan, np.inf]), "none"),
        (np.float32([1, np.nan]), np.float32([1, 2]), "Infinity"),
        (np.float32([1, 2]), np.float32([[1, 2]]), None),
        (np.float32(5), np.int64([5]), "none"),
    ],
)
def test_types_shapes_and_nan(pair, tool, left, right, error):
    reply = tool("diff", pair[0].save(1, {RELU: left}).folder, pair[1].save(1, {RELU: right}).folder)[1]
    assert [each["max_error"] for each in reply["findings"]] == ([] if error == "none" else [error])


def test_what_only_one_side_has_is_listed(pair, tool):
    a, b = pair
    a.save(1, {MATMUL: [1], RELU: [1]}).save(2, {MATMUL: [1]})
    b.save(1, {MATMUL: [1], GRADIENT: [1]})
    status, reply = tool("diff", a.folder, b.folder)
    assert [(each["step"], each["name"]) for each in reply["only_in_a"]["items"]] == [(1, RELU), (2, None)]
    assert (status, reply["only_in_b"]["items"]) == (0, [{"rank": 0, "step": 1, "name": GRADIENT}])


def test_statistics_stand_in_for_values(pair, tool):
    a, b = pair
    a.save_statistics(1, {MATMUL: [1, 2], RELU: [1, 2]})
    b.save_statistics(1, {MATMUL: [1, 2], RELU: [-4, 2]})
    (finding,) = tool("diff", a.folder, b.folder)[1]["findings"]
    assert (finding["name"], finding["max_error"]) == (RELU, 5) and "minimum is 1 against -4" in finding[
        "message"
    ]


def test_dumps_that_cannot_be_compared_do_not_agree(pair, tool):
    a, b = pair
    assert tool("diff", a.save(1, {RELU: [1]}).folder, b.save(2, {RELU: [1]}).folder)[0] == 1
    a.save(2, {RELU: [1], MATMUL: [1]})
    b.save(2, {MATMUL: [1]}).file_of(2, MATMUL).write_text("cut")
    status, reply = tool("diff", a.folder, b.folder)
    assert (status, reply["tensors"], reply["unreadable"], reply["faults"][0][:3]) == (1, 1, 1, "B: ")


def test_clients_that_ask_for_different_diffs_do_not_undo_each_other(logdir, server):
    for name, value in ("a", 1), ("same", 1), ("other", 2):
        Dump(logdir / name).save(1, {RELU: [value]})
    a, same, other = (Session.of_dump(server, name) for name in ("a", "same", "other"))
    questions = [{"other": same.id}, {"other": other.id}, {"other": other.id, "atol": 5}]
    for _ in range(200):
        replies = [a.status("/diff", wait=0, **question) for question in questions]
    assert [len(reply["findings"]) for reply in replies] == [0, 1, 0]

    server.request("DELETE", same.api)
    more_than_are_kept = range(20)
    found = [len(a.status("/diff", other=other.id, atol=n / 10)["findings"]) for n in more_than_are_kept]
    assert found == [1] * 10 + [0] * 10
