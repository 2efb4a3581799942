"""Jobs and dumps are steered through /api/v1 alone."""

import numpy as np
import pytest

from harness.dumps import Dump
from harness.graphs import GRADIENT, MATMUL, RELU
from harness.server import until
from harness.wire import Job, Session


@pytest.fixture
def paused(server):
    """A job, the future of its next command, and its session."""
    with Job(server, "train") as job:
        waiting = job.attach().wait()
        session = Session.named(server, "train")
        session.reach("waiting")
        yield job, waiting, session


def post(session, route, **body):
    return session.server.post(f"{session.api}/{route}", body)


def open_dump(server, folder="./dump"):
    session = Session(server, server.post("/api/v1/sessions", {"dump": folder})["id"])
    session.reach("waiting")
    return session


def test_run_pause_and_end(paused):
    job, waiting, session = paused
    assert post(session, "run", steps=2) is None
    for job.step in (1, 2):
        assert waiting.result().run_cmd.run_steps == 1
        waiting = job.wait()
    session.reach("waiting", step=2)

    post(session, "run")
    waiting.result()
    session.reach("running")
    post(session, "pause")
    job.step = 3
    waiting = job.wait()
    session.reach("waiting", step=3)
    post(session, "end")
    assert waiting.result().exit
    assert until(lambda: session.status()["ended"])["reason"] == "terminated"


def test_next_runs_to_a_node(paused):
    job, waiting, session = paused
    post(session, "next", node=RELU)
    for node in (MATMUL, RELU):
        assert waiting.result().run_cmd.run_level == "node"
        waiting = job.wait(cur_node=node)
    session.reach("waiting", node_name=RELU)


@pytest.mark.parametrize(
    ("route", "body", "words"),
    [
        ("run", {"step": 3}, "takes no 'step'"),
        ("run", {"steps": 0}, "'steps' must be from 1"),
        ("run", {"steps": "3"}, "'steps' must be an integer"),
        ("pause", {}, "the job is waiting, not running"),
        ("jump", {"step": 1}, "only a dump"),
        ("next", {"node": "Default"}, "is a scope"),
        ("watchpoints", {}, "'condition' is missing"),
        ("watchpoints", {"condition": {"id": "too_big"}}, "no condition 'too_big'"),
        ("watchpoints/7/nodes", {"nodes": [RELU]}, "no watchpoint 7"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(paused, route, body, words):
    _, waiting, session = paused
    before = session.status()["revision"]
    refusal = session.server.request("POST", f"{session.api}/{route}", body)
    assert refusal.status == 400 and words in refusal.json["error_msg"]
    assert session.status()["revision"] == before and not waiting.done()


def test_a_watchpoint_is_made_narrowed_and_deleted(paused):
    _, waiting, session = paused
    offered = {each["id"]: each["parameters"] for each in session.status("/conditions")["conditions"]}
    assert {"name": "max_gt", "role": "threshold"} in offered["tensor_too_large"]
    condition = {"id": "tensor_too_large", "params": [{"name": "max_gt", "value": 2}]}
    first, second = (post(session, "watchpoints", condition=condition)["id"] for _ in range(2))

    def coverage(node):
        mine = session.status("/watchpoints", graph="kernel_graph_0", node=node)["watchpoints"][0]
        return mine["whole"], [named["name"] for named in mine["named"]], mine["at_node"]

    assert coverage("Default") == (True, [], "all")
    post(session, f"watchpoints/{first}/nodes", nodes=["Default", "Gradients"], watched=False)
    post(session, f"watchpoints/{first}/nodes", nodes=[RELU])
    assert (coverage("Default"), coverage("nowhere")[2]) == ((False, [RELU], "some"), None)
    assert session.server.request("DELETE", f"{session.api}/watchpoints/{second}").json is None
    post(session, "recheck")
    sent = waiting.result().set_cmd
    assert (sent.id, [node.node_name for node in sent.watch_nodes]) == (first, [RELU])


def test_the_recommended_watchpoints_come_and_go_together(paused):
    session = paused[2]
    ids = post(session, "recommended-watchpoints")["ids"]
    assert ids and ids == [each["id"] for each in session.status()["watchpoints"]]
    session.server.request("DELETE", f"{session.api}/watchpoints")
    assert session.status()["watchpoints"] == []


def test_a_dump_opens_jumps_and_shows_where_zeros_begin(logdir, server):
    zeros = np.zeros((2, 3), np.float32)
    Dump(logdir / "dump").save(1, {MATMUL: zeros + 1}).save(
        2, {MATMUL: zeros - 1, RELU: zeros, GRADIENT: zeros}
    )
    session = open_dump(server)
    assert open_dump(server).id == session.id
    post(session, "jump", step=2)
    trace = session.status("/trace", node=GRADIENT, zeros=True)
    assert (trace["end"], [node["name"] for node in trace["path"]]) == ("zero", [GRADIENT, RELU])
    assert session.status("/trace", node=GRADIENT)["end"] == "finite"


def test_steps_with_data_are_listed_for_each_rank(logdir, server):
    steps = {0: [*range(1, 2500, 2)], 1: [4]}
    for rank in steps:
        dump = Dump(logdir / "dump", rank=rank, history=False)
        for step in steps[rank]:
            dump.step_folder(step)
    session = open_dump(server)
    assert {rank: session.status("/steps", rank=rank)["steps"] for rank in steps} == steps
    assert server.request("GET", f"{session.api}/steps", rank=2).status == 400
    assert Session(server).status("/steps") == {"steps": []}
