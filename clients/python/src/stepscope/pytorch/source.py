"""Which lines of the program are running, leaving out PyTorch's and ours."""

from __future__ import annotations

import contextlib
import os
import sys
from functools import cache
from types import FrameType, TracebackType

import torch

from ..graph import Frame

_TORCH = os.path.dirname(torch.__file__) + os.sep
_OURS = os.path.dirname(os.path.dirname(__file__)) + os.sep
_MAX_FRAMES = 4
_PROGRAM, _LIBRARY, _EDGE, _SHARDING = range(4)


@cache
def _role(file: str) -> int:
    if file in (os.path.join(_OURS, "pytorch", "replay.py"), os.path.join(_TORCH, "autograd", "graph.py")):
        return _EDGE  # what called the replay, or the backward pass, is no part of an operator's stack
    if file.startswith(os.path.join(_TORCH, "distributed", "fsdp", "")):
        return _SHARDING
    is_library = file.startswith((_TORCH, _OURS, "<frozen", "<eval_with_key")) or file == contextlib.__file__
    return _LIBRARY if is_library else _PROGRAM


def stack(known: FrameType | None = None, beyond: tuple[Frame, ...] = ()) -> tuple[Frame, ...]:
    """Innermost first. `beyond` is the stack from the `known` frame outwards."""
    frames: tuple[Frame, ...] = ()
    frame: FrameType | None = sys._getframe(2)
    while frame is not None and len(frames) < _MAX_FRAMES:
        if frame is known:
            return (frames + beyond)[:_MAX_FRAMES]
        file = frame.f_code.co_filename
        role = _role(file)
        if role == _PROGRAM:
            frames += ((file, frame.f_lineno),)
        elif role == _EDGE:
            break
        frame = frame.f_back
    return frames


def is_sharding() -> bool:
    """Whether the running operator is FSDP's own, as it gathers and scatters."""
    frame: FrameType | None = sys._getframe(2)
    while frame is not None and _role(frame.f_code.co_filename) == _LIBRARY:
        if frame.f_code.co_name == "forward":
            return False
        frame = frame.f_back
    return frame is not None and _role(frame.f_code.co_filename) == _SHARDING


def raised_at(traceback: TracebackType | None) -> Frame | None:
    place = None
    while traceback is not None:
        file = traceback.tb_frame.f_code.co_filename
        if _role(file) == _PROGRAM:
            place = (file, traceback.tb_lineno)
        traceback = traceback.tb_next
    return place
