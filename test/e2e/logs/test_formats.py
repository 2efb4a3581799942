"""Tables, Trainer's state and settings in YAML, as files come and change."""

import json
import math
import os
import shutil

import pytest
import yaml

from harness.logs import EPOCH, RUNS, TensorBoardLog, await_values, loaded_runs, rows_of
from harness.server import until

TABLE = "epoch,step,loss,val_loss\n0,49,0.5,\n0,1000000,0.25,\n0,1000000,,-1.5\n"


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def test_a_table_reads_the_same_however_it_was_saved(start_server, logdir):
    forms = {
        "plain": TABLE,
        "windows": "\ufeff" + TABLE.replace("\n", "\r\n"),
        "mac": TABLE.replace("\n", "\r"),
        "german": TABLE.replace(",", ";").replace(".", ",").replace("1000000", "1,00E+06"),
        "tabs": TABLE.replace(",", "\t"),
        "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in TABLE.splitlines()),
        "padded": TABLE.replace(",", ",    "),
        "no-line-end": TABLE.rstrip(),
        "empty-rows": TABLE + ",,,\n\n",
        "titled": "sep=,\nMy best run\n\n" + TABLE,
    }
    for name, content in forms.items():
        put(logdir / name / "metrics.csv", content)
    runs = loaded_runs(server := start_server())
    for name in forms:
        run = runs[f"./{name}"]
        assert (list(run["scalars"]), run["damage"], run["skipped"]) == (
            ["epoch", "loss", "val_loss"],
            [],
            [],
        ), name
        assert rows_of(server, run["id"], "loss") == [(49, 0.5, 0, False), (1_000_000, 0.25, 0, False)], name
        assert run["scalars"]["val_loss"]["value"] == -1.5


def test_a_table_is_followed_through_cut_rows_new_columns_and_edits(server, logdir):
    table = put(logdir / "a/metrics.csv", "loss,step\n0.5,1\n0.25,2")
    await_values(server, "./a", "loss", [(1, 0.5), (2, 0.25)])
    append(table, "0\n0.1")
    await_values(server, "./a", "loss", [(1, 0.5), (20, 0.25)])
    append(table, "25,30\n")
    await_values(server, "./a", "loss", [(1, 0.5), (20, 0.25), (30, 0.125)])
    for heading, first in ("rate,step", "0.5"), ("rate,step", "0.7"):
        with table.open("r+") as file:
            file.write(f"{heading}\n{first},1\n0.25,20\n0.125,30\n4,40\n")
        await_values(server, "./a", "rate", [(1, float(first)), (20, 0.25), (30, 0.125), (40, 4)])
    assert list(loaded_runs(server)["./a"]["scalars"]) == ["rate"]


def test_a_long_table_with_cells_of_several_lines(start_server, logdir):
    rows = "".join(f'{step},{step / 4},"a\n{"b" * (70_000 if step == 9 else 3)}"\n' for step in range(20_000))
    put(logdir / "metrics.csv", "step,loss,note\n" + rows)
    run = loaded_runs(server := start_server())["./"]
    assert [row[:2] for row in rows_of(server, "./", "loss")] == [(step, step / 4) for step in range(20_000)]
    assert (run["damage"], run["skipped"]) == ([], [{"what": "text in the column note", "count": 20_000}])


def test_ultralytics_table_is_by_epoch_and_does_not_double_its_events(start_server, logdir):
    put(
        logdir / "train/results.csv",
        "  epoch,  train/box_loss,  lr/pg0\n  1,  1.23457,  0.01\n  2,  1.1,  0.02\n",
    )
    put(logdir / "train/args.yaml", "model: yolov8n.pt\nlr0: 0.01\n")
    TensorBoardLog(logdir / "train").points("train/box_loss", [1, 2], [1.234567, 1.1])
    run = loaded_runs(start_server())["./train"]
    assert {tag: each["count"] for tag, each in run["scalars"].items()} == {"train/box_loss": 2, "lr/pg0": 2}
    assert run["hparams"] == {"model": "yolov8n.pt", "lr0": 0.01}


