"""Lines of source, and which of them the user wrote."""

from __future__ import annotations

import linecache
import os
import sys
from collections.abc import Iterable
from functools import cache

Frame = tuple[str, int]  # a file and a line
Stack = tuple[Frame, ...]  # innermost first

_MAX_FRAMES = 4
_OURS = os.path.join(os.path.dirname(__file__), "")
_PYTHON = tuple(os.path.join(os.path.dirname(path or "?"), "") for path in (os.__file__, sys.executable))


@cache
def is_installed(file: str) -> bool:
    """Whether it belongs to a package or to Python, and so is not the user's to edit."""
    return bool({"site-packages", "dist-packages"} & set(file.split(os.sep))) or file.startswith(_PYTHON)


def blamed_frame(stack: Stack) -> Frame | None:
    """The innermost line of the user's own, or failing that the innermost."""
    return next((frame for frame in stack if not is_installed(frame[0])), next(iter(stack), None))


def choose_frames(frames: Iterable[Frame]) -> Stack:
    """The innermost few that are not ours. The last place is kept for the user's own code."""
    chosen: list[Frame] = []
    for frame in frames:
        room = _MAX_FRAMES - is_installed(frame[0])
        if len(chosen) < room and not frame[0].startswith((_OURS, "<frozen")):
            chosen.append(frame)
    return tuple(chosen)


def source_line(frame: Frame) -> str:
    return linecache.getline(*frame).strip()


def short_path(file: str) -> str:
    """Relative to the working folder if it is inside it."""
    try:
        return file.removeprefix(os.path.join(os.getcwd(), ""))
    except OSError:
        return file
