"""Jobs with names and ranks, their reports, and their saved watchpoints."""

import resource
import struct

import pytest

from harness.graphs import GRADIENT, MATMUL, RELU, UPDATE, WEIGHT
from harness.server import until
from harness.wire import FAILED, OK, PENDING, Session

RUNS = [("stepscope-start", "run")]


def stopped(connect, server, name="train"):
    job = connect(name, to=server).attach()
    job.waiting = job.wait()
    session = Session.named(server, name)
    session.reach("waiting")
    return job, session


def test_each_name_has_a_session(server, connect):
    (first, one), (second, other) = (stopped(connect, server, name) for name in ("a/b 训练", "../x"))
    one.go()
    assert first.waiting.result().HasField("run_cmd")
    assert other.status()["state"] == "waiting" and not second.waiting.done()


@pytest.mark.parametrize("who", [("",), ("x" * 256,), ("a\0b",), ("job", 2, 2), ("job", 0, 200_000)])
def test_a_bad_identity_is_refused(server, connect, who):
    assert connect(*who).hello().status == FAILED
    assert len(server.get("/api/v1/sessions")["sessions"]) == 1


def test_ranks_go_and_stop_together(server, connect):
    ranks = [connect("ddp", rank, 2).attach() for rank in range(2)]
    session = Session.named(server, "ddp")
    calls = [ranks[0].wait()]
    until(lambda: session.status()["ranks"][0]["stopped"])
    assert session.status()["state"] == "pending"
    calls.append(ranks[1].wait())
    session.reach("waiting")
    session.go(-1)
    assert all(call.result().HasField("run_cmd") for call in calls)

    ranks[0].step = ranks[1].step = 1
    ahead = ranks[0].wait()
    until(lambda: session.status()["ranks"][0]["step"] == 1)
    assert [(rank["step"], rank["stopped"]) for rank in session.status()["ranks"]] == [(1, True), (0, False)]
    ranks[0].report(findings=[{"kind": "nan", "step": 1, "name": UPDATE, "secondhand": True}])
    ranks[1].report(findings=[{"kind": "nan", "step": 1, "name": "fc.weight"}], stop=True)
    behind = ranks[1].wait()
    session.reach("waiting", step=1)
    assert not ahead.done() and not behind.done()
    findings = session.status("/findings")["findings"]
    assert [(each["rank"], each["node_name"]) for each in findings] == [(1, WEIGHT), (0, UPDATE)]


def test_a_draft_stop_is_sent_back_only_at_a_halt(server, connect):
    job, draft = connect("train", metadata=RUNS).attach(), [("stepscope-draft", "1")]
    assert job.wait(draft).result().HasField("run_cmd")
    session = Session.named(server, "train")
    session.post("control", mode="pause")
    job.step = 1
    assert job.wait(draft).result().status == PENDING
    assert session.status()["state"] == "sending"
    waiting = job.wait()
    session.reach("waiting", step=1)
    assert not waiting.done()


def test_a_session_outlives_its_job(server, connect):
    job, session = stopped(connect, server)
    job.report(findings=[{"kind": "inf", "step": 1, "name": RELU, "message": "Too large."}])
    job.channel.close()
    assert session.reach("pending", finding_count=1)["ended"]["reason"] == "lost"
    assert server.request("DELETE", session.api).json is None
    assert server.request("GET", session.api).code == "5054B281"


def test_the_recorder_keeps_a_spike_past_its_budget(server, connect):
    job, session = stopped(connect, server)
    assert job.report(new_series=["loss", *(f"grad_norm/{n}" for n in range(999))]).status == OK
    rest = bytes(4 * 999)
    for first in range(1, 6001, 500):
        losses = {step: {77: 1e6, 78: float("nan")}.get(step, 1.0) for step in range(first, first + 500)}
        samples = [{"step": step, "values": struct.pack("<f", loss) + rest} for step, loss in losses.items()]
        assert job.report(samples=samples).status == OK
    played = session.status("/recorder", series="loss", width=50)
    (loss,) = played["series"]
    assert (played["steps"][0], played["last_steps"][-1], max(loss["max"]), sum(loss["nonfinite"])) == (
        1,
        6000,
        1e6,
        1,
    )
    assert session.status("/recorder", series="loss", **{"from": 5998})["steps"] == [5998, 5999, 6000]
    assert len(session.status("/recorder", series="loss", to=100)["steps"]) < 100


