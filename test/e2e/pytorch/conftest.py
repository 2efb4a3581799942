import random

import numpy as np
import pytest
import torch

from harness.jobs import closed_port


@pytest.fixture(autouse=True)
def _alike_every_time(monkeypatch):
    monkeypatch.setenv("STEPSCOPE_TRACEBACK", "1")
    torch.set_num_threads(1)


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
