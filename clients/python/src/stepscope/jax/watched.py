"""Stands in for a compiled step. It calls that untouched, so the results are the same to the last bit."""

from __future__ import annotations

import contextlib
import functools
import math
import sys
import time
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax

from ..findings import Level, listing
from ..graph import blame
from ..graph.arrays import Array
from ..graph.nodes import Trace
from ..loops.steps import Steps
from ..loops.weights import Weight
from ..places import Stack
from ..progress.stopwatch import DEVICE, OTHER, OURS
from ..readings import Backward, Skip
from ..stderr import warn
from . import reader
from .layout import Layout, Result, Role
from .program import Call
from .step import WatchedStep

_TRAINING_ROLES = (Role.WEIGHT, Role.GRADIENT, Role.LOSS)
_OLDEST_JAX = (0, 7)
_MOST_LAYOUTS = 256
_MOST_WARNING_REPLAYS = 8  # a job that often skips a batch is not to be held up each time
_INTERRUPT_SECONDS = 10  # after which one that was put off is forgotten


class _Before(NamedTuple):
    call: Call
    signature: object
    copies: Mapping[int, Any]  # of the arrays that the call may donate, by their ids


def _unbind(function: Any) -> tuple[Any, tuple[Any, ...], dict[str, Any]]:
    """What a partial or a method holds is an argument like any other."""
    if isinstance(function, functools.partial):
        inner, args, kwargs = _unbind(function.func)
        return inner, (*args, *function.args), {**kwargs, **function.keywords}
    if isinstance(function, types.MethodType):
        return _unbind(functools.partial(function.__func__, function.__self__))
    return function, (), {}


def _is_fault(result: Result, found: reader.Extremes, call: Call) -> bool:
    """Masked logits and a best score that starts at infinity are results too."""
    if result.role in (Role.LOSS, Role.GRADIENT):
        return not -math.inf < found.low <= found.high < math.inf
    if result.weight is not None and found.low == -math.inf and found.high < math.inf:
        return call.has_lost_arrays or reader.extremes([call.arrays[result.weight]])[0].low > -math.inf
    is_tensor_of_state = result.role is Role.WEIGHT or (result.role is Role.STATE and bool(result.shape))
    return math.isnan(found.high) or (is_tensor_of_state and found.high == math.inf)


