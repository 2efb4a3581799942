"""The routes that only the page needs: what each watchpoint covers, and which steps a dump has."""

from harness.dumps import Dump
from harness.server import until


def test_coverage_follows_the_edits(server, start_job):
    start_job("none")
    session = until(
        lambda: [s for s in server.get("/api/v1/sessions")["sessions"] if s["state"] == "waiting"]
    )[0]
    peer, graph = f"/v1/mindinsight/debugger/sessions/{session['id']}", "kernel_graph_0"
    server.post(f"{peer}/create-watchpoint", {"condition": {"id": "activation_range"}})

    def edit(node, mode):
        server.post(f"{peer}/update-watchpoint", {"watch_point_id": 1, "watch_nodes": [node], "mode": mode})

    def coverage(node):
        (only,) = server.get(f"/api/v1/sessions/{session['id']}/watchpoints", graph=graph, node=node)[
            "watchpoints"
        ]
        return only["leaves"], only["whole"], [named["name"] for named in only["named"]], only["at_node"]

    assert coverage("net") == (1, True, [], "some")
    edit("probe", 1)
    assert coverage("probe/Log") == (4, False, ["probe"], "all")
    edit("probe", 0)
    assert coverage("probe") == (1, True, [], "none")
    assert coverage("nowhere") == (1, True, [], None)


def test_steps_with_data_are_listed_for_each_rank(logdir, server):
    steps = {0: [*range(1, 2500, 2)], 1: [4]}
    for rank in steps:
        dump = Dump(logdir / "dump", rank=rank, history=False)
        for step in steps[rank]:
            dump.step_folder(step)
    opened = server.post(
        "/v1/mindinsight/debugger/sessions", {"session_type": "OFFLINE", "dump_dir": "./dump"}
    )
    session = f"/api/v1/sessions/{opened}"
    until(lambda: server.get(session)["state"] == "waiting")
    assert {rank: server.get(f"{session}/steps", rank=rank)["steps"] for rank in steps} == steps
    assert server.request("GET", f"{session}/steps", rank=2).status == 400
    assert server.get("/api/v1/sessions/0/steps") == {"steps": []}
