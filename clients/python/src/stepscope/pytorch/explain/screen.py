"""Looks at watched tensors as the job computes them, so that a step is replayed only if it may have a hit.

It knows an operator only by its scope and type, and so errs on the side of a replay, which gives the verdict.
Our other hooks run with dispatch modes set aside, so none of them can put one on. Hence the wrappers here.
"""

from __future__ import annotations

import contextlib
import functools
import sys
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module, Parameter
from torch.utils._python_dispatch import TorchDispatchMode, _get_current_dispatch_mode, _pop_mode, _push_mode

from ...debugger.conditions import Watchpoint
from ...debugger.graph_proto import Graph
from ...graph.nodes import GRADIENT, INPUT, gradient_name
from ...guard import Guard
from .. import private
from ..model import Model, Weight
from ..observe.call_log import Entry, LoggedCalls
from ..observe.call_logger import CallLogger, current
from ..observe.patches import Patches
from ..tensors import find_tensors
from .figures import Figures
from .operators import operator, protocol_type

_BACKWARD = "Gradients"  # stands for every scope of the backward pass
_MERGE = "merge"
_MOST_OUTLINES = 4096
_patched: weakref.WeakSet[Patches] = weakref.WeakSet()


class _Region:
    """The watchpoints of one scope, by the type of operator."""

    def __init__(self, everywhere: Sequence[Watchpoint]) -> None:
        self.everywhere = everywhere
        self.by_type: dict[str, list[Watchpoint]] = {}

    def add(self, kind: str, watchpoint: Watchpoint) -> None:
        due = self.by_type.setdefault(kind, [*self.everywhere])
        if not any(each is watchpoint for each in due):
            due.append(watchpoint)

    def of(self, kind: str) -> Sequence[Watchpoint]:
        return self.by_type.get(kind, self.everywhere)


class _Mode(TorchDispatchMode):
    def __init__(self, screen: Screen) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._screen = screen

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # a job that compiles is not screened, and PyTorch's guard against it is slow

    def __torch_dispatch__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        screen, kwargs = self._screen, kwargs or {}
        due = screen.guard.run(screen.before_operator, func, args, kwargs)
        returned = func(*args, **kwargs)
        if due:
            screen.guard.run(screen.after_operator, due, func, args, returned)
        return returned


def _has_compiled() -> bool:
    """A compiled function that met a dispatch mode would stay uncompiled for good."""
    frames = sys.modules.get("torch._dynamo.eval_frame")
    return frames is not None and any(frames.cached_backends.values())  # torch.compiler.disable adds None


