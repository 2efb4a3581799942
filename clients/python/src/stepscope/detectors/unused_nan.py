from __future__ import annotations

import math

from ..finding_log import FindingLog
from ..findings import Finding, Level, counted
from ..graph import blame
from ..places import Stack
from ..readings import Backward, Dropped, End, Metric, Probe, Skip
from . import Detector

_FEWEST_DROPS, _OFTEN = 3, 0.02  # of the batches
_LOOK_EVERY = 128  # steps


class UnusedNaN(Detector):
    """A NaN that never reaches the weights is reported too, as a warning, in three places.

    In a validation, it makes every comparison with the best score false, so no checkpoint is chosen. In
    BatchNorm's running statistics, it spoils every later evaluation while training looks healthy. In losses
    that the loop drops, it throws away part of the data.

    Not reported: masked labels, `nanmean`, and a score of one class among others. A rare dropped batch is a
    note.
    """

    kinds = ("nan", "inf")

    def __init__(self, log: FindingLog) -> None:
        super().__init__(log)
        self._passes = self._drops = self._last_drop = 0
        self._drop: Finding | None = None
        self._is_traced = self._has_statistic = False
        self._metrics: dict[Stack, Finding] = {}

    @property
    def _is_ruined(self) -> bool:
        return any(each.kind in self.kinds and each.level is Level.ERROR for each in self.log.findings)

    # BatchNorm

    def on_backward(self, backward: Backward) -> None:
        self._passes += 1
        if self._passes % _LOOK_EVERY == 0 and backward.is_finite:
            self._check_statistics(backward.step, backward.probe, ())

    def on_skip(self, skip: Skip) -> None:
        if not math.isfinite(skip.backward.loss):
            self._check_statistics(skip.backward.step, skip.backward.probe, skip.backward.stack)

    def _check_statistics(self, step: int, probe: Probe, stack: Stack) -> bool:
        if not self._has_statistic and not self._is_ruined and (found := probe.spoiled_statistic()):
            self._has_statistic = True
            name, made_at = found
            headline = f"The running statistic {name} is not finite"
            detail = "Training does not use it, but every evaluation from now on will give wrong results."
            advice = "Find the batch that overflowed, and go back to a checkpoint from before it."
            places = {"where the layer was made": made_at}
            self.log.add(
                Finding(
                    "nan", Level.WARNING, step, name, headline, detail, stack or made_at, advice, {}, places
                )
            )
        return self._has_statistic

    # Dropped losses

    def on_dropped(self, dropped: Dropped) -> None:
        self._drops, self._last_drop = self._drops + 1, self._passes
        if self._is_ruined:
            return
        self._check_statistics(dropped.step, dropped.probe, dropped.stack)
        finding = self._drop = self._drop or self.log.add(_describe_drop(dropped))
        origin = dropped.trace and blame.find_origin(dropped.trace.losses, dropped.trace.nodes)
        if origin and not self._is_traced:
            self._is_traced, traced = True, blame.explain(origin, finding.step)
            finding.headline += f": {traced.headline}"
            finding.stack, finding.advice = traced.stack or finding.stack, traced.advice
            finding.evidence["origin"] = traced.detail
        elif not self._is_traced:
            dropped.probe.trace_next_step()
        batches = self._drops + self._passes
        if self._drops >= _FEWEST_DROPS and self._drops > _OFTEN * batches:
            finding.level = Level.WARNING
        self._count_drops(finding)

    def _count_drops(self, finding: Finding) -> None:
        batches = self._drops + self._passes
        finding.count, finding.evidence["dropped"], finding.evidence["batches"] = (
            self._drops,
            self._drops,
            batches,
        )
        finding.detail = (
            f"So far {self._drops} of {batches} batches were lost. {finding.evidence['origin']}".rstrip()
        )
        self.log.update(finding)

    def on_end(self, _: End) -> None:
        if self._drop is not None:
            is_often = self._drops >= _FEWEST_DROPS and self._drops > _OFTEN * (self._drops + self._passes)
            ended_training = self._last_drop == self._passes
            self._drop.level = Level.WARNING if is_often or ended_training else Level.NOTE
            self._count_drops(self._drop)
        for finding in self._metrics.values():  # the last evaluation is the one that counts
            if finding.evidence["is_whole"]:
                finding.level = Level.WARNING
                self.log.update(finding)

    # Evaluation

    def on_metric(self, metric: Metric) -> None:
        finding = self._metrics.get(metric.stack)
        if not metric.nans:
            if finding is not None and not metric.is_loss:
                finding.level, finding.evidence["recovered"] = Level.NOTE, True
                self.log.update(self._metrics.pop(metric.stack), is_over=True)
            return
        if self._is_ruined or self._check_statistics(metric.step, metric.probe, metric.stack):
            return
        is_whole = metric.is_loss or metric.nans == metric.reads
        if finding is None:
            finding = self._metrics[metric.stack] = self.log.add(_describe_metric(metric))
        else:
            finding.count += 1
            finding.level = Level.WARNING if is_whole else Level.NOTE
        finding.evidence["is_whole"] = is_whole
        self.log.update(finding)


def _describe_drop(dropped: Dropped) -> Finding:
    kind = "nan" if math.isnan(dropped.value) else "inf"
    return Finding(
        kind,
        Level.NOTE,
        dropped.step,
        "dropped loss",
        f"The loop drops batches whose loss is {blame.WORDS[kind]}",
        stack=dropped.stack,
        advice="Find what these batches have in common, and mend it.",
        evidence={"origin": dropped.sighting.sentence if dropped.sighting else ""},
        elsewhere={"where the loss is checked": dropped.checked_at},
    )


def _describe_metric(metric: Metric) -> Finding:
    return Finding(
        "nan",
        Level.WARNING if metric.is_loss else Level.NOTE,
        metric.step,
        "evaluation",
        f"An evaluation's {'loss' if metric.is_loss else 'score'} is NaN",
        f"The job read {counted(metric.nans, 'NaN')} from it."
        + (f" {metric.sighting.sentence}" if metric.sighting else ""),
        metric.stack,
        "Look for a division of zero by zero, as for an absent class, and for NaN in the evaluation's data.",
        elsewhere={"where it is first seen": metric.sighting.stack if metric.sighting else ()},
    )
