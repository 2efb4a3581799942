"""The Python stacks of a process's threads, as plain data. docs/api/jobs.md has the JSON."""

from __future__ import annotations

import ast
import gc
import linecache
import os
import re
import sys
import threading
from collections.abc import Iterable, Sequence
from functools import lru_cache
from types import FrameType
from typing import Any, NamedTuple

from ..places import Stack, is_installed, source_line

_OURS = os.path.join(os.path.dirname(os.path.dirname(__file__)), "")
_INNERMOST, _OUTERMOST, _LONGEST_CODE, _MOST_THREADS = 16, 8, 120, 3
_ATTENDED_FILES = re.compile(r"/(bdb|pdb|code|getpass)\.py$|/(_?pydevd\w*|debugpy|tkinter|matplotlib)/")
_SERVERS = re.compile(
    r"/(asyncio|concurrent|multiprocessing|IPython|ipykernel|ray|_pytest|pluggy)/"
)  # of calls
_ATTENDED_CALLS = re.compile(r"\b(input|waitKey|stdin\.read\w*)\(")


class Call(NamedTuple):
    file: str
    line: int
    function: str


def calls_from(frame: FrameType | None) -> list[Call]:
    """Innermost first, without ours."""
    calls = []
    while frame is not None:
        if not frame.f_code.co_filename.startswith(_OURS):
            calls.append(Call(frame.f_code.co_filename, frame.f_lineno or 0, frame.f_code.co_name))
        frame = frame.f_back
    return calls


def of_threads() -> dict[int, list[Call]]:
    """Before Python 3.11.9, a collection inside sys._current_frames can deadlock the process."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        frames = sys._current_frames()
    finally:
        if was_enabled:
            gc.enable()
    return {thread: calls_from(frame) for thread, frame in frames.items()}


def is_own(call: Call) -> bool:
    return not (is_installed(call.file) or call.file.startswith("<"))


def as_stack(calls: Iterable[Call]) -> Stack:
    return tuple((call.file, call.line) for call in calls if not call.file.startswith("<frozen"))


def describe(calls: Sequence[Call]) -> list[dict[str, Any]]:
    """Of a deep stack, the two ends and the user's innermost line."""
    own = next(filter(is_own, calls), None)
    return [
        {**call._asdict(), "code": source_line(call[:2])[:_LONGEST_CODE], "own": is_own(call)}
        for depth, call in enumerate(calls)
        if depth < _INNERMOST or depth >= len(calls) - _OUTERMOST or call is own
    ]


def describe_others(threads: dict[int, list[Call]], training: int) -> list[dict[str, Any]]:
    """The threads that run the user's own code, one of which may hold what the training thread waits for."""
    names = {thread.ident: thread.name for thread in threading.enumerate()}
    others = [each for each in threads if each != training and any(map(is_own, threads[each]))]
    return [
        {"name": names.get(thread, "a thread"), "frames": describe(threads[thread][: _INNERMOST // 2])}
        for thread in others[:_MOST_THREADS]
    ]


def awaits_person(calls: Sequence[Call]) -> bool:
    """In a debugger, at a prompt or in front of a plot."""
    return any(_ATTENDED_FILES.search(call.file) for call in calls[:_OUTERMOST]) or any(
        _ATTENDED_CALLS.search(source_line(call[:2])) for call in calls[:1]
    )


@lru_cache(maxsize=64)
def _loops(file: str) -> list[range]:
    try:
        nodes = ast.walk(ast.parse("".join(linecache.getlines(file))))
    except (SyntaxError, ValueError, RecursionError):
        return []
    loops = (node for node in nodes if isinstance(node, (ast.For, ast.While)))
    return [range(loop.lineno, (loop.end_lineno or loop.lineno) + 1) for loop in loops]


def is_in_loop(calls: Sequence[Call], at_step: Sequence[Call]) -> bool:
    """Whether a loop that led to the last step is still running. After it, a script may wait for anything."""
    for now, then in zip(reversed(calls), reversed(at_step)):
        if (now.file, now.function) != (then.file, then.function):
            break
        is_candidate = is_own(now) or not _SERVERS.search(now.file)
        if is_candidate and any(now.line in loop and then.line in loop for loop in _loops(now.file)):
            return True
        if now.line != then.line:
            break
    return False
