"""Answers the detectors' questions about a step."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.optim import Optimizer

from ... import readings
from ...findings import Level
from ...graph.nodes import Trace
from ...monitor import Monitor
from ...places import Stack
from ...readings import Circumstances, Holdings, Outlier, Probe, Sighting
from .. import devices
from ..model import Weight
from ..observe import reader
from ..observe.sightings import find_outlier, first_sighting, may_be_cause
from ..tensors import extremes, is_readable, local
from . import holdings
from .failures import ignored_labels
from .live import Tracing
from .step import Step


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
        self._tracing.request(self.optimizer)

    def trace_gradients(self) -> None:
        self._tracing.add_gradients()

    def first_sighting(self) -> Sighting | None:
        entries = self._step.logged.entries
        return ignored_labels(entries) or first_sighting(entries)

    def outlier(self) -> Outlier | None:
        return find_outlier(self._step.logged)

    def holdings(self) -> Holdings | None:
        with devices.unless_full():
            return holdings.count(self._step.context.model.optimizers)
        return None

    def spoiled_statistic(self) -> tuple[str, Stack] | None:
        found = [each for each in self._step.context.model.statistics() if is_readable(each[2])]
        norms = reader.norms_of(tensor for _, _, tensor in found)
        return next((each[:2] for each, norm in zip(found, norms) if not math.isfinite(norm or 0)), None)

    def change(self, weights: Sequence[readings.Weight], since_start: bool = False) -> float:
        pairs = [
            (each.first_sample if since_start else each.earlier_sample, each.sample)
            for each in weights
            if isinstance(each, Weight) and each.is_matrix
        ]
        pairs = [pair for pair in pairs if len(pair[0]) == len(pair[1])]
        old, new = (np.frombuffer(b"".join(pair[side] for pair in pairs)) for side in (0, 1))
        with np.errstate(all="ignore"):
            size = np.abs(old).sum()
            return float(np.abs(new - old).sum() / size) if size else 0.0

    def _tensors(self, weights: Iterable[readings.Weight]) -> list[Tensor]:
        return [self._step.weights[w] for w in weights if isinstance(w, Weight) and w in self._step.weights]

    def spoiled_weights(self) -> Sequence[Weight]:
        weights = {w: tensor for w, tensor in self._step.weights.items() if is_readable(tensor)}
        norms = reader.norms_of(weights.values())
        return [
            w
            for (w, tensor), norm in zip(weights.items(), norms)
            if not math.isfinite(norm or 0) and may_be_cause(tensor)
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
            made_at=model.birth_of(weight)[0],
            optimizers_before=model.birth_of(weight)[1],
        )
