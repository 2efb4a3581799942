import contextlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

from harness.browser import Browser, launch_chromium


@pytest.fixture(scope="module")
def chromium():
    with launch_chromium() as launched:
        yield launched


@pytest.fixture
def browser(chromium, start_server):
    """It asks for `start_server` so that the tabs close before the servers stop."""
    with Browser(chromium) as opened:
        yield opened


@pytest.fixture
def start_job(server):
    """Starts scripted_job.py with the given arguments, and kills it afterwards."""
    with contextlib.ExitStack() as jobs:

        def start(*arguments):
            environment = {**os.environ, "STEPSCOPE_ADDRESS": f"127.0.0.1:{server.debugger_port}"}
            command = [sys.executable, "scripted_job.py", *map(str, arguments)]
            job = jobs.enter_context(subprocess.Popen(command, cwd=Path(__file__).parent, env=environment))
            jobs.callback(job.kill)
            return job

        yield start
