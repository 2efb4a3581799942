"""The history of jobs, through the commands that a user has."""

import json
import subprocess
import sys
from pathlib import Path

from harness.server import PATIENCE, ROOT, STEPSCOPE, until

SCRIPT = ROOT / "test/training/remembered.py"
NUMPY_JOB = """
import sys, numpy, stepscope
with stepscope.Job() as job:
    for step in range(1, int(sys.argv[1]) + 1):
        job.gradient(job.parameter("w", numpy.full(2, 1.0 + step)), numpy.ones(2))
        if step == 2 and sys.argv[2:]:
            job.report("custom", "w", sys.argv[2])
        job.step(1000 if step == 12345 else 1 / step)
"""


def torch_job(*arguments):
    return [sys.executable, str(SCRIPT), *arguments]


def numpy_job(steps, *finding):
    """It starts ten times sooner than one that imports torch."""
    return [sys.executable, "-c", NUMPY_JOB, str(steps), *finding]


def curve(server, job, tag="loss", attempt=1, part=""):
    """A job's points, by step."""
    run = f"job:{job}:{attempt}{part}"

    def is_loaded():
        runs = server.get("/api/v1/runs", include=run)["runs"]
        return any(each["id"] == run and each["loaded"] for each in runs)

    until(is_loaded, f"the run {run}")
    rows = server.request("GET", "/api/v1/runs/csv", run=run, tag=tag).body.decode().splitlines()
    heading = rows[0].split(",")
    cells = [row.split(",") for row in rows[1:]]
    return {int(row[heading.index("step")]): float(row[heading.index("value")]) for row in cells}


class History:
    def __init__(self, workspace):
        self.workspace = Path(workspace)
        self.folder = self.workspace / "history"

    def command(self, name, *arguments):
        return [STEPSCOPE, name, "--workspace", str(self.workspace), *map(str, arguments)]

    def call(self, name, *arguments, **more):
        command = self.command(name, *arguments)
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=PATIENCE, **more
        )

    def run(self, command, *options, **more):
        return self.call("run", "--server", "private", *options, "--", *command, **more)

    def start(self, command, *options):
        command = self.command("run", "--server", "private", *options, "--", *command)
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        return subprocess.Popen(command, text=True, start_new_session=True, **pipes)

    def _json(self, *arguments):
        done = self.call(*arguments, "--json")
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout)

    def jobs(self):
        return self._json("jobs")["jobs"]

    def show(self, *arguments):
        return self._json("show", *arguments)

    def bytes(self):
        files = [path.lstat() for path in self.folder.rglob("*")]
        return sum(max(each.st_size, each.st_blocks * 512) for each in files)
