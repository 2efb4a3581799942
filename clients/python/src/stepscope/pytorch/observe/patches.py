"""How our code gets into the job's calls, and how it stays out of sight there.

A wrapper is the original with a `begin` before it and an `end` after it. Those two are all that is ours.
They run inside the guard, and the original is called whatever they do.
"""

from __future__ import annotations

import contextlib
import functools
import threading
import types
from collections.abc import Callable
from typing import Any, Optional, TypeVar

import torch

from ...guard import Guard
from .. import private

T = TypeVar("T")
Function = Callable[..., Any]
End = Callable[[Any, Optional[BaseException]], None]  # takes what the original returned or raised
Arguments = tuple[Any, ...]
Keywords = dict[str, Any]
Begin = Callable[[Function, Arguments, Keywords], Optional[End]]


def argument(args: Arguments, kwargs: Keywords, position: int, name: str) -> Any:
    return args[position] if len(args) > position else kwargs.get(name)


class _Profiler(threading.local):
    records = True  # PyTorch has a switch for this, and no way to read it


_profiler = _Profiler()


def _unseen(part: Callable[..., T], *args: Any) -> T:
    """The job's dispatch modes and its profiler are not to count our operators."""
    was_recorded, _profiler.records = _profiler.records, False
    private.enable_record_function(False)
    try:
        with private.without_dispatch_modes():
            return part(*args)
    finally:
        _profiler.records = was_recorded
        private.enable_record_function(was_recorded)


def seen(part: Callable[[], T]) -> T:
    """From inside a part of ours: runs what a profiler is to record after all."""
    private.enable_record_function(True)
    try:
        return part()
    finally:
        private.enable_record_function(_profiler.records)


class Patches:
    def __init__(self, guard: Guard) -> None:
        self.guard = guard
        self.undo = contextlib.ExitStack()

    def run(self, part: Callable[..., T], *args: Any) -> T | None:
        """Runs our part: guarded, unseen, and never compiled."""
        if not self.guard.is_on:
            return None
        evaluator = private.set_frame_evaluator(None)
        try:
            with private.without_function_modes():
                if private.count_dispatch_modes() or private.profiler._is_profiler_enabled:
                    return _unseen(part, *args)
                return part(*args)
        except Exception as error:
            self.guard.fail(error)
            return None
        finally:
            private.set_frame_evaluator(evaluator)

    def around(self, begin: Begin, original: Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        end = self.run(begin, original, args, kwargs)
        if end is None:
            return original(*args, **kwargs)
        try:
            returned = original(*args, **kwargs)
        except BaseException as error:
            self.run(end, None, error)
            raise
        self.run(end, returned, None)
        return returned

    def wrapped(self, original: Function, begin: Begin, state: Any = None) -> Function:
        """While `state.is_opaque`, the wrapper only passes the call on. That is the path of inner layers."""
        is_compiling = private.is_compiling

        def wrapper(*args: Any, **kwargs: Any) -> Any:
            if is_compiling() or (state is not None and state.is_opaque):
                return original(*args, **kwargs)
            return self.around(begin, original, args, kwargs)

        private.skip_frames(wrapper)
        return functools.wraps(original)(wrapper)

    def wrap(self, owner: Any, name: str, begin: Begin, state: Any = None) -> None:
        original = vars(owner)[name]
        if isinstance(original, (classmethod, types.ClassMethodDescriptorType)):
            function: Any = getattr(original, "__func__", original)
            self.replace(owner, name, classmethod(self.wrapped(function, begin, state)))
        else:
            self.replace(owner, name, self.wrapped(original, begin, state))

    def wrap_module_call(self, module_type: Any, begin: Begin, state: Any) -> None:
        """With stacks on, torch.profiler takes any frame that runs the code of `Module.__call__` for a
        module's, and its `self` for that module. So this wrapper cannot share its code with the others."""
        original, around, is_compiling = vars(module_type)["__call__"], self.around, private.is_compiling
        only_forwards, profiler = private.only_forwards(original), private.profiler

        def wrapper(self: Any, *args: Any, **kwargs: Any) -> Any:
            if is_compiling():
                return original(self, *args, **kwargs)
            if not state.is_opaque:
                run = state.resting.get(id(self))
                if run is None or run.calls >= run.unlogged or torch.is_grad_enabled():
                    return around(begin, original, (self, *args), kwargs)
                run.calls, state.is_opaque = run.calls + 1, True  # one more call of a rollout
                try:
                    return original(self, *args, **kwargs)
                finally:
                    state.is_opaque = state.logger is None
            if only_forwards and self._compiled_call_impl is None and not profiler._is_profiler_enabled:
                return self._call_impl(*args, **kwargs)  # so an inner layer has no more frames than alone
            return original(self, *args, **kwargs)

        private.skip_frames(wrapper)
        self.replace(module_type, "__call__", functools.wraps(original)(wrapper))

    def hook(self, part: Function) -> Function:
        """For those who call us back. It returns None after an error."""

        def callback(*args: Any) -> Any:
            return self.run(part, *args)

        vars(callback)["_torchdynamo_disable"] = True  # as torch.compiler.disable, which is slow to import
        private.skip_frames(callback)
        return callback

    def replace(self, owner: Any, name: str, replacement: Any) -> None:
        original = vars(owner)[name]

        def put_back() -> None:
            if vars(owner)[name] is replacement:  # if another library has wrapped it since, it stays, idle
                setattr(owner, name, original)

        self.undo.callback(put_back)
        setattr(owner, name, replacement)

    def remove(self) -> None:
        self.undo.close()


private.skip_frames(Patches.run)
private.skip_frames(Patches.around)
