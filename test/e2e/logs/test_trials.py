"""Which folders make one run, several log folders, and the notes that follow a run."""

import json
import os
import shutil
import subprocess

from harness import sample_dump
from harness.logs import DASHBOARD, EPOCH, RUNS, TensorBoardLog, await_values, crc32c, loaded_runs
from harness.server import STEPSCOPE


def add_hparams(folder, second, **hparams):
    TensorBoardLog(folder / f"{EPOCH + second}.25", EPOCH + second).hparams(**hparams).points(
        "hparam/acc", [0], 0.5
    )


def note(server, run, **members):
    assert server.request("PUT", RUNS + "/notes", {"run": run, **members}).status == 200


def test_add_hparams_joins_its_run_unless_it_tells_of_several_trials(server, logdir):
    TensorBoardLog(logdir / "a").points("loss", range(3), 1)
    loaded_runs(server, bool)
    for second in 10, 20:
        add_hparams(logdir / "a", second, rate=0.1)
    await_values(server, "./a", "hparam/acc", [(0, 0.5)] * 2)
    [run] = loaded_runs(server).values()
    assert (run["hparams"], list(run["scalars"])) == ({"rate": 0.1}, ["hparam/acc", "loss"])

    add_hparams(logdir / "a", 30, rate=0.2)
    runs = loaded_runs(server, lambda runs: len(runs) == 4)
    assert [run["hparams"].get("rate") for run in runs.values()] == [None, 0.1, 0.1, 0.2]
    assert list(runs["./a"]["scalars"]) == ["loss"]


def test_trainers_events_join_its_output_unless_there_are_several(server, logdir):
    TensorBoardLog(logdir / "out/runs/May01_12-00-00_host").points("train/loss", [1], 1)
    loaded_runs(server, lambda runs: list(runs) == ["./out/runs/May01_12-00-00_host"])
    (logdir / "out/checkpoint-1").mkdir()
    (logdir / "out/checkpoint-1/trainer_state.json").write_text('{"log_history": [{"step": 1, "loss": 1}]}')
    loaded_runs(server, lambda runs: list(runs) == ["./out"] and len(runs["./out"]["scalars"]) == 2)
    TensorBoardLog(logdir / "out/runs/May02_12-00-00_host").points("train/loss", [1], 2)
    runs = loaded_runs(server, lambda runs: len(runs) == 3)
    assert [list(run["scalars"]) for run in runs.values()] == [["loss"], ["train/loss"], ["train/loss"]]


def test_keras_has_one_run_here_and_two_for_mindinsight(server, logdir):
    TensorBoardLog(logdir / "fit/train").points("epoch_loss", [0], 1).image("weights", 0, [[0]])
    loaded_runs(server, lambda runs: list(runs) == ["./fit/train"])
    note(server, "./fit/train", tag=4)
    validation = TensorBoardLog(logdir / "fit/validation").points("epoch_loss", [0], 2)
    await_values(server, "./fit", "validation/epoch_loss", [(0, 2)])
    [run] = loaded_runs(server).values()
    assert (list(run["scalars"]), run["tags"]["image"], run["tag"]) == (
        ["train/epoch_loss", "validation/epoch_loss"],
        ["train/weights"],
        4,
    )
    assert server.request("GET", RUNS + "/image", run="./fit", tag="train/weights").status == 200
    jobs = server.get(DASHBOARD + "train-jobs")["train_jobs"]
    assert {job["train_id"] for job in jobs} == {"./fit/train", "./fit/validation"}

    revision = server.get(RUNS)["revision"]
    validation.points("epoch_loss", [1], 2)
    assert [run["id"] for run in server.get(RUNS, after=revision)["runs"]] == ["./fit"]
    TensorBoardLog(logdir / "fit").points("train/epoch_loss", [0], 3)
    loaded_runs(server, lambda runs: len(runs) == 3)
    shutil.rmtree(logdir / "fit")
    loaded_runs(server, lambda runs: not runs)


def test_several_log_folders(start_server, logdir, tmp_path):
    for folder in logdir, tmp_path / "old/runs", tmp_path / "more":
        TensorBoardLog(folder / "a").points("loss", [1], len(folder.parts))
    loaded_runs(alone := start_server())
    note(alone, "./a", remark="kept")
    more = [tmp_path / "old/runs", tmp_path / "more", tmp_path / "more/a", logdir]
    runs = loaded_runs(server := start_server(*(f"--logdir={folder}" for folder in more)))
    first = f"./{tmp_path.name}-runs/a"
    assert {run: runs[run]["remark"] for run in runs} == {first: "kept", "./old-runs/a": "", "./more/a": ""}
    TensorBoardLog(tmp_path / "more/b").points("loss", [1], 7)
    await_values(server, "./more/b", "loss", [(1, 7)])


