"""Keeps our errors from the job. Whatever of ours the job calls runs inside a guard."""

from __future__ import annotations

import _thread
import contextlib
import os
import signal
import threading
import traceback
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


def is_from_signal_handler(error: Exception) -> bool:
    """Such an error is the job's, as for a timeout or a dead worker, though it may come inside our code."""
    handlers = [getattr(it, "func", it) for it in map(signal.getsignal, signal.valid_signals())]
    codes = [getattr(handler, "__code__", None) for handler in handlers]
    return any(frame.f_code in codes for frame, _ in traceback.walk_tb(error.__traceback__))


class Guard:
    """After the first error nothing more runs, since our state can no longer be trusted."""

    def __init__(self, *on_error: Callable[[str], None]) -> None:
        """Each of `on_error` is given the reason, whether or not the others fail too."""
        self.is_on = True
        self._on_error = on_error

    def run(self, part: Callable[..., T], *args: Any) -> T | None:
        if not self.is_on:
            return None
        try:
            return part(*args)
        except Exception as error:
            self.fail(error)
            return None

    def fail(self, error: Exception) -> None:
        if is_from_signal_handler(error):
            raise error
        was_on, self.is_on = self.is_on, False
        for handler in self._on_error if was_on else ():
            with contextlib.suppress(Exception):
                handler(f"stepscope met an error of its own ({type(error).__name__}: {error})")
        if os.environ.get("STEPSCOPE_TRACEBACK"):
            traceback.print_exception(type(error), error, error.__traceback__)


def start_thread(guard: Guard, work: Callable[[], None]) -> threading.Event:
    """Unknown to the threading module, whose threads a job may count or join. Returns its end."""
    has_ended = threading.Event()

    def run() -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        try:
            guard.run(work)
        finally:
            has_ended.set()

    _thread.start_new_thread(run, ())
    return has_ended
