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

_OUTERMOST = ("<module>", "_run_module_as_main")


def install(
    patches: Patches,
    on_uncaught: Callable[[BaseException], None],
    on_exit_for: Callable[[Exception], None],
    after_fork: Callable[[], None],
    at_end: Callable[[], None],
) -> None:
    def before_excepthook(_: Function, args: tuple[Any, ...], __: object) -> None:
        on_uncaught(args[1])

    def before_exit(_: Function, args: tuple[Any, ...], __: object) -> None:
        """Launchers catch the exception, print it, and exit with a failure."""
        error = sys.exc_info()[1]
        if args and args[0] and isinstance(error, Exception):
            on_exit_for(error)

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


def unheard_exception() -> BaseException | None:
    """The one that unwound the whole program, for a job that has put its own hook in the place of ours."""
    trace = getattr(sys, "last_traceback", None)
    if trace is None or hasattr(sys, "ps1"):
        return None
    frame = trace.tb_frame
    return sys.last_value if frame.f_back is None and frame.f_code.co_name in _OUTERMOST else None


_after_fork: list[Callable[[], None]] = []
os.register_at_fork(after_in_child=lambda: [hook() for hook in _after_fork])  # it cannot be taken back
