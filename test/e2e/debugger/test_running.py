"""One job through its life: hello, commands, hits, events and the ways to leave."""

import concurrent.futures

import grpc
import pytest

from harness import graphs
from harness.graphs import MATMUL, RELU, WEIGHT
from harness.server import until
from harness.wire import FAILED, OK, SESSIONS, message


def parked(server):
    return server.metric("stepscope_parked")


def test_a_run_of_three_steps_is_three_commands(job, session):
    assert session.go(3)["metadata"]["state"] == "sending"
    for _ in range(3):
        assert job.waiting.result().run_cmd.run_steps == 1
        job.step += 1
        job.waiting = job.wait()
    session.reach("waiting", step=4)
    assert not job.waiting.done()


def test_a_pause_ends_an_endless_run(job, session):
    session.go(-1)
    job.waiting.result()
    assert session.post("control", mode="pause")["metadata"]["state"] == "sending"
    job.step += 1
    waiting = job.wait()
    session.reach("waiting", step=2)
    assert not waiting.done()
    assert session.refusal("control", mode="pause") == "5054B184"


def test_a_run_to_a_node_repeats_until_the_job_is_there(job, session):
    session.post("control", mode="continue", level="node", name=RELU)
    for node in (MATMUL, RELU):
        command = job.waiting.result().run_cmd
        assert (command.run_level, command.WhichOneof("cmd")) == ("node", "node_name")
        job.waiting = job.wait(cur_node=node)
    session.reach("waiting", node_name=RELU)


def test_a_watchpoint_reaches_the_job_and_its_hit_stops_the_run(job, session):
    watchpoint = session.watch("weight_change_too_large", abs_mean_update_ratio_gt=0.5)
    session.go(-1)
    sent = job.waiting.result().set_cmd
    assert [(node.node_name, node.node_type) for node in sent.watch_nodes] == [(WEIGHT, "Parameter")]
    assert (sent.id, sent.watch_condition.condition) == (watchpoint, 18)
    assert {each.name: each.value for each in sent.watch_condition.params} == {
        "abs_mean_update_ratio_gt": 0.5,
        "epsilon": 1e-9,
    }
    assert job.wait().result().HasField("run_cmd")

    job.step += 1
    job.hit(watchpoint, WEIGHT, WEIGHT, "no/such/node")
    waiting = job.wait()
    session.reach("waiting", step=2, hit_count=1)
    (row,) = session.post("search-watchpoint-hits", group_condition={"limit": 10})["watch_point_hits"]
    assert (row["node_name"], row["watchpoint_id"]) == (WEIGHT, [watchpoint])
    assert not waiting.done()


def test_a_large_set_and_its_hits_are_written_in_turns(connect, session):
    operators = list(graphs.chain(40_000))
    job = connect().attach(graphs.graph(graphs.chain(40_000)))
    waiting = job.wait()
    session.reach("waiting")
    first, second = session.watch(), session.watch()
    session.post("update-watchpoint", watch_point_id=first, watch_nodes=["Default/block0"], mode=0)
    session.post("recheck")
    assert {node.node_name for node in waiting.result().set_cmd.watch_nodes} == set(operators[100:])
    assert job.wait().result().set_cmd.id == second
    assert job.wait().result().run_cmd.run_level == "recheck"
    job.hit(first, *operators[:2000])
    job.hit(second, *operators[:2000:2])
    waiting = job.wait()
    session.reach("waiting", hit_count=3000)

    def page(**group):
        reply = session.post("search-watchpoint-hits", group_condition=group)
        return reply["offset"], reply["total"], [row["node_name"] for row in reply["watch_point_hits"]]

    assert page(limit=700, offset=2) == (2, 2000, operators[1400:2000])
    assert page(limit=300, offset=1, watchpoint_id=second) == (1, 1000, operators[600:1200:2])
    assert page(limit=10, focused_node={"node_name": operators[1234]})[0] == 123
    listed = session.status("/hits", watchpoint=second, offset=1, limit=900)
    assert (listed["total"], [hit["full_name"] for hit in listed["hits"]]) == (1000, operators[2:1802:2])


