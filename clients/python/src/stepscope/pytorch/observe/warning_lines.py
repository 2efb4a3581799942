"""Gives a warning back to the job's line, where it would name one of our wrappers."""

from __future__ import annotations

import os
import sys
import warnings
from types import FrameType
from typing import Any

from torch.overrides import handle_torch_function

from .. import private
from .patches import Patches

_OURS = os.path.dirname(os.path.dirname(__file__)) + os.sep
_WRAPPERS = {"__torch_function__", "around", "wrapper", "call_function"}
_REGISTRY = "__warningregistry__"  # of the lines of a module that have been shown


def _find_caller(file: str, line: int) -> FrameType | None:
    """Of the wrapper at that line."""
    frame: FrameType | None = sys._getframe()
    while frame is not None and (frame.f_code.co_filename, frame.f_lineno) != (file, line):
        frame = frame.f_back
    if frame is None or frame.f_code.co_name not in _WRAPPERS:
        return None
    frame.f_globals.get(_REGISTRY, {}).clear()  # or it would never be shown for another of the job's lines
    while frame is not None and frame.f_code.co_filename.startswith(_OURS):
        frame = frame.f_back
    if frame is not None and frame.f_code is handle_torch_function.__code__:
        frame = frame.f_back and frame.f_back.f_back  # the function has been entered twice
    return frame


def install(patches: Patches) -> None:
    original = vars(warnings)["_showwarnmsg"]

    def show(warning: Any) -> None:
        is_ours = warning.filename.startswith(_OURS)
        caller = patches.run(_find_caller, warning.filename, warning.lineno) if is_ours else None
        if caller is None:
            original(warning)
            return
        place, module = (caller.f_code.co_filename, caller.f_lineno), caller.f_globals.get("__name__", "")
        registry = caller.f_globals.setdefault(_REGISTRY, {})
        warnings.warn_explicit(warning.message, warning.category, *place, module, registry)

    private.skip_frames(show)
    patches.replace(warnings, "_showwarnmsg", show)
