"""The server against its own OpenAPI document."""

import json
import subprocess
import sys

import numpy as np
import pytest

from harness import reference
from harness.dumps import Dump
from harness.graphs import MATMUL, RELU
from harness.logs import SummaryLog, loaded_runs
from harness.profiles import training_events, write_trace
from harness.wire import Session

CHECKS = [
    "not_a_server_error",
    "content_type_conformance",
    "response_schema_conformance",
    "negative_data_rejection",
]


def test_the_reference_is_what_the_rows_say(server):
    assert reference.PAGE.read_text() == reference.page_of(server), "run ./dev reference"


@pytest.mark.parametrize("has_real_names", [True, False])
def test_generated_requests_get_replies_that_fit(has_real_names, logdir, start_server, tmp_path):
    """With real names they get past the look-ups; without, the names themselves are tried."""
    Dump(logdir / "dump").save(1, {MATMUL: np.eye(2, 3), RELU: np.full((2, 3), np.nan)})
    log = SummaryLog(logdir / "a")
    log.scalars("x", [(step, 1 / step) for step in range(1, 50)])
    log.image("x", 1, np.zeros((2, 2, 3), np.uint8))
    log.histogram("x", 1, range(9))
    log.tensor("x", 1, np.eye(2, dtype=np.float32))
    log.chain([("Default", "Add"), ("Default", "Mul")])
    write_trace(logdir / "a/a.pt.trace.json", training_events())
    loaded_runs(server := start_server())
    session = Session.of_dump(server, "dump")
    session.post("control", mode="reset", steps=1)

    fixed = {"path.session": int(session.id)}
    if has_real_names:
        names = {
            "run": "./a",
            "tag": "x",
            "node": RELU,
            "tensor": RELU,
            "file": "net.py",
            "other": int(session.id),
        }
        fixed |= {f"query.{name}": value for name, value in names.items()}
    rows = [f'"{name}" = {json.dumps(value)}' for name, value in fixed.items()]
    (tmp_path / "schemathesis.toml").write_text("\n".join(["[parameters]", *rows]))
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}api/v1/openapi.json"]
    command += ["--seed", "15", "--max-examples", "15", "--phases", "fuzzing", "--checks", ",".join(CHECKS)]
    command += ["--generation-database", "none", "--suppress-health-check", "all"]
    if has_real_names:
        command += ["--include-method", "GET"]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout + ended.stderr
