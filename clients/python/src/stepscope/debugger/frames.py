"""The user's own frames, each with its variables as they were at one moment."""

from __future__ import annotations

import inspect
import os
import sys
import traceback
from collections.abc import Iterable
from types import FrameType, TracebackType
from typing import Any, NamedTuple

from ..places import is_installed

_OURS = os.path.join(os.path.dirname(os.path.dirname(__file__)), "")
_SHARES_LOCALS = frozenset(("locals", "vars", "exec", "eval", "f_locals"))
_INNERMOST, _OUTERMOST = 12, 4


class Frame(NamedTuple):
    file: str
    line: int
    function: str
    globals: dict[str, Any]
    locals: dict[str, Any]  # a copy, unless they are the globals
    is_replayed: bool = False


def named_in(frame: FrameType) -> list[tuple[str, Any]]:
    """Before Python 3.13, reading f_locals fills the very dictionary that locals() gives the function."""
    if not frame.f_code.co_flags & inspect.CO_OPTIMIZED or sys.version_info >= (3, 13):
        return list(frame.f_locals.items())
    if frame.f_trace or not _SHARES_LOCALS.isdisjoint(frame.f_code.co_names):
        return []
    snapshot, unshared = frame.f_locals, object()
    named = list(snapshot.items())
    if sys.getrefcount(snapshot) == sys.getrefcount(unshared) + 1:  # only the frame has it besides
        snapshot.clear()  # or it would keep the function's tensors alive
    return named


def _is_own(file: str) -> bool:
    is_script = file in ("<string>", "<stdin>") or not file.startswith("<")
    return is_script and not is_installed(file) and not file.startswith(_OURS)


def _choose(
    innermost_first: Iterable[tuple[FrameType, int | None]], is_replayed: bool = False
) -> list[Frame]:
    own = [(frame, line) for frame, line in innermost_first if _is_own(frame.f_code.co_filename)]
    del own[_INNERMOST:-_OUTERMOST]
    return [
        Frame(
            frame.f_code.co_filename,
            line or frame.f_code.co_firstlineno,
            frame.f_code.co_name,
            frame.f_globals,
            frame.f_globals if frame.f_code.co_name == "<module>" else dict(named_in(frame)),
            is_replayed,
        )
        for frame, line in own
    ]


def _running() -> list[tuple[FrameType, int | None]]:
    return list(traceback.walk_stack(sys._getframe(2)))


def of_stack() -> list[Frame]:
    """Innermost first, as all of these are."""
    return _choose(_running())


def of_replay(outside: int) -> list[Frame]:
    """From inside a replay, which began at that `depth`."""
    return _choose(_running()[:-outside], is_replayed=True)


def depth() -> int:
    return len(_running())


def of_traceback(trace: TracebackType | None) -> list[Frame]:
    """With the callers of the function that caught the exception."""
    caught_in = trace.tb_frame.f_back if trace else None
    outer = traceback.walk_stack(caught_in) if caught_in else ()
    return _choose([*reversed(list(traceback.walk_tb(trace))), *outer])
