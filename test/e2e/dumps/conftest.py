import json
import subprocess

import pytest

from harness.server import STEPSCOPE


@pytest.fixture
def tool():
    """Runs a command with --json, and gives its exit status and reply."""

    def run(*arguments):
        ended = subprocess.run([STEPSCOPE, *map(str, arguments), "--json"], capture_output=True, text=True)
        assert not ended.stderr or "skipped a graph" in ended.stderr, ended.stderr
        return ended.returncode, json.loads(ended.stdout)

    return run
