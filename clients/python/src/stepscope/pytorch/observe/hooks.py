"""Where we reach into PyTorch, and why. Each hook tells the call logger or the loop of a call."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import torch
from torch.amp.grad_scaler import GradScaler
from torch.nn import Module
from torch.nn.modules import module as modules
from torch.optim import Optimizer
from torch.optim.optimizer import register_optimizer_step_post_hook, register_optimizer_step_pre_hook
from torch.utils.data import dataloader
from torch.utils.data._utils import fetch

from ...progress.stopwatch import FORWARD, OTHER, OURS, UPDATE
from .. import private, profiling, source
from ..model import Model
from ..tensors import find_tensors, is_real
from . import warning_lines
from .call_log import CallLog, Entry
from .call_logger import CallLogger, Follower, current, remove_from_stack
from .patches import Arguments, End, Function, Keywords, Patches, argument
from .pipelines import roots_of

if TYPE_CHECKING:
    from ..loop import Loop

# No replay needs what these do, so the call logger saves the time and the memory. Nothing is judged by them.
_UNRECORDED = [
    (torch.nn.utils, "clip_grad_norm_"),
    (torch.nn.utils, "clip_grad_value_"),
    (GradScaler, "step"),
    (GradScaler, "unscale_"),
    (GradScaler, "update"),
    (Module, "state_dict"),
    (Module, "load_state_dict"),
    (dataloader._BaseDataLoaderIter, "__next__"),
    (fetch._MapDatasetFetcher, "fetch"),
    (fetch._IterableDatasetFetcher, "fetch"),
]


class Hooks:
    def __init__(self, patches: Patches, model: Model, loop: Loop) -> None:
        self.loop = loop
        self.make_logger: Callable[[Patches, Model, Follower], CallLogger] = CallLogger
        self._patches, self._model = patches, model

    def install(self) -> None:
        patches = self._patches
        for owner, name in _UNRECORDED:
            patches.wrap(owner, name, self._unrecorded, current)
        patches.wrap_module_call(Module, self._module_call, current)
        patches.wrap(torch.autograd.Function, "apply", self._single_call, current)
        patches.replace(torch, "compile", self._compiler(torch.compile))
        patches.wrap(torch.autograd, "backward", self._backward)
        patches.wrap(Optimizer, "add_param_group", self._new_optimizer)
        patches.wrap(Optimizer, "zero_grad", self._clearing)
        patches.wrap(Module, "zero_grad", self._clearing)
        patches.wrap(Module, "_apply", self._moving)
        patches.wrap(Module, "_load_from_state_dict", self._loading)
        for register, part in (
            (register_optimizer_step_pre_hook, self._before_step),
            (register_optimizer_step_post_hook, self._after_step),
            (modules.register_module_module_registration_hook, self._new_child),
            (modules.register_module_parameter_registration_hook, self._new_parameter),
        ):
            patches.undo.callback(register(patches.hook(part)).remove)
        patches.wrap(torch.autograd.graph.saved_tensors_hooks, "__enter__", self._packing)
        warning_lines.install(patches)
        self.loop.habits.install(patches)
        self.loop.waits.install()
        profiling.install(patches, lambda: self.loop.profiling)
        self._logger()

    def release(self) -> None:
        if current.logger is not None:
            current.logger.stop()
        remove_from_stack()

    def muted(self, event: Callable[..., None], *args: Any, then: int | None = None) -> None:
        """What the loop itself calls, as in a replay, is no event. `then` is the phase that follows."""
        logger, stopwatch = self._logger(), self.loop.stopwatch
        was_muted, logger.is_muted, phase = logger.is_muted, True, stopwatch.switch(OURS)
        end_watching = self.loop.profiling.begin_watching() if self.loop.profiling.is_recording else None
        try:
            event(*args)
        finally:
            if end_watching is not None:
                end_watching()
            logger.is_muted = was_muted
            stopwatch.switch(phase if then is None else then)

    def _logger(self) -> CallLogger:
        """A thread gets one when it first trains."""
        logger = current.logger
        if logger is None or logger.patches is not self._patches:
            self.release()
            logger = self.make_logger(self._patches, self._model, self)
            logger.start()
        return logger

    def _is_event(self) -> bool:
        logger = current.logger
        return logger is not None and not logger.is_muted and self.loop.is_followed(logger)

    # The forward pass

    def _unrecorded(self, *_: object) -> End | None:
        return None if current.is_opaque else self._logger().stand_aside()

    def _module_call(self, _: Function, args: Arguments, kwargs: Keywords) -> End | None:
        self._note_forward()
        return self._logger().begin_call(args[0], args[1:], kwargs)

    def _single_call(self, function: Function, args: Arguments, kwargs: Keywords) -> End | None:
        self._note_forward()
        return self._logger().begin_call(function, args, kwargs)

    def _note_forward(self) -> None:
        """It lasts until the backward pass, and so has the loss in it."""
        stopwatch = self.loop.stopwatch
        stopwatch.moves += 1
        if self.loop.profiling.is_recording:
            self.loop.profiling.note_call()
        if stopwatch.phase == OTHER and torch.is_grad_enabled():
            stopwatch.switch(FORWARD)

    def _compiler(self, original: Function) -> Function:
        """A compiled function is one call, as a module is: with our mode on, it would be compiled with it."""

        def wrap(compiled: Any) -> Function | None:
            is_function = not isinstance(compiled, (Module, type)) and hasattr(
                compiled, "_torchdynamo_orig_callable"
            )
            return self._patches.wrapped(compiled, self._single_call, current) if is_function else None

        def compile(*args: Any, **kwargs: Any) -> Any:
            compiled = original(*args, **kwargs)
            return compiled if private.is_compiling() else self._patches.run(wrap, compiled) or compiled

        private.skip_frames(compile)
        return functools.wraps(original)(compile)

    def _packing(self, *_: object) -> None:
        self.loop.tracing.note_obstacle("the model recomputes or offloads its activations")

    def note_call(self, log: CallLog, entry: Entry, args: Arguments, returned: Any) -> None:
        if self._is_event():
            self.loop.habits.note_call(log, entry, args, returned)

    def note_read(self, log: CallLog, tensor: torch.Tensor, read: Any) -> None:
        if self._is_event():
            self.loop.habits.note_read(log, tensor, read)

    # Models

    def _moving(self, _: Function, args: Arguments, __: Keywords) -> End | None:
        self._model.note_move(args[0])
        return self._unrecorded()

    def _loading(self, _: Function, args: Arguments, __: Keywords) -> None:
        self._model.note_load(args[0])

    def _new_child(self, module: Module, *_: object) -> None:
        logger = current.logger
        if logger is None or not logger.is_muted:
            self._model.note_change(module)
        if logger is not None and not logger.is_busy and self._is_event():
            # A new model may need the old one's memory.
            self.loop.forget_pass()
            logger.log.tidy()

    def _new_parameter(self, module: Module, name: str, parameter: torch.Tensor | None) -> None:
        self._model.note_parameter(module, name, parameter, source.stack())
        self._new_child(module)

    # The backward pass

    def _backward(self, _: Function, args: Arguments, kwargs: Keywords) -> End | None:
        if private.current_autograd_node() is not None:  # one inside another, as for a checkpoint
            return None
        logger, roots = self._logger(), roots_of(argument(args, kwargs, 0, "tensors"))
        if logger.is_muted:
            return logger.listener.begin_backward(roots) if logger.is_replaying and logger.listener else None
        if (
            not roots
            or not all(map(is_real, roots))
            or private.is_capturing()
            or not self.loop.follow(logger)
        ):
            return None
        given = argument(args, kwargs, 1, "grad_tensors")
        seeds = list(given) if isinstance(given, (tuple, list)) else [given]
        retains = argument(args, kwargs, 2, "retain_graph") or argument(args, kwargs, 3, "create_graph")
        self.loop.stopwatch.follow()
        if self.loop.has_work_before_backward:
            self.muted(self.loop.before_backward)
            self.muted(self.loop.look_closely, roots)
        scaled = logger.scaling.take(roots, seeds)
        logged = logger.take(roots, seeds, bool(retains))
        end_trace = logger.listener.begin_backward(roots) if logger.listener else None
        come_back, logger.is_muted = logger.stand_aside(), True
        end_waits = self.loop.waits.begin_backward(roots)

        def end(_: object, error: BaseException | None) -> None:
            end_waits()
            logger.is_muted, logger.derived = False, None
            come_back(None, None)
            logger.note_outcome(error, logged)
            if end_trace is not None:
                end_trace(None, error)
            if error is None:
                self.muted(self.loop.after_backward, logged, roots, scaled, then=OTHER)
            else:
                self.loop.stopwatch.switch(OTHER)

        return end

    def _clearing(self, *_: object) -> End:
        come_back = self._unrecorded()

        def end(_: object, error: BaseException | None) -> None:
            if come_back is not None:
                come_back(None, None)
            if error is None and self.loop.has_open_pass and self._is_event():
                self.muted(self.loop.after_clearing)

        return end

    # The update

    def _new_optimizer(self, _: Function, args: Arguments, __: Keywords) -> None:
        self.loop.add_optimizer(args[0], source.stack())

    def note_write(self, name: str, args: Arguments, kwargs: Keywords) -> None:
        if self.loop.awaits_write and self._is_event():
            self.muted(self.loop.before_write, find_tensors(args[0], []))
        if self.loop.phases.is_early and self._is_event():
            self.loop.habits.note_write(name, find_tensors(args[0], []), args, kwargs)

    def _before_step(self, optimizer: Optimizer, args: Arguments, kwargs: Keywords) -> Any:
        closure = kwargs.get("closure") or next(iter(args[1:]), None)
        if not callable(closure):
            return self._begin_update(optimizer)
        calls = 0

        def begin(*_: object) -> End:
            """The passes come inside step(). Those after the first only probe, as L-BFGS's do."""
            nonlocal calls
            calls, logger = calls + 1, self._logger()
            was_muted, logger.is_muted = logger.is_muted, logger.is_muted or calls > 1

            def end(_: object, error: BaseException | None) -> None:
                logger.is_muted = was_muted
                if calls == 1 and error is None:
                    self._begin_update(optimizer)

            return end

        watched = self._patches.wrapped(closure, begin)
        if kwargs.get("closure"):
            return args, {**kwargs, "closure": watched}
        return (args[0], watched, *args[2:]), kwargs

    def _begin_update(self, optimizer: Optimizer) -> None:
        if private.current_autograd_node() is not None:
            return self.loop.clock.note_bypass()
        logger = current.logger
        if logger is None or not self._is_event() or private.is_capturing():
            return None
        derived, logger.derived = logger.derived, None
        derived = self.loop.habits.stages.take() or (None if self.loop.clock.passes else derived)
        if derived is not None:  # the job set the gradients itself
            self.muted(self.loop.after_derived, optimizer, *derived)
        self.muted(self.loop.before_update, optimizer, then=UPDATE)
        return logger.begin_update(optimizer)

    def _after_step(self, optimizer: Optimizer, *_: object) -> None:
        if current.logger is not None and self._is_event():
            current.logger.end_update(optimizer)
            self.muted(self.loop.after_update, optimizer, then=OTHER)
