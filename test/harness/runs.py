"""`stepscope run` as a command, unattended."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from typing import NamedTuple

from harness.server import PATIENCE, STEPSCOPE

TORCHRUN = (
    *(sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--local-addr", "127.0.0.1"),
    *("--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0"),
)


class Outcome(NamedTuple):
    status: int
    out: str
    err: str
    report: dict

    @property
    def findings(self):
        return self.report["findings"]

    @property
    def brief(self):
        return [(each["level"], each["kind"], each["step"]) for each in self.findings]


@contextlib.contextmanager
def process_group(command, folder, **popen):
    """Nothing that it starts outlives the block."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    options = {"cwd": folder, "text": True, "start_new_session": True, **pipes, **popen}
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)  # torchrun passes this on to its ranks
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(10)
                os.killpg(process.pid, signal.SIGKILL)


def start(folder, options, *command, **popen):
    server = [] if "--server" in options else ["--server", "private"]
    report = [] if "--report" in options else ["--report", "r.json"]
    return process_group([STEPSCOPE, "run", *server, *report, *options, "--", *command], folder, **popen)


def finish(folder, process):
    out, err = process.communicate(timeout=2 * PATIENCE)
    report = folder / "r.json"
    return Outcome(process.returncode, out, err, report.exists() and json.loads(report.read_text() or "null"))


def run(folder, options, *command, **popen):
    with start(folder, options, *command, **popen) as process:
        return finish(folder, process)


def python(job, *args):
    """The command that calls a function of test/training."""
    call = f"import {job.__module__} as jobs; jobs.{job.__name__}{args!r}; print('the end')"
    return sys.executable, "-c", call
