import pytest

from harness.history import History


@pytest.fixture
def history(tmp_path, monkeypatch):
    """In the workspace of the `server` fixture."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("STEPSCOPE_TRACEBACK", "1")
    return History(tmp_path / "state")
