"""Where we reach into PyTorch. Every wrapper calls what it wraps, and no error of ours gets past one."""

from __future__ import annotations

import contextlib
import functools
import sys
import threading
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.amp.grad_scaler import GradScaler
from torch.nn import Module
from torch.nn.modules import module as modules
from torch.optim import Optimizer
from torch.optim.optimizer import register_optimizer_step_post_hook, register_optimizer_step_pre_hook
from torch.utils.data import dataloader
from torch.utils.data._utils import fetch

from . import private
from .recorder import Recorder, failure_of
from .state import is_capturing
from .tensors import find_tensors
from .tracer import ReachedBackward, Tracer
from .watcher import Watcher

Function = Callable[..., Any]


class Hooks:
    def __init__(self, watcher: Watcher, give_up: Callable[[Exception], None]) -> None:
        self.recorder = Recorder(watcher.context.model, give_up)
        self._watcher, self._give_up = watcher, give_up
        self._undo = contextlib.ExitStack()
        self._is_on = False
        self._is_ours = False  # a backward pass or our own work is under way, and what it calls is no event
        self._updating: Optimizer | None = None  # whose step() the recorder has stood aside for
        self._is_in_backward = self._scaler_stepped = False
        self.event: Function = private.uncompiled(self._event)

    def install(self) -> None:
        wrappers: list[tuple[Any, str, Callable[[Function], Function]]] = [
            (Module, "__call__", self._module_call),
            (torch, "compile", self._compile),
            (torch.autograd, "backward", self._backward),
            (Optimizer, "add_param_group", self._new_optimizer),
            (Optimizer, "zero_grad", self._clearing),
            (Module, "zero_grad", self._clearing),
            (torch.nn.utils, "clip_grad_norm_", self._clipping),
            (torch.nn.utils, "clip_grad_value_", self._clipping),
            (GradScaler, "scale", self._scaler_scale),
            (GradScaler, "step", self._scaler_step),
            (GradScaler, "unscale_", self._unrecorded),
            (GradScaler, "update", self._unrecorded),
            (Module, "_apply", self._moving),
            (Module, "state_dict", self._unrecorded),
            (Module, "load_state_dict", self._unrecorded),
            (dataloader._BaseDataLoaderIter, "__next__", self._unrecorded),
            (fetch._MapDatasetFetcher, "fetch", self._unrecorded),
            (fetch._IterableDatasetFetcher, "fetch", self._unrecorded),
        ]
        for owner, name, wrap in wrappers:
            original = getattr(owner, name)
            self._replace(owner, name, _disguised(wrap(original), original))
        apply = self._apply(vars(torch.autograd.Function)["apply"])
        self._replace(torch.autograd.Function, "apply", classmethod(apply))
        for handle in (
            register_optimizer_step_pre_hook(private.uncompiled(self._before_step)),
            register_optimizer_step_post_hook(private.uncompiled(self._after_step)),
            modules.register_module_module_registration_hook(self._registration),
            modules.register_module_parameter_registration_hook(self._registration),
        ):
            self._undo.callback(handle.remove)
        self._is_on = True
        self.recorder.start()

    def remove(self) -> None:
        self._is_on = False
        self.recorder.stop()
        self._undo.close()

    def _replace(self, owner: Any, name: str, wrapper: Any) -> None:
        original = vars(owner)[name]
        setattr(owner, name, wrapper)

        @self._undo.callback
        def _() -> None:
            if vars(owner)[name] is wrapper:  # if another library has wrapped it since, it stays, idle
                setattr(owner, name, original)

    def _event(self, handler: Function, *args: Any) -> Any:
        if not self._is_on or self._is_ours or is_capturing():
            return None
        entered, self._is_ours = self.recorder.enter(), True
        try:
            return handler(*args)
        except Exception as error:
            return self._give_up(error)
        finally:
            self._is_ours = False
            if entered:
                self.recorder.leave()

    def _unrecorded(self, original: Function) -> Function:
        recorder = self.recorder

        def wrapper(*args: Any, **kwargs: Any) -> Any:
            if private.is_compiling() or not recorder.enter():
                return original(*args, **kwargs)
            try:
                return original(*args, **kwargs)
            finally:
                recorder.leave()

        return wrapper

    # The forward pass

    def _module_call(self, original: Function) -> Function:
        recorder, called, is_compiling = self.recorder, self._watcher.called, private.is_compiling

        def wrapper(module: Module, /, *args: Any, **kwargs: Any) -> Any:
            if is_compiling():
                return original(module, *args, **kwargs)
            if Tracer.running is not None:
                return Tracer.running.call_module(original, module, args, kwargs)
            called.add(id(module))
            if recorder.is_busy and self._updating is None:
                return original(module, *args, **kwargs)
            self._recover()
            return recorder.call(module, functools.partial(original, module), args, kwargs)

        return wrapper

    def _apply(self, original: Any) -> Function:
        def apply(cls: Any, *args: Any, **kwargs: Any) -> Any:
            body = original.__get__(None, cls)
            return self.recorder.call(body, body, args, kwargs)

        private.skip_frames(apply)
        return apply

    def _compile(self, original: Function) -> Function:
        """A compiled function is one call, as a module is: with our mode on, it would be compiled with it."""

        def wrapper(*args: Any, **kwargs: Any) -> Any:
            compiled = original(*args, **kwargs)
            if isinstance(compiled, (Module, type)) or not hasattr(compiled, "_torchdynamo_orig_callable"):
                return compiled

            def outermost(*args: Any, **kwargs: Any) -> Any:
                if private.is_compiling():
                    return compiled(*args, **kwargs)
                return self.recorder.call(compiled, compiled, args, kwargs)

            return _disguised(outermost, compiled)

        return wrapper

    def _moving(self, original: Function) -> Function:
        unrecorded = self._unrecorded(original)

        def wrapper(module: Module, *args: Any, **kwargs: Any) -> Any:
            if not private.is_compiling():
                self._watcher.context.model.note_move(module)
            return unrecorded(module, *args, **kwargs)

        return wrapper

    def _registration(self, module: Module, *_: object) -> None:
        if not private.is_compiling() and Tracer.running is None:
            self._watcher.context.model.note_change(module)
            if not self.recorder.is_busy and threading.get_ident() == self.recorder.thread:
                # A new model may need the old one's memory.
                self._watcher.forget_step()
                self.recorder.tape.tidy()

    # The backward pass

    def _backward(self, original: Function) -> Function:
        def wrapper(
            tensors: Any,
            grad_tensors: Any = None,
            retain_graph: Any = None,
            create_graph: bool = False,
            *args: Any,
            **kwargs: Any,
        ) -> None:
            run = functools.partial(
                original, tensors, grad_tensors, retain_graph, create_graph, *args, **kwargs
            )
            if not private.is_compiling() and Tracer.running is not None and Tracer.running.stops_at_backward:
                raise ReachedBackward(find_tensors(tensors, []))
            if private.is_compiling() or self._is_ours or not self._is_on:
                run()
            else:
                self._watch_backward(run, tensors, grad_tensors, bool(retain_graph or create_graph))

        return wrapper

    def _watch_backward(self, run: Function, tensors: Any, gradients: Any, retained: bool) -> None:
        recorder, roots = self.recorder, find_tensors(tensors, [])
        if recorder.thread != threading.get_ident() and not recorder.is_busy:
            recorder.start()  # the job trains on this thread
        seeds = list(gradients) if isinstance(gradients, (tuple, list)) else [gradients]
        recording = self.event(recorder.take, roots, seeds, retained)
        entered, self._is_ours, self._is_in_backward = recorder.enter(), True, True
        try:
            run()
        except Exception as error:
            recorder.failed = recording and (failure_of(error), recording)
            raise
        finally:
            self._is_ours = self._is_in_backward = False
            if entered:
                recorder.leave()
        recorder.failed = recorder.derived = None
        if roots and recording is not None:
            self.event(self._watcher.after_backward, recording, roots)

    def _clearing(self, original: Function) -> Function:
        unrecorded = self._unrecorded(original)

        def wrapper(owner: Any, *args: Any, **kwargs: Any) -> Any:
            if not private.is_compiling():
                self.event(self._watcher.before_clearing)
            return unrecorded(owner, *args, **kwargs)

        return wrapper

    def _clipping(self, original: Function) -> Function:
        unrecorded = self._unrecorded(original)

        def wrapper(*args: Any, **kwargs: Any) -> Any:
            if not private.is_compiling():
                self._watcher.is_clipped = True
            return unrecorded(*args, **kwargs)

        return wrapper

    # The update

    def _new_optimizer(self, original: Function) -> Function:
        def wrapper(optimizer: Optimizer, *args: Any, **kwargs: Any) -> Any:
            self.event(self._watcher.clock.add, optimizer)
            return original(optimizer, *args, **kwargs)

        return wrapper

    def _before_step(self, optimizer: Optimizer, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        closure = kwargs.get("closure") or next(iter(args[1:]), None)
        if not callable(closure):
            self._begin_update(optimizer)
            return None
        is_first = True

        def watched(*given: Any, **named: Any) -> Any:
            """The passes come inside step(). Those after the first only probe, as L-BFGS's do."""
            nonlocal is_first
            was_ours, self._is_ours = self._is_ours, self._is_ours or not is_first
            try:
                loss = closure(*given, **named)
            finally:
                self._is_ours = was_ours
            if is_first:
                is_first = False
                self._begin_update(optimizer)
            return loss

        if kwargs.get("closure"):
            return args, {**kwargs, "closure": watched}
        return (args[0], watched, *args[2:]), kwargs

    def _begin_update(self, optimizer: Optimizer) -> None:
        self._scaler_stepped = True
        if self._is_in_backward:
            self._watcher.clock.note_bypass()
        derived, self.recorder.derived = self.recorder.derived, None
        if derived is not None and not self._watcher.clock.passes:  # the job set the gradients itself
            self.event(self._watcher.clock.engage, optimizer)
            self.event(self._watcher.after_backward, *derived)
        # A fused optimizer is called even for a step that GradScaler wants skipped.
        is_skipped = getattr(optimizer, "found_inf", None) is not None and self._watcher.is_overflowing
        self.event(self._watcher.before_update, optimizer, is_skipped)
        if self.recorder.enter():
            self._updating = optimizer

    def _after_step(self, optimizer: Optimizer, *_: object) -> None:
        if self._updating is optimizer:
            self._updating = None
            self.recorder.leave()

    def _recover(self) -> None:
        """No hook tells of a step() that raised."""
        if (
            self._updating is not None
            and not _is_inside_step()
            and threading.get_ident() == self.recorder.thread
        ):
            self._after_step(self._updating)

    def _scaler_scale(self, original: Function) -> Function:
        def wrapper(scaler: GradScaler, outputs: Any) -> Any:
            scaled = original(scaler, outputs)
            if not private.is_compiling() and scaler._scale is not None and isinstance(outputs, Tensor):
                self._watcher.scaled = (outputs, scaler._scale)
            return scaled

        return wrapper

    def _scaler_step(self, original: Function) -> Function:
        unrecorded = self._unrecorded(original)

        def wrapper(scaler: GradScaler, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
            self._scaler_stepped = False
            returned = unrecorded(scaler, optimizer, *args, **kwargs)
            if not self._scaler_stepped:
                self.event(self._watcher.before_update, optimizer, True)
            return returned

        return wrapper


def _is_inside_step() -> bool:
    frame: Any = sys._getframe()
    while frame is not None and frame.f_globals.get("__name__") != Optimizer.__module__:
        frame = frame.f_back
    return frame is not None


def _disguised(wrapper: Function, original: Function) -> Function:
    private.skip_frames(wrapper)
    return functools.wraps(original)(wrapper)


private.skip_frames(Hooks._watch_backward)
