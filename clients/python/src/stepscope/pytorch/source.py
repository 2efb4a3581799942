"""Which lines of the program are running, leaving out PyTorch's and ours."""

from __future__ import annotations

import contextlib
import os
import sys
import traceback
from collections.abc import Iterable, Iterator
from functools import cache
from types import FrameType, TracebackType

import torch

from ..places import Frame, Stack, is_installed

_TORCH = os.path.dirname(torch.__file__) + os.sep
_OURS = os.path.dirname(os.path.dirname(__file__)) + os.sep
_EDGES = (
    os.path.join(_OURS, "pytorch", "explain", "replay.py"),
    os.path.join(_TORCH, "autograd", "graph.py"),
)
_MAX_FRAMES = 4
_PROGRAM, _PACKAGE, _HIDDEN, _SHARDING, _EDGE = range(5)


@cache
def _role(file: str) -> int:
    if file in _EDGES:
        return _EDGE  # what called the replay, or the backward pass, is no part of an operator's stack
    if file.startswith(os.path.join(_TORCH, "distributed", "fsdp", "")):
        return _SHARDING
    if file.startswith((_TORCH, _OURS, "<frozen", "<eval_with_key")) or file == contextlib.__file__:
        return _HIDDEN
    return _PACKAGE if is_installed(file) else _PROGRAM


def _choose(frames: Iterable[tuple[FrameType, int | None]]) -> Stack:
    """The innermost few. The last place is kept for the user's own code, however far out that is."""
    chosen: list[Frame] = []
    room_for_packages = _MAX_FRAMES - 1
    for frame, line in frames:
        role = _role(frame.f_code.co_filename)
        if role == _PROGRAM or (role == _PACKAGE and len(chosen) < room_for_packages):
            chosen.append((frame.f_code.co_filename, line or frame.f_lineno or 0))
        if role == _EDGE or len(chosen) == _MAX_FRAMES:
            break
    return tuple(chosen)


def _outwards(frame: FrameType | None) -> Iterator[tuple[FrameType, None]]:
    while frame is not None:
        yield frame, None
        frame = frame.f_back


def stack() -> Stack:
    return _choose(_outwards(sys._getframe(2)))


def raised_at(trace: TracebackType | None) -> Stack:
    frames = [pair for pair in traceback.walk_tb(trace) if _role(pair[0].f_code.co_filename) != _EDGE]
    return _choose(reversed(frames))


def is_sharding() -> bool:
    """Whether the running operator is FSDP's own, as it gathers and scatters."""
    frame: FrameType | None = sys._getframe(2)
    while frame is not None and _role(frame.f_code.co_filename) == _HIDDEN:
        if frame.f_code.co_name == "forward":
            return False
        frame = frame.f_back
    return frame is not None and _role(frame.f_code.co_filename) == _SHARDING
