"""Odd names work, and nothing reaches outside the base folder."""

import numpy as np
import pytest

from harness.logs import DASHBOARD, RUNS, Log, TensorBoardLog, loaded_runs, points_of

NAMES = {"a b+c": "a b+c", "100%25": "100%25", "损失": "损失", "caf\udce9": "caf\\xe9", '<b>"&': '<b>"&'}


def test_odd_folders_and_tags(start_server, logdir):
    for name in NAMES:
        Log(logdir / name).scalars(name, {1: 0.5}).image(name, 1, np.zeros((2, 3)))
    server = start_server()
    runs = loaded_runs(server)
    for name, shown in NAMES.items():
        assert list(runs[f"./{shown}"]["scalars"]) == [shown]
        for asked in name, shown:
            assert points_of(server, f"./{asked}", asked) == {1: 0.5}
            images = server.get(DASHBOARD + "image/metadata", train_id=f"./{asked}", tag=f"{asked}/image")
            assert images["metadatas"][0]["width"] == 3


def test_tags_are_in_the_byte_order_of_what_is_sent(start_server, logdir):
    tags = ["loss", "loss-2", "loss/auto", "loss/scalar", "loss/z", "loss_"]
    Log(logdir).curves({tag: [1] for tag in reversed(tags)})
    server = start_server()
    assert list(loaded_runs(server)["./"]["scalars"]) == tags
    listed = server.get(DASHBOARD + "plugins", train_id="./")["plugins"]["scalar"]
    assert listed == sorted(f"{tag}/scalar" for tag in tags)


def test_more_tags_than_a_turn_writes(start_server, logdir):
    values = {f"layer{number}": number for number in range(1201)}
    log = Log(logdir)
    log.append(b"".join(log.scalar_record(tag, 1, value) for tag, value in values.items()))
    server = start_server()
    scalars = loaded_runs(server)["./"]["scalars"]
    assert [(tag, last["value"]) for tag, last in scalars.items()] == sorted(values.items())
    assert server.request("GET", RUNS).body.count(b'"edition"') == len(values)
    log.scalars("layer1-late", {1: 0})
    loaded_runs(server, lambda runs: list(runs["./"]["scalars"]) == sorted([*values, "layer1-late"]))
    listed = server.get(DASHBOARD + "plugins", train_id="./")["plugins"]["scalar"]
    assert listed == sorted(f"{tag}/scalar" for tag in [*values, "layer1-late"])


def test_no_id_leaves_the_base_folder(start_server, logdir, tmp_path):
    Log(tmp_path / "secret").scalars("loss", {1: 1})
    Log(logdir / "a").scalars("loss", {1: 1})
    server = start_server()
    for run in "./../secret", "../secret", str(tmp_path / "secret"), "./a/../../secret":
        assert (
            server.request("GET", DASHBOARD + "plugins", train_id=run, manual_update="true").code
            == "50545005"
        )
        assert server.get(RUNS + "/curves", run=run, tag="loss") == {"curves": []}


@pytest.mark.parametrize(("flags", "found"), [((), []), (("--follow-links",), ["./file", "./folder"])])
def test_links_count_only_when_asked(start_server, logdir, tmp_path, flags, found):
    log = TensorBoardLog(tmp_path / "elsewhere").scalars("loss", {1: 1})
    (logdir / "folder").symlink_to(log.path.parent)
    (logdir / "loop").symlink_to(logdir)
    (logdir / "file").mkdir()
    (logdir / "file" / log.path.name).symlink_to(log.path)
    server = start_server(*flags)
    assert list(loaded_runs(server)) == found
    assert server.log.count("--follow-links") == (not found)
