"""A dump answers the routes of a live job."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from harness.dumps import Dump
from harness.graphs import MATMUL, RELU, WEIGHT
from harness.wire import SESSIONS, Session


def opening(server, folder):
    return server.request("POST", SESSIONS, {"session_type": "OFFLINE", "dump_dir": folder})


def hits(session):
    return [
        (hit["rank"], hit["node_name"], hit["watchpoint"]["error_code"])
        for hit in session.status("/hits")["hits"]
    ]


@pytest.mark.parametrize(
    ("content", "steps", "complaint"),
    [
        ("step,loss,late\n1,0.5\n2,nan,3\n", [1, 2], None),
        ("\ufeffStep;loss;late;\r\n1;0.5;;\r\n;;;\r\n2;NaN;3", [1, 2], None),
        ("step,loss,late\n1,0.5\n2,much,3\n3,1,1\n", [1], "cell 2 of line 3 is no number"),
        ("step,loss\n1,0.5\n2,1,1\n", [1], "line 3 is longer than the heading"),
        ("step,loss\n1,0.5\n,1\n", [1], "line 3 starts with no step"),
        ("1,0.5\n", [], "its heading"),
    ],
)
def test_a_saved_flight_recorder_is_read_as_far_as_it_is_sound(server, logdir, content, steps, complaint):
    dump = Dump(logdir / "dump")
    dump.save(1, {MATMUL: [1.0]})
    dump.write(".dump_metadata/recorder.csv", content.encode())
    recorded = Session.of_dump(server, "dump").status("/recorder")
    assert recorded["steps"] == steps
    if complaint:
        assert complaint in server.log
    else:
        assert [(each["name"], each["max"], each["nonfinite"]) for each in recorded["series"]] == [
            ("loss", [0.5, None], [0, 1]),
            ("late", [None, 3], [0, 0]),
        ]


def test_a_dump_that_was_written_to_is_read_again_and_keeps_its_watchpoints(server, logdir):
    dump = Dump(logdir / "dump")
    dump.save(1, {MATMUL: [1.0]})
    first = Session.of_dump(server, "dump")
    first.watch()
    assert Session.of_dump(server, "dump").id == first.id

    dump.save(2, {MATMUL: [np.nan]})
    longer = Session.of_dump(server, "dump")
    assert server.request("GET", first.api).status != 200
    longer.go(-1)
    longer.reach("waiting", step=2, total_steps=2, hit_count=1)

    (logdir / "dump").rename(logdir / "earlier")
    assert opening(server, "./dump").status == 400
    Dump(logdir / "dump").save(1, {MATMUL: [np.inf]})
    anew = Session.of_dump(server, "dump")
    anew.go(-1)
    anew.reach("waiting", step=1, total_steps=1, hit_count=1)


def test_a_run_stops_every_rank_at_the_first_hit(server, logdir):
    for rank in (3, 5):
        dump = Dump(logdir / "dump", rank=rank)
        for step in range(1, 6):
            dump.save(step, {MATMUL: [np.nan if (rank, step) == (5, 3) else step], RELU: [rank]})
    session = Session.of_dump(server, "dump")
    session.watch()
    session.go(-1)
    assert [(rank["rank"], rank["step"]) for rank in session.reach("waiting", step=3)["ranks"]] == [
        (3, 3),
        (5, 3),
    ]
    assert hits(session) == [(5, MATMUL, 0)]
    assert [session.tensor(MATMUL, rank_id=3, prev=prev)["value"] for prev in ("true", "false")] == [[2], [3]]
    session.go(-1)
    session.reach("waiting", step=5, total_steps=5, hit_count=0)
    session.post("control", mode="reset", steps=3)
    session.post("recheck")
    session.reach("waiting", step=3, hit_count=1)
    assert session.refusal("control", mode="reset", steps=6) == "5054B081"


@pytest.mark.parametrize("history, code", [(True, 4), (False, 16)])
def test_a_change_is_measured_against_the_previous_run(server, logdir, history, code):
    dump = Dump(logdir / "dump", history=history)
    weight = np.ones(200_000, "f4")  # several pieces
    dump.save(1, {"fc.weight": weight}).save(2, {"fc.weight": (weight * 1.5).astype("f2")})
    session = Session.of_dump(server, "dump")
    session.watch("weight_change_too_large", abs_mean_update_ratio_gt=0.1)
    session.go()
    session.reach("waiting", step=1)
    assert hits(session) == [(0, WEIGHT, code)]
    session.go()
    session.reach("waiting", step=2)
    (hit,) = session.status("/hits")["hits"]
    assert hit["watchpoint"]["watch_condition"]["params"][0]["actual_value"] == pytest.approx(0.5)


def test_binary_files_long_names_and_repeats(server, logdir):
    dump = Dump(logdir / "dump").save(1, {RELU: [1]}).save(1, {RELU: [2]}).save(1, {"fc.weight": [3]})
    dump.save_binary(1, MATMUL, [np.zeros(5, "f4")], [np.float32([[4, 5]]), np.float32([6])])
    long = dump.file_of(1, "fc.weight")
    long.rename(long.with_name("12345.npy"))
    dump.write("Net/0/0/mapping.csv", f"12345.npy,{long.name}\r\n")
    session = Session.of_dump(server, "dump")
    session.post("control", mode="reset", steps=1)
    assert [session.tensor(name)["value"] for name in (RELU, WEIGHT, MATMUL)] == [[2], [3], [[4, 5]]]
    session.post("tensor-files/load", name=f"{WEIGHT}:0")
    position = "0"
    while "tensor_file" not in (event := session.get("poll-data", pos=position)):
        position = event["metadata"]["pos"]
    download = server.request("GET", session.path + "tensor-files/download", name=f"{WEIGHT}:0")
    assert download.body == long.with_name("12345.npy").read_bytes()


def test_a_tensor_larger_than_the_memory_is_still_checked(start_server, logdir):
    values = np.zeros(1 << 20, "f4")
    values[-1] = np.inf
    Dump(logdir / "dump").save(1, {RELU: values})
    session = Session.of_dump(start_server("--offline-debugger-mem-limit", 1), "dump")
    session.watch()
    session.go()
    session.reach("waiting", step=1, hit_count=1)
    shown = session.tensor(RELU)
    assert (shown["tensor_status"], shown["statistics"]["overall_pos_inf_count"]) == ("oversize", 1)


def test_nothing_outside_the_base_folder_opens(server, start_server, logdir, tmp_path):
    outside = Dump(tmp_path / "outside").save(1, {RELU: [7]})
    (logdir / "link").symlink_to(outside.folder)
    for folder in ("../outside", str(outside.folder), "link"):
        assert opening(server, folder).code == "5054B285"
    inside = Dump(logdir / "dump")
    (inside.step_folder(1) / outside.file_of(1, RELU).name).symlink_to(outside.file_of(1, RELU))
    for each, value in ((server, None), (start_server("--follow-links"), [7])):
        session = Session.of_dump(each, "dump")
        session.post("control", mode="reset", steps=1)
        assert session.tensor(RELU)["value"] == value


def test_a_graph_past_the_limit_says_so(start_server, logdir):
    Dump(logdir / "dump")
    server = start_server("--max-graph-node-size", 3)
    session = Session(server, opening(server, "dump").json)
    session.reach("node_too_large")
    assert "--max-graph-node-size" in server.request("GET", session.api + "/check").json["error_msg"]


def test_a_newer_format_is_refused(server, logdir):
    Dump(logdir / "dump").write(".dump_metadata/stepscope.json", json.dumps({"version": 2}))
    assert "not version 1" in opening(server, "dump").json["error_msg"]


def test_a_session_may_end_in_the_middle_of_its_work(server, logdir):
    Dump(logdir / "dump").save(1, {RELU: np.zeros(8 << 20, "f4")})
    session = Session.of_dump(server, "dump")
    assert session.status("/check", wait=0)["done"] is False
    session.watch()
    session.go()
    session.post("control", mode="terminate")
    assert session.status()["state"] == "pending"
    assert Session.of_dump(server, "dump").id == session.id
    assert session.status("/diff", other=session.id, wait=0)["done"] is False
    assert server.request("DELETE", session.api).status == 200


@pytest.mark.client
def test_a_real_mindspore_dump(server, logdir, tool, mindspore_python):
    script = Path(__file__).with_name("mindspore_job.py")
    subprocess.run([mindspore_python, script, logdir / "dump"], check=True, cwd=logdir, capture_output=True)
    status, reply = tool("check", logdir / "dump")
    (finding,) = reply["findings"]
    assert (status, finding["kind"], finding["step"], reply["unreadable"]) == (3, "nan", 3, 0)
    assert "the planted fault" in script.read_text().splitlines()[finding["line"] - 1]

    session = Session.of_dump(server, "dump")
    session.watch()
    session.go(-1)
    session.reach("waiting", step=3)
    found = session.status("/hits", limit=1000)["hits"]
    assert found[0]["full_name"] == finding["name"] and len(found) > 10
    for hit in (hit for hit in found if hit["node_type"] != "Parameter"):
        names = (hit["full_name"].replace("/", "_"), hit["full_name"].rpartition("/")[2])
        (file,) = (
            file for name in names for file in logdir.glob(f"dump/rank_0/Net/0/2/*.{name}.*.output.0.*")
        )
        np.testing.assert_array_equal(np.float32(session.tensor(hit["node_name"])["value"]), np.load(file))


def test_one_dump_too_many_closes_the_least_recently_used(logdir, start_server):
    server = start_server("--max-offline-debugger-session-num", "2")
    for name in "abc":
        Dump(logdir / name).save(1, {RELU: [1]})

    def open_dumps():
        return [
            each["name"] for each in server.get("/api/v1/sessions")["sessions"] if each["source"] == "dump"
        ]

    first, _ = (server.post("/api/v1/sessions", {"dump": name})["id"] for name in "ab")
    server.get(f"/api/v1/sessions/{first}")
    assert server.request("POST", "/api/v1/sessions", {"dump": "nothing"}).status == 400
    assert open_dumps() == ["a", "b"]
    server.post("/api/v1/sessions", {"dump": "c"})
    assert open_dumps() == ["a", "c"]


def test_a_deleted_dump_says_so(logdir, server):
    for name in "ab":
        Dump(logdir / name).save(1, {RELU: [1]})
    a, b = (Session.of_dump(server, name) for name in "ab")
    shutil.rmtree(logdir / "a")
    questions = [(a, "/tensor", {"tensor": RELU}), (a, "/check", {}), (b, "/diff", {"other": a.id})]
    for session, route, query in questions:
        reply = server.request("GET", session.api + route, **query)
        assert reply.json["error_msg"] == "the dump ./a has been deleted or moved"
