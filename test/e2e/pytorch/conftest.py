import os
import random

import numpy as np
import pytest
import torch

from harness.jobs import closed_port
from training.parts import DEVICE


@pytest.fixture(autouse=True)
def _alike_every_time(monkeypatch):
    monkeypatch.setenv("STEPSCOPE_TRACEBACK", "1")
    torch.set_num_threads(1)
    torch.distributions.Distribution.set_default_validate_args(True)  # torch.compile switches it off


@pytest.fixture(autouse=True)
def _on_the_chosen_device(request):
    """STEPSCOPE_TEST_DEVICE makes it the default device of the jobs that run on the test's own thread."""
    if "STEPSCOPE_TEST_DEVICE" not in os.environ:
        yield
        return
    job = getattr(request.node, "callspec", None) and request.node.callspec.params.get("job")
    forks = getattr(job, "__module__", "").endswith("repeated_data")
    if forks or getattr(job, "is_host_only", False) or request.node.get_closest_marker("host_only"):
        pytest.skip("it works on the host's memory")
    torch.use_deterministic_algorithms(True, warn_only=True)  # runs are compared bit for bit
    torch.utils.deterministic.fill_uninitialized_memory = False
    with torch.device(DEVICE):
        yield


@pytest.fixture
def seeded():
    def run(job):
        random.seed(1), np.random.seed(1), torch.manual_seed(1)
        return job()

    return run


@pytest.fixture
def nowhere():
    with closed_port() as address:
        yield address
