"""The route that tells the page what each watchpoint covers."""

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
