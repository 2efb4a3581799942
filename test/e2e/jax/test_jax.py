"""The other files here get a process of their own, since a process with JAX's threads must not fork."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.client
def test_jax():
    files = [Path(__file__).with_name(name) for name in ("origins.py", "training.py")]
    command = [sys.executable, "-m", "pytest", "-p", "pytest_timeout", *files]
    environment = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "JAX_PLATFORMS": "cpu"}
    environment["XLA_FLAGS"] = "--xla_force_host_platform_device_count=2 --xla_backend_optimization_level=0"
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
