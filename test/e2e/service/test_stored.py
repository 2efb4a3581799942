"""What a release stored opens whole in every later one. test/stored has a folder for each version."""

import io
import shutil

import numpy as np
import pytest

from harness.graphs import GRADIENT
from harness.history import curve
from harness.logs import LineageLog, crc32c, loaded_runs
from harness.server import ROOT
from harness.wire import Job, Session

pytestmark = pytest.mark.parametrize("stored", sorted(ROOT.glob("test/stored/*")), ids=lambda path: path.name)


def test_watchpoints(stored, server):
    shutil.copytree(stored / "watchpoints", server.workspace / "watchpoints")
    with Job(server, "train", metadata=[("stepscope-start", "run")]) as job:
        sent = job.attach().wait().result().set_cmd
    assert (sent.id, [node.node_name for node in sent.watch_nodes]) == (3, [GRADIENT])
    off, on = Session.named(server, "train").status()["watchpoints"]
    assert (off["watch_condition"]["id"], off["enabled"], on["enabled"]) == ("tensor_overflow", False, True)
    assert on["watch_condition"]["params"] == [{"name": "max_gt", "value": 2.5}]


def test_tags_and_remarks(stored, start_server, logdir, tmp_path):
    LineageLog(logdir / "a").train()
    (tmp_path / "state/notes").mkdir(parents=True)
    shutil.copy(
        stored / "notes.json", tmp_path / f"state/notes/runs-{crc32c(bytes(logdir.resolve())):08x}.json"
    )
    run = loaded_runs(start_server())["./a"]
    assert (run["tag"], run["remark"]) == (3, "the best so far, 好")


def test_a_dump(stored, server, logdir):
    shutil.copytree(stored / "dump", logdir / "dump")
    session = Session.of_dump(server, "dump")
    (finding,) = session.status("/findings")["findings"]
    assert (finding["kind"], finding["step"], finding["file"], finding["line"]) == ("inf", 3, "train.py", 6)
    assert session.status("/recorder", series="grad_norm/weight")["series"][0]["nonfinite"] == [0, 0, 1]
    session.post("control", mode="reset", steps=3)
    session.reach("waiting", step=3)
    saved = server.request("GET", f"{session.api}/tensor/npy", tensor="weight")
    np.testing.assert_allclose(np.load(io.BytesIO(saved.body)), [0, 2 - 0.5**0.5], rtol=1e-6)
    assert session.status("/trace", node="weight.grad")["path"][-1]["name"] == finding["node_name"]


def test_a_job_of_the_history(stored, server):
    shutil.copytree(stored / "history", server.workspace / "history")
    (listed,) = server.get("/api/v1/jobs")["jobs"]
    job = server.get(f"/api/v1/jobs/{listed['id']}")
    assert (job["name"], job["state"], job["step"], job["damage"]) == ("train.py", "finished", 4, {})
    assert [(each["kind"], each["step"], each["line"]) for each in job["findings"]] == [("nan", 3, 5)]
    assert [str(loss) for loss in curve(server, job["id"]).values()] == ["2.0", "1.0", "nan", "nan"]
    assert server.post("/api/v1/sessions", {"dump": f"job:{job['id']}"})["source"] == "dump"