class Screen:
    """For one set of watchpoints, on one graph."""

    def __init__(
        self, watchpoints: Sequence[Watchpoint], graph: Graph, model: Model, weights: Sequence[Weight]
    ) -> None:
        self.watchpoints, self.revision = watchpoints, graph.revision
        self.guard = Guard()  # after an error of ours, every step is replayed
        self._model, self._mode = model, _Mode(self)
        self._gradients = [
            (weight, due)
            for weight in weights
            if (due := [each for each in watchpoints if gradient_name(weight.name) in each.operators])
        ]
        everywhere = [each for each in watchpoints if each.covers(graph.operators)]
        self._elsewhere = _Region(everywhere) if everywhere else None
        self._regions: dict[str, _Region] = {}
        merges = [name for name, kind in graph.operators.items() if kind == _MERGE]
        for watchpoint in watchpoints:
            is_everywhere = any(each is watchpoint for each in everywhere)
            # The parts of a tensor show its extremes, but no other measure of it.
            needs_whole = any(each.measure not in ("max", "min") for each in watchpoint.thresholds)
            for name in merges * needs_whole if is_everywhere else watchpoint.operators:
                if (kind := graph.operators.get(name, GRADIENT)) != GRADIENT:
                    scope = _BACKWARD if name.startswith("Gradients/") else name.rpartition("/")[0]
                    self._regions.setdefault(scope, _Region(everywhere)).add(kind, watchpoint)
        self._sees_operators = bool(everywhere or self._regions)
        # A checkpoint demands that its two runs save the same tensors, which a mode on one may change.
        self._is_barred = self._sees_operators and any(
            name.startswith("Recomputed/") for name in graph.operators
        )
        self._figures: Figures | None = None  # of the outermost call or the backward pass under way
        self._scope = "Default"
        self._region: _Region | None = None
        self._is_pushed = False
        self._coming: Entry | None = None  # the last call before a backward pass that is about to begin
        self._backward: tuple[int, Figures] | None = None  # the last one, by that call's serial

    def start(self, logger: CallLogger) -> None:
        if logger.patches not in _patched:
            _patched.add(logger.patches)
            logger.patches.replace(Module, "_call_impl", _wrap(Module._call_impl, Screen._enter_module))
            run_backward = vars(torch.autograd)["_engine_run_backward"]
            logger.patches.replace(
                torch.autograd, "_engine_run_backward", _wrap(run_backward, Screen._enter_backward)
            )
        logger.screen = self

    def has_cleared(self, logged: LoggedCalls, scale: float) -> bool:
        """Whether it has seen all of this forward and backward pass, and nothing in them can be a hit."""
        entries = logged.entries
        return (
            bool(entries)
            and self.guard.is_on
            and all(entry.cleared_by is self for entry in entries)
            and self._backward is not None
            and self._backward[0] == entries[-1].serial
            and not self._backward[1].may_hit(scale)
        )

    # What the call logger tells

    def begin_call(self, is_wrapped: bool) -> None:
        self._figures = None
        if self.guard.is_on and not self._is_barred and not (self._sees_operators and _has_compiled()):
            self._figures = Figures()
            if not is_wrapped and self._regions.get("Default", self._elsewhere):
                self._figures.doubt()

    def end_call(self, entry: Entry) -> None:
        figures, self._figures = self._figures, None
        if figures is not None and self.guard.run(figures.may_hit) is False:
            entry.cleared_by = self

    def expect_backward(self, logged: LoggedCalls) -> None:
        is_cleared = all(entry.cleared_by is self for entry in logged.entries)
        self._coming, self._backward = logged.entries[-1] if logged.entries and is_cleared else None, None

    def call_function(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        with contextlib.ExitStack() as undo:
            self.guard.run(self._enter, undo, "Default")
            return function(*args, **kwargs)

    # Before a call. All that these put on `undo` is Python's or PyTorch's, so no error of ours can stop it

    def _enter_module(self, undo: contextlib.ExitStack, args: tuple[Any, ...]) -> None:
        if self._figures is not None and self._sees_operators:
            self._enter(undo, self._model.path_of(args[0], self._scope))

    def _enter_backward(self, undo: contextlib.ExitStack, args: tuple[Any, ...]) -> None:
        coming, self._coming = self._coming, None
        if coming is not None and current.logger is not None:
            patches = current.logger.patches
            patches.run(self.guard.run, self._begin_backward, undo, patches, coming, args[1])
        self._enter(undo, _BACKWARD)

    def _begin_backward(self, undo: contextlib.ExitStack, patches: Patches, last: Entry, seeds: Any) -> None:
        figures = self._figures = Figures()
        undo.callback(setattr, self, "_figures", None)
        self._backward = (last.serial, figures)
        region = self._regions.get(_BACKWARD, self._elsewhere)
        for seed in find_tensors(seeds, []) if region and region.of("Seed") else ():
            figures.add(seed.detach(), region.of("Seed") if region else ())
        add = patches.hook(functools.partial(self.guard.run, _add_gradient, figures))
        for weight, due in self._gradients:
            tensor = weight.tensor()
            if tensor is not None and tensor.requires_grad:
                hook = functools.partial(add, due)
                undo.callback(tensor.register_hook(hook).remove)  # type: ignore[no-untyped-call]

    def _enter(self, undo: contextlib.ExitStack, scope: str) -> None:
        """The mode is on only where something is watched, since it slows every operator down."""
        if self._figures is None or not self._sees_operators:
            return
        undo.callback(vars(self).update, _scope=self._scope, _region=self._region, _is_pushed=self._is_pushed)
        self._scope, self._region = scope, self._regions.get(scope, self._elsewhere)
        if self._region is not None and not self._is_pushed:
            _push_mode(self._mode)
            undo.callback(_pop_mode)
            self._is_pushed = True
        elif self._region is None and self._is_pushed and _get_current_dispatch_mode() is self._mode:
            _pop_mode()
            undo.callback(_push_mode, self._mode)
            self._is_pushed = False

    # Operators

    def before_operator(
        self, func: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Sequence[Watchpoint]:
        """Returns the watchpoints that its outputs are due for."""
        op, region, figures = operator(func), self._region, self._figures
        if not op.is_node or op.is_collective or region is None or figures is None:
            return ()
        if self._scope is not _BACKWARD and (due := region.of(INPUT)):
            for tensor in find_tensors((op.shown(args), kwargs), []):
                if tensor.grad_fn is None and not isinstance(tensor, Parameter):
                    figures.add(tensor, due)
        if op.writes and _MERGE in region.by_type:
            figures.doubt()
        return region.of(op.name if self._scope is _BACKWARD else protocol_type(op.name, args))

    def after_operator(
        self, due: Sequence[Watchpoint], func: Any, args: Sequence[Any], returned: Any
    ) -> None:
        assert self._figures is not None
        outputs = [returned] if isinstance(returned, Tensor) else find_tensors(returned or args[0], [])
        for tensor in outputs[: operator(func).output_count]:
            self._figures.add(tensor, due)


def _add_gradient(figures: Figures, due: Sequence[Watchpoint], gradient: Tensor | None) -> None:
    if gradient is not None:
        figures.add(gradient.detach(), due, is_gradient=True)


def _wrap(original: Callable[..., Any], enter: Callable[..., None]) -> Callable[..., Any]:
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if private.is_compiling() or current.logger is None or current.logger.screen is None:
            return original(*args, **kwargs)
        screen: Any = current.logger.screen
        with contextlib.ExitStack() as undo:
            screen.guard.run(enter, screen, undo, args)
            return original(*args, **kwargs)

    private.skip_frames(wrapper)
    return functools.wraps(original)(wrapper)


class Screening:
    """Which steps must be replayed for the watchpoints. It lasts from step to step."""

    def __init__(self) -> None:
        self._screen: Screen | None = None
        self._logger: CallLogger | None = None
        self._outlines: set[int] = set()

    def is_new(self, logged: LoggedCalls) -> bool:
        """Whether the step may have taken a branch that the graph lacks, to judge by its autograd nodes."""
        outline = hash(tuple([len(entry.sequence) for entry in logged.entries if entry.is_tracked]))
        is_new = outline not in self._outlines
        if len(self._outlines) < _MOST_OUTLINES:
            self._outlines.add(outline)
        return is_new

    def has_cleared(self, watchpoints: Sequence[Watchpoint], logged: LoggedCalls, scale: float) -> bool:
        screen = self._screen
        return screen is not None and screen.watchpoints == watchpoints and screen.has_cleared(logged, scale)

    def watch(
        self, watchpoints: Sequence[Watchpoint], graph: Graph, model: Model, weights: Sequence[Weight]
    ) -> None:
        """From now on."""
        screen, logger = self._screen, current.logger
        is_current = screen is not None and (screen.watchpoints, screen.revision) == (
            watchpoints,
            graph.revision,
        )
        if logger is not None and not (is_current and logger.screen is screen):
            self.stop()
            self._screen, self._logger = Screen(watchpoints, graph, model, weights), logger
            self._screen.start(logger)

    def clear(self, logged: LoggedCalls) -> None:
        """A replay has found no hit in these calls, of which some may lead to later steps too."""
        for entry in logged.entries:
            entry.cleared_by = self._screen

    def stop(self) -> None:
        if self._logger is not None:
            self._logger.screen = None
        self._screen = self._logger = None