def test_watchpoints_survive_sigkill_and_reach_the_next_job(server, start_server, connect):
    _, session = stopped(connect, server)
    gone, kept = session.watch(), session.watch("tensor_too_large", max_gt=2.5)
    session.post(
        "update-watchpoint", watch_point_id=kept, watch_nodes=["Default/fc", "Default/optimizer-SGD"], mode=0
    )
    session.post("update-watchpoint", watch_point_id=kept, watch_nodes=[MATMUL], mode=1)
    session.post("delete-watchpoint", watch_point_id=gone)
    listed = session.status()["watchpoints"]
    server.kill()

    restarted = start_server()
    sent = connect("train", to=restarted, metadata=RUNS).attach().wait().result().set_cmd
    assert (sent.id, {node.node_name for node in sent.watch_nodes}) == (kept, {MATMUL, RELU, GRADIENT})
    assert Session.named(restarted, "train").status()["watchpoints"] == listed


def test_a_watchpoint_that_is_switched_off_is_kept_from_the_job(server, start_server, connect):
    def switch(session, number, enabled):
        return session.server.request("PUT", f"{session.api}/watchpoints/{number}", {"enabled": enabled})

    def commands_until_it_runs(session, job):
        session.go()
        sent, command = [], job.waiting.result()
        while command.run_cmd.run_level != "step":
            if command.HasField("set_cmd"):
                sent.append((command.set_cmd.id, command.set_cmd.delete))
            command = job.wait().result()
        job.step += 1
        job.waiting = job.wait()
        session.reach("waiting")
        return sent

    job, session = stopped(connect, server)
    known = session.watch()
    assert commands_until_it_runs(session, job) == [(known, False)]
    unknown = session.watch("tensor_too_large", max_gt=2.5)
    assert [switch(session, number, False).status for number in (known, unknown)] == [200, 200]
    assert commands_until_it_runs(session, job) == [(known, True)]
    switch(session, unknown, True)
    assert commands_until_it_runs(session, job) == [(unknown, False)]
    assert {switch(session, *bad).status for bad in [(known, "no"), ("x", True), (99, True)]} == {400}
    server.kill()

    restarted = start_server()
    job = connect("train", to=restarted, metadata=RUNS).attach()
    assert job.wait().result().set_cmd.id == unknown
    assert job.wait().result().HasField("run_cmd")
    listed = Session.named(restarted, "train").status()["watchpoints"]
    assert [each["enabled"] for each in listed] == [False, True]


@pytest.mark.parametrize("content", ['{"version": 1, "watchp', '{"version": 2, "watchpoints": []}'])
def test_a_file_that_cannot_be_read_is_named_and_kept(server, start_server, connect, content):
    stopped(connect, server)[1].watch()
    server.stop()
    (file,) = server.workspace.glob("watchpoints/*")
    file.write_text(content)

    restarted = start_server()
    _, session = stopped(connect, restarted)
    assert str(file) in restarted.log
    refusal = restarted.request(
        "POST", session.path + "create-watchpoint", {"condition": {"id": "tensor_overflow"}}
    )
    assert str(file) in refusal.json["error_msg"]
    assert (file.read_text(), session.status()["watchpoints"]) == (content, [])
    file.unlink()
    session.watch()
    assert "tensor_overflow" in file.read_text()


def test_a_change_that_does_not_fit_on_the_disk_is_taken_back(server, connect):
    _, session = stopped(connect, server)
    watchpoint = session.watch()
    (file,) = server.workspace.glob("watchpoints/*")
    saved = file.read_bytes()
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (len(saved), resource.RLIM_INFINITY))
    changes = {
        "create-watchpoint": {"condition": {"id": "tensor_overflow"}},
        "update-watchpoint": {"watch_point_id": watchpoint, "watch_nodes": ["Default"], "mode": 0},
    }
    for route, body in changes.items():
        assert "File too large" in server.request("POST", session.path + route, body).json["error_msg"]
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert (file.read_bytes(), list(file.parent.iterdir())) == (saved, [file])
    top = session.post("retrieve", mode="watchpoint", params={"watch_point_id": watchpoint})["graph"]["nodes"]
    assert ({node["watched"] for node in top}, len(session.status()["watchpoints"])) == ({2}, 1)
