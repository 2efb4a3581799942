import pytest

import stepscope
from harness.jobs import closed_port


@pytest.fixture
def job(monkeypatch, capsys):
    monkeypatch.setenv("STEPSCOPE_TRACEBACK", "1")
    with closed_port() as address, stepscope.Job(address=address, on_hit="continue") as job:
        yield job
    assert "error of its own" not in (printed := capsys.readouterr().err), printed
