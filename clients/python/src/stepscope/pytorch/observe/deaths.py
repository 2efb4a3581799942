"""Hooks and rules for the deaths of other processes: a launcher's ranks, a loader's workers, and peers."""

from __future__ import annotations

import multiprocessing.popen_fork
import os
import re
import signal
import subprocess
import traceback
from collections.abc import Iterator

from ...progress import faults
from .patches import Arguments, End, Function, Keywords, Patches

_KILLED_WORKER = re.compile(r"DataLoader worker \(pid \d+\) is killed by signal: ([^.]+)\.")
_DISCONNECTED = re.compile(
    r"gloo.*(Connection (closed|reset) by peer|Broken pipe|Timed out waiting|pair closure)"
    r"|remote process exited or there was a network error|NCCL communicator was aborted",
    re.DOTALL,
)
_SIGNALS = {signal.strsignal(each): each.name for each in signal.Signals}
_MOST_CAUSES, _DYING_SECONDS = 4, 1


def watch_children(patches: Patches, mailbox: str) -> None:
    """Only a process's parent learns which signal ended it. One that the parent has signalled is no crash."""
    signalled: set[int] = set()

    def signalling(_: Function, args: Arguments, __: Keywords) -> None:
        if len(args) == 2 and args[1]:
            signalled.add(args[0])

    def reaping(_: Function, args: Arguments, __: Keywords) -> End | None:
        def end(status: object, _: BaseException | None) -> None:
            pid = args[0].pid
            if isinstance(status, int) and status < 0 and pid not in signalled:
                faults.note_signal(mailbox, pid, -status)
            if status is not None:
                signalled.discard(pid)

        return end if getattr(args[0], "returncode", 0) is None else None

    for name in ("kill", "killpg"):
        patches.wrap(os, name, signalling)
        getattr(os, name).__module__ = "os"  # so that it pickles
    patches.wrap(subprocess.Popen, "poll", reaping)
    patches.wrap(subprocess.Popen, "wait", reaping)
    patches.wrap(multiprocessing.popen_fork.Popen, "poll", reaping)


def _texts(error: BaseException | None) -> Iterator[str]:
    for _ in range(_MOST_CAUSES):
        if isinstance(error, RuntimeError):
            yield str(error)
        error = error and error.__cause__


def _signal_behind(error: BaseException) -> str:
    """A loader may find a worker's connection broken, or the worker gone, before it hears of the signal."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    fetching = next((each for each in frames if each.f_code.co_name == "_try_get_data"), None)
    workers = getattr(fetching.f_locals.get("self"), "_workers", ()) if fetching else ()
    for worker in workers:
        worker.join(_DYING_SECONDS / len(workers))
        if (worker.exitcode or 0) < 0 and worker.exitcode != -signal.SIGTERM:
            return _SIGNALS.get(signal.strsignal(-worker.exitcode), "")
    return ""


def worker_signal(error: BaseException) -> str:
    """The name of the signal that ended a loader's worker, if that is what the exception is about."""
    found = next(filter(None, map(_KILLED_WORKER.search, _texts(error))), None)
    return _SIGNALS.get(found[1], found[1]) if found else _signal_behind(error)


def is_disconnection(error: BaseException) -> bool:
    return any(map(_DISCONNECTED.search, _texts(error)))