def test_one_event_wakes_every_poll_and_a_hang_up_is_noticed(server, connect, session):
    with concurrent.futures.ThreadPoolExecutor(20) as pool:
        polls = [pool.submit(session.get, "poll-data", pos=0) for _ in range(20)]
        with server.connect() as leaver:
            leaver.sendall(f"GET {session.path}poll-data?pos=0 HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
            until(lambda: parked(server) == 21)
        until(lambda: parked(server) == 20)
        connect().hello(device_name="3:0")
        assert {poll.result()["metadata"]["device_name"] for poll in polls} == {"3"}


def test_events_come_in_order(job, session):
    position, kinds = "0", []
    for _ in range(3):
        event = session.get("poll-data", pos=position)
        position = event["metadata"]["pos"]
        kinds.append(("graph" in event, event["metadata"]["step"], event["metadata"]["state"]))
    assert kinds == [(True, 0, "waiting"), (False, 1, "waiting"), (False, 1, "waiting")]


def test_a_cancelled_call_takes_no_command(server, job, session):
    job.waiting.cancel()
    until(lambda: parked(server) == 0)
    session.go()
    assert session.status()["state"] == "sending"
    assert job.wait().result().HasField("run_cmd")


def test_terminate_ends_the_job_and_forgets_it(job, session):
    session.watch()
    session.post("control", mode="terminate")
    assert job.waiting.result().exit
    status = session.reach("pending")
    assert (status["ended"]["reason"], status["watchpoints"], status["step"]) == ("terminated", [], 0)
    assert job.wait().result().status == FAILED


def test_a_second_job_replaces_the_first(job, connect, session):
    second = connect().attach()
    assert job.waiting.result().status == FAILED
    assert job.wait().result().status == FAILED
    waiting = second.wait()
    session.reach("waiting", step=0)
    session.go()
    assert waiting.result().HasField("run_cmd")


@pytest.mark.parametrize(
    "version, matches", [("1.5.0", True), ("2.10.0rc1", True), ("1.4.9", False), ("", False)]
)
def test_versions(connect, session, version, matches):
    reply = connect().hello(version)
    assert (reply.WhichOneof("cmd"), reply.version_matched) == ("version_matched", matches)
    assert session.status()["state"] == ("pending" if matches else "mismatch")


def test_a_bad_graph_changes_nothing(job, session):
    before = session.status()
    good = graphs.graph(graphs.NET, "kernel_graph_1")
    assert job.send_graph(good[:-3]).status == FAILED
    assert job.send_graph(graphs.graph({"a/<b>-op1": []})).status == FAILED
    chunks = [message("Chunk", buffer=proto, finished=True) for proto in (good, b"\xff\xff")]
    assert job.call("SendMultiGraphs", *chunks).status == FAILED
    assert session.status()["ranks"][0]["graph_names"] == before["ranks"][0]["graph_names"]


def test_a_graph_past_the_limit_is_refused_by_name(start_server, connect):
    small = start_server("--max-graph-node-size", 50)
    job = connect(to=small)
    job.hello()
    call = job.begin("SendGraph", [message("Chunk", buffer=graphs.graph(graphs.chain(51)))])
    assert call.result().status == FAILED
    assert "50" in dict(call.trailing_metadata())["stepscope-error"]
    assert job.send_graph(graphs.graph(graphs.chain(50)), size=7).status == OK


def test_shutdown_answers_what_is_parked(server, job, session):
    session.post("retrieve", mode="all")
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        poll = pool.submit(session.get, "poll-data", pos=0)
        until(lambda: parked(server) == 2)
        server.stop()
        assert poll.result() == {"metadata": {"pos": "0"}}
    assert job.waiting.exception().code() == grpc.StatusCode.UNAVAILABLE


def test_with_the_port_off_there_is_no_session(start_server):
    server = start_server("--enable-debugger", "false")
    assert server.request("POST", SESSIONS, {"session_type": "ONLINE"}).code == "5054B282"
    assert server.get("/api/v1/sessions")["sessions"] == []
