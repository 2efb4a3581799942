"""Which lines of the program are running, leaving out PyTorch's and ours."""

from __future__ import annotations

import contextlib
import os
import sys
import traceback
from collections.abc import Callable
from types import CodeType, FrameType, TracebackType

import torch

from .. import speedups
from ..places import Frame, Stack, is_installed

_TORCH = os.path.dirname(torch.__file__) + os.sep
_OURS = os.path.dirname(os.path.dirname(__file__)) + os.sep
_EDGES = (
    os.path.join(_OURS, "pytorch", "explain", "replay.py"),
    os.path.join(_TORCH, "autograd", "graph.py"),
)
_MAX_FRAMES = 4  # speedups/stack.c has this and the roles too
_PROGRAM, _PACKAGE, _HIDDEN, _SHARDING, _EDGE = range(1, 6)
_MAX_KNOWN_LINES = 1 << 14

_roles: dict[str, int] = {}
# By the code's id and the instruction, since Python finds a line number by decoding all before it.
_lines: dict[tuple[int, int], tuple[Frame, CodeType]] = {}


def _role(file: str) -> int:
    return _roles[file] if file in _roles else _roles.setdefault(file, _find_role(file))


def _find_role(file: str) -> int:
    if file in _EDGES:
        return _EDGE  # what called the replay, or the backward pass, is no part of an operator's stack
    if file.startswith(os.path.join(_TORCH, "distributed", "fsdp", "")):
        return _SHARDING
    if file.startswith((_TORCH, _OURS, "<frozen", "<eval_with_key")) or file == contextlib.__file__:
        return _HIDDEN
    return _PACKAGE if is_installed(file) else _PROGRAM


def _learn_line(frame: FrameType) -> tuple[Frame, CodeType]:
    if len(_lines) == _MAX_KNOWN_LINES:
        _lines.clear()
    code = frame.f_code
    return _lines.setdefault((id(code), frame.f_lasti), ((code.co_filename, frame.f_lineno or 0), code))


def _stack() -> Stack:
    """The innermost few. The last place is kept for the user's own code, however far out that is."""
    chosen: Stack = ()
    frame: FrameType | None = sys._getframe(1)
    room = _MAX_FRAMES
    while frame is not None:
        code = frame.f_code
        role = _roles.get(code.co_filename) or _role(code.co_filename)
        if role != _HIDDEN:
            if role == _PROGRAM or (role == _PACKAGE and room > 1):
                chosen += ((_lines.get((id(code), frame.f_lasti)) or _learn_line(frame))[0],)
                room -= 1
            if role == _EDGE or not room:
                break
        frame = frame.f_back
    return chosen


stack: Callable[[], Stack] = speedups.bind("stack", _roles, _role, _lines, _learn_line) or _stack


def raised_at(trace: TracebackType | None) -> Stack:
    """Chosen as by `stack`."""
    chosen: Stack = ()
    for frame, line in reversed(list(traceback.walk_tb(trace))):
        role = _role(frame.f_code.co_filename)
        if role == _PROGRAM or (role == _PACKAGE and len(chosen) < _MAX_FRAMES - 1):
            chosen += ((frame.f_code.co_filename, line or frame.f_lineno or 0),)
    return chosen[:_MAX_FRAMES]


def is_sharding() -> bool:
    """Whether the running operator is FSDP's own, as it gathers and scatters."""
    frame: FrameType | None = sys._getframe(2)
    while frame is not None and _role(frame.f_code.co_filename) == _HIDDEN:
        if frame.f_code.co_name == "forward":
            return False
        frame = frame.f_back
    return frame is not None and _role(frame.f_code.co_filename) == _SHARDING