class Watched:
    def __init__(self, function: Callable[..., Any], steps: Steps, made_at: Stack) -> None:
        if tuple(map(int, jax.__version__.split(".")[:2])) < _OLDEST_JAX:
            raise RuntimeError(
                f"Job.watch needs JAX {'.'.join(map(str, _OLDEST_JAX))} or later, not {jax.__version__}"
            )
        self._inner, self._args, self._kwargs = _unbind(function)
        if not hasattr(self._inner, "lower") or not callable(self._inner):
            raise TypeError(
                f"Job.watch takes a function that jax.jit, jax.pmap or nnx.jit made, and not {function!r}. "
                "Try job.watch(jax.jit(step)), and put other wrappers outside it"
            )
        functools.update_wrapper(self, function, updated=())
        self._function, self._steps, self._model = function, steps, steps.new_model(made_at)
        self._layouts: dict[object, Layout] = {}
        self._previous: Mapping[str, Array] = {}
        self._explained: set[Result] = set()
        self._replays_left, self._interrupted_at = _MOST_WARNING_REPLAYS, -math.inf

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__.get("_function"), name)

    def __get__(self, instance: object, _: object = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        interrupted_at, self._interrupted_at = self._interrupted_at, -math.inf
        if time.monotonic() - interrupted_at < _INTERRUPT_SECONDS:
            raise KeyboardInterrupt
        guard, frame = self._steps.guard, sys._getframe(1)
        before = guard.run(self._before, (*self._args, *args), {**self._kwargs, **kwargs})
        results = self._function(*args, **kwargs)
        if before is not None:
            try:
                guard.run(self._after, before, results, ((frame.f_code.co_filename, frame.f_lineno),))
            except KeyboardInterrupt:
                layout = self._layouts.get(before.signature)
                if layout and not layout.donated:
                    raise
                self._interrupted_at = time.monotonic()  # the results may be the job's only state by now
                warn("the interrupt is put off until the next step, so that this one's results are not lost.")
        return results

    def _before(self, args: Sequence[Any], kwargs: dict[str, Any]) -> _Before | None:
        call, monitor = Call(self._inner, args, kwargs), self._steps.monitor
        if monitor.is_closed or call.is_traced or call.has_lost_arrays:  # of the last, JAX is about to tell
            return None
        self._steps.begin()
        if call.has_references or jax.config.jax_disable_jit:
            reason = "a step is not watched " + (
                "if it takes a jax.Ref" if call.has_references else "with jit off"
            )
            if "gap" not in monitor.status.fields:
                warn(f"{reason}.")
            monitor.note_gap(reason)
            return None
        signature = call.signature
        layout = self._layouts.get(signature)
        if layout is None:
            call.find_ties()
        else:
            call.tie = layout.tie
        places = layout.donated if layout else range(len(call.arrays))
        arrays = [call.arrays[at] for at in places if isinstance(call.arrays[at], jax.Array)]
        has_room = bool(arrays) and reader.has_room_for(arrays, is_first=not self._layouts)
        return _Before(call, signature, dict(zip(map(id, arrays), reader.copies(arrays) if has_room else ())))

    def _after(self, before: _Before, results: object, stack: Stack) -> None:
        call, stopwatch = before.call, self._steps.monitor.reporter.stopwatch
        outputs = call.take_results(results)
        if any(isinstance(each, jax.core.Tracer) for each in outputs):
            return
        try:
            stopwatch.switch(OURS)
            call.restore(before.copies)
            layout = self._find_layout(before, len(outputs))
            now = call.arrays_now() if layout.changed else ()
            outputs += [now[at] for at in layout.changed]
            stopwatch.switch(DEVICE)
            with contextlib.suppress(
                jax.errors.JaxRuntimeError
            ):  # the job's own, which it meets when it looks
                jax.block_until_ready(outputs)
                stopwatch.switch(OURS)
            if stopwatch.phase != DEVICE:
                self._end_step(call, layout, outputs, stack)
        finally:
            stopwatch.switch(OTHER)

    def _find_layout(self, before: _Before, result_count: int) -> Layout:
        layout = self._layouts.get(before.signature)
        if layout is None or result_count + len(layout.changed) != layout.output_count:
            if len(self._layouts) >= _MOST_LAYOUTS:
                del self._layouts[next(iter(self._layouts))]
            layout = self._layouts[before.signature] = Layout(before.call.trace())
        return layout

    def _end_step(self, call: Call, layout: Layout, outputs: Sequence[Any], stack: Stack) -> None:
        steps = self._steps
        steps.count, steps.was_watched = steps.count + 1, True
        weights = self._see_weights(call, layout, outputs)
        step = WatchedStep(call, layout, weights, stack, steps.monitor.session.graph, self._previous)
        step.is_replay_allowed = self._replays_left > 0
        series, faults = self._read(call, layout, outputs, weights)
        backward = Backward(steps.count, series.get("loss", 0.0), list(weights.values()), step, stack=stack)
        backward.phase = self._model.phase
        if layout.weights:
            self._judge_training(step, backward, layout, faults, series, outputs)
        if not step.faults and faults:
            self._judge_others(step, faults, is_training=bool(layout.weights))
        steps.end(step, series, backward.weights)
        self._previous = step.parameters()

    # Readings

    def _see_weights(self, call: Call, layout: Layout, outputs: Sequence[Any]) -> dict[int, Weight]:
        """By their places among the inputs."""
        arrays = {at: call.arrays[at] for at in layout.weights}
        if call.has_lost_arrays:  # then their new values will have to do
            arrays = {it.weight: outputs[it.place] for it in layout.updates if it.weight is not None}
        weights = {
            at: self._model.weight(name, call.arrays[at].shape, call.arrays[at].dtype.name)
            for at, name in layout.weights.items()
        }
        for at, (fingerprint, sample) in zip(arrays, reader.fingerprints(list(arrays.values()))):
            weights[at].see(self._steps.count, fingerprint, sample)
        return weights

    @staticmethod
    def _read(
        call: Call, layout: Layout, outputs: Sequence[Any], weights: Mapping[int, Weight]
    ) -> tuple[dict[str, float], dict[Result, reader.Extremes]]:
        """The series, and the results that are at fault. Weights get their gradients' norms."""
        figures = dict(
            zip(layout.results, reader.norms_and_means([outputs[it.place] for it in layout.results]))
        )
        doubts = [result for result, (norm, _) in figures.items() if not math.isfinite(norm)]
        found = dict(zip(doubts, reader.extremes([outputs[it.place] for it in doubts])))
        for result, (norm, _) in figures.items():
            if result.role is Role.GRADIENT and result.weight is not None:
                is_overflow = result in found and math.isfinite(found[result].norm)
                weights[result.weight].norm = found[result].norm if is_overflow else norm
        series = {result.series: mean for result, (_, mean) in figures.items() if result.series}
        return series, {result: it for result, it in found.items() if _is_fault(result, it, call)}

    # Findings

    def _judge_training(
        self,
        step: WatchedStep,
        backward: Backward,
        layout: Layout,
        faults: Mapping[Result, reader.Extremes],
        series: Mapping[str, float],
        outputs: Sequence[Any],
    ) -> None:
        """Where the step only returns gradients, they are taken to be applied."""
        steps, monitor = self._steps, self._steps.monitor
        step.faults = {result: it for result, it in faults.items() if result.role in _TRAINING_ROLES}
        harmed = {layout.weights[it.weight] for it in step.faults if it.weight is not None}
        backward.harmed = [weight for weight in backward.weights if weight.name in harmed]
        backward.may_overflow = layout.uses_float16
        backward.trace = None if step.faults else Trace(is_whole=False)  # so that no detector waits for one
        is_applied = bool(harmed) and not (layout.uses_float16 and math.isfinite(backward.loss))
        is_ruined = any(it.role is Role.WEIGHT for it in step.faults) if layout.updates else is_applied
        monitor.tell(backward)
        if is_ruined or not step.faults:
            monitor.tell(steps.update(self._model, backward, series, is_finite=not is_ruined))
            return
        updated = reader.fingerprints([outputs[it.place] for it in layout.updates])
        known = {step.fingerprint(weight) for weight in backward.weights}
        monitor.tell(Skip(backward, was_updated=any(each not in known for each, _ in updated)))
        self._replays_left -= step.is_gathered

    def _judge_others(
        self, step: WatchedStep, faults: Mapping[Result, reader.Extremes], is_training: bool
    ) -> None:
        """Results that no weight is made from. Each is explained once."""
        step.faults = {result: it for result, it in faults.items() if result not in self._explained}
        if not step.faults:
            return
        self._explained.update(step.faults)
        trace = step.replay()
        origin = blame.find_origin(trace.ends, trace.nodes)
        if origin is None or blame.is_deliberate(origin.value):
            return
        finding = blame.explain(origin, self._steps.count)
        # A score for each class, or labels that are passed through, may well have a NaN here and there.
        is_rare = all(result.role is Role.OTHER and not it.is_all_nan for result, it in step.faults.items())
        finding.level = (
            Level.NOTE if (is_rare and is_training) or origin.value.node.literal else Level.WARNING
        )
        finding.detail += f" It reaches {listing([result.name for result in step.faults])}."
        self._steps.monitor.log.add(finding)
        self._steps.monitor.publish()
