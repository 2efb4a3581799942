"""The status with which a process is ending, as far as it can tell by itself."""

from __future__ import annotations

import functools
import sys
from typing import Any, NoReturn

_INTERRUPTED = 130  # as a shell gives it


def status_of(error: BaseException | None) -> int:
    if isinstance(error, SystemExit):
        return error.code % 256 if isinstance(error.code, int) else int(error.code is not None)
    return _INTERRUPTED if isinstance(error, KeyboardInterrupt) else int(error is not None)


def unheard_exception() -> BaseException | None:
    """The one that unwound the whole program, whatever hook has printed it."""
    trace = getattr(sys, "last_traceback", None)
    if trace is None or hasattr(sys, "ps1"):
        return None
    frame = trace.tb_frame
    is_outermost = frame.f_back is None and frame.f_code.co_name in ("<module>", "_run_module_as_main")
    return sys.last_value if is_outermost else None


@functools.cache
def calls() -> list[tuple[Any, ...]]:
    """The arguments of the last call of sys.exit from now on, since no exit handler is told the status."""
    last: list[tuple[Any, ...]] = []
    original = sys.exit

    @functools.wraps(original)
    def exit(*args: Any) -> NoReturn:
        last[:] = [args]
        original(*args)

    sys.exit = exit
    return last