def test_dumps_and_profiles_open_in_each_log_folder_and_nowhere_between(start_server, logdir, tmp_path):
    span = {"ph": "X", "cat": "cpu_op", "name": "aten::mm", "pid": 1, "tid": 1, "ts": 0, "dur": 5}
    for name in "more", "private":
        sample_dump.write(tmp_path / name / "a/dump")
        (tmp_path / name / "a/w.pt.trace.json").write_text(json.dumps({"traceEvents": [span]}))
    run = loaded_runs(server := start_server("--logdir", tmp_path / "more"))["./more/a"]
    assert run["dumps"] == ["./more/a/dump"]
    for folder, opens in ("./more/a", True), ("./private/a", False), ("./more/../private/a", False):
        assert (server.request("POST", "/api/v1/sessions", {"dump": f"{folder}/dump"}).status == 200) == opens
        assert (server.request("GET", "/api/v1/profile", run=folder).status == 200) == opens


def test_the_command_lines_folder_replaces_the_environments(start_server, logdir, tmp_path):
    server = start_server(env={**os.environ, "STEPSCOPE_LOGDIR": str(tmp_path / "gone")})
    assert server.get(RUNS)["folders"] == [{"id": "./", "path": str(logdir)}]


def test_a_new_run_in_an_old_folder_has_no_note(start_server, logdir):
    def write(start):
        TensorBoardLog(logdir / "events", start).points("loss", [1], 1)
        (logdir / "table").mkdir(exist_ok=True)
        (logdir / "table/metrics.csv").write_text(f"step,loss\n1,{start % 1000}\n")

    write(EPOCH)
    for run in loaded_runs(server := start_server()):
        note(server, run, tag=3, remark="first")
    TensorBoardLog(logdir / "events", EPOCH + 50).points("loss", [2], 1)
    (logdir / "table/metrics.csv").write_text("acc,loss,step\n,0,1\n5,,2\n")
    assert [run["remark"] for run in loaded_runs(start_server()).values()] == ["first", "first"]

    shutil.rmtree(logdir / "events")
    write(EPOCH + 99)
    runs = loaded_runs(server := start_server())
    assert [(run["tag"], run["remark"]) for run in runs.values()] == [(0, "")] * 2
    note(server, "./events", tag=1)
    assert loaded_runs(server)["./events"]["remark"] == ""


def test_a_note_from_before_its_folder_joined_a_run_is_kept(start_server, logdir, tmp_path):
    TensorBoardLog(logdir / "a").points("loss", [1], 1)
    add_hparams(logdir / "a", 10, rate=0.1)
    saved = tmp_path / f"state/notes/runs-{crc32c(bytes(logdir)):08x}.json"
    saved.parent.mkdir(parents=True)
    saved.write_text(
        json.dumps({"version": 1, "runs": {f"./a/{EPOCH + 10}.25": {"tag": 2, "remark": "old"}}})
    )
    loaded_runs(server := start_server())
    note(server, "./a", tag=5)
    run = loaded_runs(server)["./a"]
    assert (run["tag"], run["remark"]) == (5, "old")


def test_what_is_not_read_is_named(start_server, logdir, tmp_path):
    TensorBoardLog(logdir / "a").points("loss", [1], 1).tensor("cloud", 0, "mesh", b"").tensor(
        "cloud", 1, "mesh", b""
    )
    (logdir / "a/projector_config.pbtxt").touch()
    TensorBoardLog(logdir / "a/2/3/4/5/6/7/8/9").points("loss", [1], 1)
    runs = loaded_runs(server := start_server())
    assert runs["./a"]["skipped"] == [
        {"what": "values for the plugin mesh", "count": 2},
        {"what": "projector_config.pbtxt, which lists embeddings", "count": 1},
    ]
    assert server.get(RUNS)["left_out"] == [
        {"id": "./a/2/3/4/5/6/7/8", "reason": "the folders in it lie too deep"}
    ]
    done = subprocess.run(
        [STEPSCOPE, "export", logdir, "-o", tmp_path / "out"], capture_output=True, check=True
    )
    assert all(words in done.stderr for words in (b"too deep", b"plugin mesh"))
