import contextlib
import os
import signal
import sys
from pathlib import Path

import pytest

from harness.server import Server

os.environ["HF_HUB_OFFLINE"] = "1"  # it is read at import, and TRL would report each trainer to the hub


def pytest_configure():
    """A shell starts a background job with these ignored, and the programs under test would inherit that."""
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTSTP):
        if signal.getsignal(number) is signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Each worker is dealt an equal stretch of the list, and steals from the others' ends."""
    longest = [item for item in items if item.get_closest_marker("longest")]
    workers, total = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1)), len(items)
    items[:] = [item for item in items if item not in longest]
    for number, item in enumerate(longest):
        items.insert(number * total // max(workers, len(longest)) + 1, item)


def pytest_terminal_summary(terminalreporter):
    """Tells .ci/run what was skipped."""
    if path := os.environ.get("STEPSCOPE_SKIPPED"):
        with Path(path).open("a") as skipped:
            for report in terminalreporter.stats.get("skipped", ()):
                print(f"{report.fspath}: {report.longrepr[2].removeprefix('Skipped: ')}", file=skipped)


@pytest.fixture(scope="session", autouse=True)
def _spare_the_users_history(tmp_path_factory):
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))
    # Tests that have a home of their own share the library that `run` unpacks, and so its bytecode.
    os.environ.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))
    for name in ("WORKSPACE", "HISTORY_SIZE", "NOTIFY", "SERVER"):
        os.environ.pop(f"STEPSCOPE_{name}", None)


@pytest.fixture(autouse=True)
def _forget_what_was_compiled():
    """The client treats a process that has compiled anything differently, and later tests share this one."""
    yield
    frames = sys.modules.get("torch._dynamo.eval_frame")
    if frames and any(frames.cached_backends.values()):
        sys.modules["torch._dynamo"].reset()


@pytest.fixture
def logdir(tmp_path):
    (tmp_path / "runs").mkdir()
    return tmp_path / "runs"


@pytest.fixture
def start_server(logdir, tmp_path):
    """Starts servers with the given flags, on one log folder and workspace, and stops them afterwards."""
    with contextlib.ExitStack() as servers:
        yield lambda *flags, **more: servers.enter_context(Server(logdir, tmp_path / "state", *flags, **more))


@pytest.fixture
def server(start_server):
    return start_server()


@pytest.fixture
def mindspore_python():
    """The interpreter of MindSpore's environment, which `./dev test` makes where MindSpore has a wheel."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "stepscope", "mindspore")
    if not any(cache.glob("installed-mindspore-*")):
        pytest.skip("needs `./dev env mindspore`")
    return cache / "bin" / "python"
