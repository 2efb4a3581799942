"""What a process leaves behind if a signal ends it. clients/terminal/run/crashes.c reads it.

PID.fault has the last step on its first line, and then whatever faulthandler writes. PID.workers has the same
of its loaders' workers. PID.signal has the signal's number, and is written by the process that started it.
"""

from __future__ import annotations

import contextlib
import faulthandler
import os
import re
import signal
from pathlib import Path

from ..places import Stack
from ..private_files import open_private, replace
from .stacks import Call, as_stack

_FATAL = (signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGABRT)
_FRAME = re.compile(r'  File "(.*)", line (\d+) in (.*)\n')
_OURS = os.path.join(os.path.dirname(os.path.dirname(__file__)), "")
_enable, _is_enabled = faulthandler.enable, faulthandler.is_enabled


class _Handler:
    """There is one for the whole process."""

    is_ours = False

    @classmethod
    def install(cls, descriptor: int) -> None:
        _enable(descriptor)
        cls.is_ours = True
        vars(faulthandler).update(
            enable=cls._hand_over, is_enabled=bool
        )  # the job sees none, and may set its own

    @classmethod
    def remove(cls) -> None:
        if cls.is_ours:
            cls.is_ours = False
            vars(faulthandler).update(enable=_enable, is_enabled=_is_enabled)
            faulthandler.disable()

    @classmethod
    def _hand_over(cls, *args: object, **kwargs: object) -> None:
        cls.remove()
        _enable(*args, **kwargs)  # type: ignore[arg-type]


os.register_at_fork(after_in_child=_Handler.remove)


def _has_handlers() -> bool:
    """A virtual machine in the process, as Java's, lives on its segfaults, and must get them first."""
    caught = re.search(r"SigCgt:\s*(\w+)", Path("/proc/self/status").read_text(errors="replace"))
    return not caught or any(int(caught[1], 16) >> (number - 1) & 1 for number in _FATAL)


class FaultFile:
    """Without a folder it does nothing. It stays open, since a signal may come at any time."""

    def __init__(self, folder: str) -> None:
        self._descriptor = -1
        with contextlib.suppress(OSError):
            if folder:
                self._descriptor = open_private(
                    f"{folder}/{os.getpid()}.fault", os.O_WRONLY | os.O_CREAT | os.O_TRUNC
                )
                os.write(self._descriptor, b"%20d\n" % 0)
                if _Handler.is_ours or not _has_handlers():
                    _Handler.install(self._descriptor)

    def note_step(self, step: int) -> None:
        if self._descriptor >= 0:
            try:
                os.pwrite(self._descriptor, b"%20d" % step, 0)
            except OSError:
                self._descriptor = -1


def watch_worker(folder: str) -> None:
    """In the worker, once PyTorch has set its own handlers, which still run after ours."""
    with contextlib.suppress(OSError):
        if folder and not _is_enabled():
            flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
            _Handler.install(open_private(f"{folder}/{os.getppid()}.workers", flags))


def worker_stack(folder: str) -> Stack:
    """Of the last of this process's workers to have crashed."""
    with contextlib.suppress(OSError):
        text = Path(folder, f"{os.getpid()}.workers").read_text(errors="replace") if folder else ""
        frames = _FRAME.findall(text.rpartition("Current thread")[2].partition("\n\n")[0] + "\n")
        calls = [Call(file, int(line), name) for file, line, name in frames if not file.startswith(_OURS)]
        return as_stack(
            calls[: next((at for at, call in enumerate(calls) if call[2] == "_worker_loop"), None)]
        )
    return ()


def note_signal(folder: str, pid: int, number: int) -> None:
    with contextlib.suppress(OSError):
        if Path(folder, f"{pid}.fault").exists():
            replace(Path(folder, f"{pid}.signal"), b"%d" % number)
