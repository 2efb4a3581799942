"""Unedited scripts under `stepscope run`, alone and under torchrun."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from harness.server import PATIENCE, STEPSCOPE
from training import nonfinite, ranks, stalled
from training.parts import marked_line

pytestmark = pytest.mark.client


def run(folder, *command, options=()):
    argv = [
        STEPSCOPE,
        "run",
        "--server",
        "private",
        "--report",
        "r.json",
        *options,
        "--",
        sys.executable,
        *command,
    ]
    done = subprocess.run(
        argv, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=2 * PATIENCE
    )
    return done, json.loads((folder / "r.json").read_text())["findings"]


def script_of(job):
    return "-c", f"import {job.__module__} as jobs; jobs.{job.__name__}(); print('the end')"


def test_nan_ends_the_job(tmp_path):
    job = nonfinite.division_in_place
    done, (finding,) = run(tmp_path, *script_of(job))
    assert (done.returncode, done.stdout) == (3, "")
    assert done.stderr.startswith(
        "Stopped at step 3, before the weights were updated.\nNaN first appears in div, "
    )
    assert (finding["kind"], finding["step"], finding["line"]) == ("nan", 3, job.truth.line)
    assert finding["node_name"] == finding["name"]


def test_exception_keeps_its_traceback_and_status(tmp_path):
    job = stalled.input_of_another_width
    done, (finding,) = run(tmp_path, *script_of(job))
    assert done.returncode == 1
    assert "Traceback (most recent call last)" in done.stderr
    assert (finding["kind"], finding["step"], finding["line"]) == ("exception", 4, job.truth.line)


def test_what_only_the_end_can_tell(tmp_path):
    done, (finding,) = run(tmp_path, *script_of(stalled.layer_that_forward_forgets))
    assert (done.returncode, done.stdout) == (3, "the end\n")
    assert (finding["kind"], finding["step"], finding["name"]) == ("unchanged_weight", 1, "spare.weight")


@pytest.mark.parametrize("how", ["ddp", "fsdp", "flat"])
def test_the_rank_where_it_began_is_named(tmp_path, how):
    torchrun = "-m torch.distributed.run --nproc-per-node 2 --rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0"
    command = [*torchrun.split(), "--local-addr", "127.0.0.1", ranks.__file__, how]
    done, findings = run(tmp_path, *command, options=["--dump", "d", "--dump-steps", "1"])
    assert done.returncode == 3, done.stderr
    assert [(it["rank"], it["step"], it["line"]) for it in findings] == [
        (1, 4, marked_line(ranks.main)),
        (0, 4, None),
    ]
    assert done.stderr.count("(rank ") == 1
    assert sorted(re.findall(r"rank (\d) step (\d)", done.stdout)) == [
        (rank, step) for rank in "01" for step in "123"
    ]
    assert done.stdout.count("the same as alone") == 6, "a replay of step 1 changed what followed"
    assert sorted(path.name for path in tmp_path.glob("d/rank_*/torch/0/*")) == ["0", "0", "3", "3"]


def test_a_second_copy_of_the_hook_attaches_nothing_more(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[3] / "clients/python"), prepend=os.pathsep)
    done, (finding,) = run(tmp_path, *script_of(nonfinite.division_in_place))
    assert done.stderr.startswith("Stopped at step 3")
    assert (done.returncode, finding["kind"]) == (3, "nan")
