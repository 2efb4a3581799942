"""The other files here run in a process of their own, since JAX's threads would not survive other tests' forks."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.client
def test_jax():
    files = [Path(__file__).with_name(name) for name in ("origins.py", "training.py")]
    command = [sys.executable, "-m", "pytest", "-p", "pytest_timeout", *files]
    environment = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
