"""The table of runs, and the notes that users add to it."""

import numpy as np
import pytest

from harness.logs import MINDINSIGHT, LineageLog, TensorBoardLog, loaded_runs

LINEAGES = MINDINSIGHT + "lineagemgr/lineages"


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in [folder, *folder.rglob("*")]}


def test_notes_outlive_a_crash_and_stay_out_of_the_run(start_server, logdir):
    LineageLog(logdir / "a").train()
    before = snapshot(logdir)
    server = start_server()
    loaded_runs(server)
    for edit in {"tag": 3}, {"remark": "好" * 128}:
        assert server.request("PUT", LINEAGES, edit, train_id="./a").json == {"status": "success"}
    server.kill()

    server = start_server()
    run = loaded_runs(server)["./a"]
    assert (run["tag"], run["remark"]) == (3, "好" * 128)
    assert server.post(LINEAGES)["object"][0]["added_info"] == {"tag": 3, "remark": "好" * 128}
    assert snapshot(logdir) == before


def test_damaged_notes_are_never_overwritten(start_server, logdir):
    LineageLog(logdir / "a").train()
    server = start_server()
    loaded_runs(server)
    server.request("PUT", LINEAGES, {"tag": 3}, train_id="./a")
    [notes] = server.workspace.glob("notes/*.json")
    notes.write_text("{broken")
    reply = server.request("PUT", LINEAGES, {"tag": 4}, train_id="./a")
    assert reply.status == 500
    assert notes.name in reply.json["error_msg"]
    assert notes.read_text() == "{broken"
    assert loaded_runs(server)["./a"]["tag"] == 3


def test_of_too_many_scalars_those_with_short_names_are_metrics(start_server, logdir):
    tags = [f"gradients/{number:04}" for number in range(5000)] + ["val_loss"]
    log = TensorBoardLog(logdir / "a").hparams(lr=0.5)
    log.append(b"".join(log.scalar_record(tag, 1, 0.5) for tag in tags))
    server = start_server()
    loaded_runs(server)
    assert list(server.post(LINEAGES)["object"][0]["model_lineage"]["metric"]) == [*tags[:4999], "val_loss"]


def test_both_formats_share_one_table(start_server, logdir):
    LineageLog(logdir / "ms").train(learning_rate=0.01).evaluation(accuracy=0.75).pipeline(op_type="Batch")
    TensorBoardLog(logdir / "tb").hparams(lr=0.5, model="wide").scalars("accuracy", {1: 0.25, 2: 0.875})
    server = start_server()
    runs = loaded_runs(server)
    assert (runs["./ms"]["hparams"]["learning_rate"], runs["./ms"]["metrics"]) == (0.01, {"accuracy": 0.75})
    assert (runs["./tb"]["hparams"], runs["./tb"]["has_pipeline"]) == ({"lr": 0.5, "model": "wide"}, False)
    found = server.post(
        LINEAGES,
        {"metric/accuracy": {"gt": 0.5}, "sorted_name": "metric/accuracy", "sorted_type": "descending"},
    )
    assert [row["summary_dir"] for row in found["object"]] == ["./tb", "./ms"]


def test_importance_over_more_runs_than_a_turn_takes(start_server, logdir):
    random = np.random.default_rng(2)
    rates, sizes = random.integers(1, 100, 300) / 100, random.integers(1, 512, 300)
    accuracies = 1 - rates + random.normal(0, 0.2, 300)
    for i, (rate, size, accuracy) in enumerate(zip(rates, sizes, accuracies)):
        LineageLog(logdir / f"{i:03}").train(learning_rate=rate, batch_size=size).evaluation(
            accuracy=accuracy
        )
    server = start_server()
    loaded_runs(server)
    target = server.post(MINDINSIGHT + "optimizer/targets/search", {"sorted_name": "summary_dir"})["targets"][
        0
    ]
    assert (target["name"], target["data"]) == ("[M]accuracy", accuracies.tolist())
    assert [count for _, _, count in target["buckets"]] == np.histogram(accuracies, 5)[0].tolist()
    assert target["hyper_parameters"] == [
        {"name": name, "importance": pytest.approx(abs(np.corrcoef(column, accuracies)[0, 1]))}
        for name, column in (("learning_rate", rates), ("batch_size", sizes))
    ]
