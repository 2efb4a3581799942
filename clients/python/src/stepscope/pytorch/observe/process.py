"""Hooks on the life of the process: the exceptions that end it, its forks, and its end."""

from __future__ import annotations

import atexit
import multiprocessing.process
import multiprocessing.util
import os
import sys
from collections.abc import Callable
from typing import Any

from .patches import End, Function, Patches


def install(
    patches: Patches,
    on_uncaught: Callable[[BaseException], None],
    on_exit: Callable[[SystemExit, BaseException | None], None],
    after_fork: Callable[[], None],
    at_end: Callable[[], None],
) -> None:
    def before_excepthook(_: Function, args: tuple[Any, ...], __: object) -> None:
        on_uncaught(args[1])

    def before_exit(_: Function, args: tuple[Any, ...], __: object) -> None:
        on_exit(SystemExit(*args), sys.exc_info()[1])

    def around_child(*_: object) -> End:
        """multiprocessing prints a child's exception without sys.excepthook."""
        return lambda _, error: on_uncaught(error) if error else None

    def in_child(_: object) -> None:
        """It also ends a forked child without running atexit."""
        multiprocessing.util.Finalize(None, end, exitpriority=0)

    patches.wrap(sys, "excepthook", before_excepthook)
    patches.wrap(sys, "exit", before_exit)
    patches.wrap(multiprocessing.process.BaseProcess, "run", around_child)
    end = patches.hook(at_end)
    atexit.register(end)
    patches.undo.callback(atexit.unregister, end)
    multiprocessing.util.register_after_fork(patches, patches.hook(in_child))
    _after_fork.append(hook := patches.hook(after_fork))
    patches.undo.callback(_after_fork.remove, hook)


_after_fork: list[Callable[[], None]] = []
os.register_at_fork(after_in_child=lambda: [hook() for hook in _after_fork])  # it cannot be taken back