def test_what_is_wrong_with_a_table_is_named(start_server, logdir):
    put(logdir / "merged/results.csv", "epoch,loss\n1,2\n<<<<<<< HEAD\n2,3\n")
    put(logdir / "wide/results.csv", TABLE.encode("utf-16"))
    put(logdir / "other/results.csv", "model,accuracy\nepoch,3\nsmall,0.5\n")
    runs = loaded_runs(server := start_server())
    assert runs["./merged"]["damage"] == [
        {"file": "results.csv", "offset": 15, "reason": "a row does not fit its heading"}
    ]
    assert runs["./merged"]["scalars"]["loss"]["count"] == 2
    assert "UTF-16" in runs["./wide"]["damage"][0]["reason"]
    assert "./other" not in runs
    assert server.get(RUNS)["left_out"] == [
        {"id": "./other", "reason": "results.csv has no column named step or epoch"}
    ]


def put_state(folder, losses, time):
    history = [{"loss": loss, "step": step} for step, loss in losses]
    path = put(
        folder.with_name("draft") / "trainer_state.json.part", json.dumps({"log_history": history}, indent=2)
    )
    os.utime(path, (EPOCH + time, EPOCH + time))
    path.rename(path.with_suffix(""))
    path.parent.rename(folder)


def test_checkpoints_give_each_entry_once_through_a_rewind_and_rotation(start_server, logdir):
    first = [(step, 1 / step) for step in (2, 4, 8, 16)]
    put_state(logdir / "a/checkpoint-4", first[:2], 1)
    put_state(logdir / "a/checkpoint-16", first, 2)
    second = [*first[:2], (8, math.inf), (12, 3)]
    put_state(logdir / "a/checkpoint-12", second, 3)
    server = start_server()
    await_values(server, "./a", "loss", first[2:] + second)
    put_state(logdir / "a/checkpoint-20", [*second, (20, 4)], 4)
    await_values(server, "./a", "loss", [*first[2:], *second, (20, 4)])
    for step in 4, 12, 16:
        shutil.rmtree(logdir / f"a/checkpoint-{step}")
    await_values(server, "./a", "loss", [*second, (20, 4)])
    assert list(loaded_runs(server)) == ["./a"]


def test_a_state_that_is_half_written_is_read_when_it_is_whole(server, logdir):
    state = put(logdir / "a/trainer_state.json", '{"log_history": [{"step": 1, "loss": 2, "by_class": [1]')
    until(lambda: loaded_runs(server, bool)["./a"]["damage"])
    append(state, '}], "trial_params": {"rate": 0.5}}')
    await_values(server, "./a", "loss", [(1, 2)])
    run = loaded_runs(server)["./a"]
    assert (run["damage"], run["hparams"]) == ([], {"rate": 0.5})
    assert run["skipped"] == [{"what": "values of by_class, which are not numbers", "count": 1}]


def test_settings_are_read_as_pyyaml_wrote_them(start_server, logdir):
    shared = [1, 2.5]
    plain = {
        "rate": 1e-05,
        "amp": True,
        "seed": 20240131,
        "none": None,
        "word": "yes",
        "digits": "12",
        "名": "é\n",
    }
    plain |= {"sizes": shared, "again": shared}
    more = {"net": {"depth": 3, "act": math.sqrt}, "pair": (1, 2), "clip": math.inf, "long": 2**64}
    put(logdir / "hparams.yaml", yaml.dump(plain | more))
    put(logdir / "metrics.csv", TABLE)
    TensorBoardLog(logdir).hparams(amp=1, extra=2)
    hparams = loaded_runs(start_server())["./"]["hparams"]
    assert hparams == plain | {
        "net/depth": 3,
        "net/act": "math.sqrt",
        "pair": [1, 2],
        "clip": "Infinity",
        "long": str(2**64),
        "extra": 2,
    }
    assert hparams["amp"] is True


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("a: [1", "not YAML"),
        ("- 1", "no mapping"),
        ("a: " + "[" * 1000, "nested too deeply"),
        ("a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(50)), "too many"),
        ("a: " + "x" * 2**20, "too large"),
    ],
    ids=lambda each: each[:10],
)
def test_bad_settings_cost_no_curve(start_server, logdir, content, reason):
    put(logdir / "hparams.yaml", content)
    put(logdir / "metrics.csv", TABLE)
    run = loaded_runs(start_server())["./"]
    assert reason in run["damage"][0]["reason"]
    assert (run["hparams"], run["scalars"]["loss"]["count"]) == ({}, 2)
