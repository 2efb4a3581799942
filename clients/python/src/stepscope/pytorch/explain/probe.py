"""Answers the detectors' questions about a step."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module
from torch.optim import Optimizer

from ... import readings
from ...findings import Level
from ...graph import describe
from ...graph.nodes import Trace
from ...monitor import Monitor
from ...readings import Circumstances, Probe, Sighting
from ..model import Weight
from ..observe import reader
from ..observe.call_log import Entry
from ..observe.recorder import traits_of
from ..tensors import extremes, is_readable, local, to_array
from .live import Tracing
from .step import Step


def _name_of(function: Any) -> str:
    return type(function).__name__ if isinstance(function, Module) else traits_of(function).name.strip("_")


def _is_suspect(tensor: Tensor) -> bool:
    """Not finite, and more than a mask."""
    low, high = extremes(tensor) if is_readable(tensor) else (0.0, 0.0)
    return not high < math.inf or (low == -math.inf and tensor.numel() == 1)


class StepProbe(Probe):
    def __init__(self, step: Step, monitor: Monitor, tracing: Tracing) -> None:
        self.optimizer: Optimizer | None = None  # that is about to step
        self.knows_applied_gradients = True  # or we are asked before the job has had time to clip them
        self._step, self._monitor, self._tracing = step, monitor, tracing

    def replay(self) -> Trace:
        return self._step.trace()

    def may_replay(self, kind: str) -> bool:
        monitor = self._monitor
        return monitor.settings.policy.is_hit(kind, Level.WARNING) and monitor.action() != "continue"

    def trace_next_step(self) -> None:
        if not self._step.is_sharded:
            self._tracing.request(self.optimizer)

    def _tensors_at_hand(self) -> Iterator[tuple[str, Entry, Tensor | None]]:
        for entry in self._step.recording.entries:
            if entry.is_tracked:
                yield from (("An input", entry, slot.tensor()) for slot in entry.slots)
                yield from (("The result", entry, result()) for result in entry.results)

    def first_sighting(self) -> Sighting | None:
        for role, entry, tensor in self._tensors_at_hand():
            if tensor is not None and not isinstance(tensor, torch.nn.Parameter) and _is_suspect(tensor):
                sentence = f"{role} of {_name_of(entry.function)} has {describe.nonfinite(to_array(tensor))}."
                return Sighting(sentence, entry.site)
        return None

    def _tensors(self, weights: Iterable[readings.Weight]) -> list[Tensor]:
        return [self._step.weights[w] for w in weights if isinstance(w, Weight) and w in self._step.weights]

    def spoiled_weights(self) -> Sequence[Weight]:
        weights = {w: tensor for w, tensor in self._step.weights.items() if is_readable(tensor)}
        norms = reader.norms_of(weights.values())
        return [
            w
            for (w, tensor), norm in zip(weights.items(), norms)
            if not math.isfinite(norm or 0) and _is_suspect(tensor)
        ]

    def norm_now(self, weights: Sequence[readings.Weight]) -> float:
        return reader.gradient_norm(self._tensors(weights))

    def gradient_norm(self, weights: Sequence[readings.Weight]) -> float | None:
        about = weights[0].optimizer if weights else None
        is_known = self.knows_applied_gradients and not (about and about.holds_copies)
        return self.norm_now(weights) if is_known else None

    def fingerprint(self, weight: readings.Weight) -> int | None:
        return next((reader.fingerprint(each) for each in self._tensors([weight]) if is_readable(each)), None)

    def circumstances(self, weight: readings.Weight) -> Circumstances:
        assert isinstance(weight, Weight)
        model, tensor = self._step.context.model, weight.tensor()
        if tensor is None or not is_readable(tensor):
            return Circumstances()
        groups = self.optimizer.param_groups if self.optimizer else ()
        rate = next(
            (group.get("lr") for group in groups if any(each is tensor for each in group["params"])), None
        )
        return Circumstances(
            rate=None if rate is None else float(rate),
            resolution=torch.finfo(local(tensor).dtype).eps * max(map(abs, extremes(tensor))),
            container=model.container_of(weight),
            is_untrained=model.is_untrained(weight),
            may_have_copy=model.has_copies,
        )
