from __future__ import annotations

import dataclasses
import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from ..finding_log import FindingLog
from ..findings import Finding, Level
from ..graph.losses import Family, Term, comes_from_layer, find_terms, first_layers
from ..graph.nodes import Node, ancestors
from ..places import Stack
from ..readings import End, Inspection, Optimizer, Update
from . import Detector, kinds

_AT_CHANCE, _FLAT = 0.9, 0.98  # of a guess's loss; of the loss in the second quarter
_ABOVE_CHANCE = 1.5  # times a guess's loss: the labels have drifted from those that were traced
_FEWEST_STEPS, _LONG = 150, 5000
_ENOUGH_LABELS = 200
_MOVED = 0.1  # of the weights' size, since the start
_BUCKETS = 64


class _Labels:
    """Those of the traced batches, which give the loss of the best constant guess."""

    def __init__(self, family: Family, classes: int) -> None:
        self._family, self._classes = family, classes
        self._counts: Counter[float] = Counter()
        self._sum = self._squares = 0.0
        self.count = 0

    def add(self, labels: Any) -> None:
        rows = (
            labels.reshape(len(labels), -1) if self._family is not Family.CLASSES else labels.reshape(-1, 1)
        )
        if self._family is Family.CLASSES:
            self._counts.update(rows[:, 0].tolist())
        self._sum, self._squares = self._sum + rows.sum(0), self._squares + (rows**2).sum(0)
        self.count += len(rows)

    @property
    def chance(self) -> float:
        mean: Any = self._sum / self.count
        if self._family is Family.REGRESSION:
            return float((self._squares / self.count - mean**2).mean())
        if self._family is Family.BINARY:
            return sum(_entropy([share, 1 - share]) for share in mean.tolist()) / len(mean)
        is_known = self.count >= max(_ENOUGH_LABELS, 10 * self._classes)
        return (
            _entropy([n / self.count for n in self._counts.values()]) if is_known else math.log(self._classes)
        )


def _entropy(shares: list[float]) -> float:
    return -sum(share * math.log(share) for share in shares if share > 0)


@dataclasses.dataclass
class _Run:
    """One optimizer's, while no other takes a turn."""

    optimizer: Optimizer | None
    phase: int
    start: int
    sums: list[float] = dataclasses.field(default_factory=list)  # of the losses, `width` steps in each
    width: int = 1
    steps: int = 0
    labels: _Labels | None = None
    layout: object = None
    ratio: float = 1.0  # of the loss of a backward pass to that of its term
    stack: Stack = ()
    change: float = 0.0
    is_warming_up: bool = False
    rate: float = 0.0
    finding: Finding | None = None

    def add(self, loss: float) -> None:
        if self.steps == self.width * _BUCKETS:
            self.sums, self.width = [a + b for a, b in zip(self.sums[::2], self.sums[1::2])], 2 * self.width
        if self.steps % self.width == 0:
            self.sums.append(0.0)
        self.sums[-1] += loss
        self.steps += 1

    @property
    def curve(self) -> list[float]:
        return [each / self.width / self.ratio for each in self.sums[: self.steps // self.width]]

    def level(self, quarter: int) -> float:
        curve = self.curve
        part = curve[len(curve) * quarter // 4 : len(curve) * (quarter + 1) // 4] or [0.0]
        return sum(part) / len(part)

    def is_at_chance(self, share: float = _AT_CHANCE) -> bool:
        chance = self.labels.chance if self.labels else 0
        return 0 < share * chance <= self.level(3) <= _ABOVE_CHANCE * chance


def _is_plain(term: Term) -> bool:
    options = term.node.options
    is_known = term.family is not Family.REGRESSION or term.node.word == "mse_loss"
    has_labels = term.target.elements is not None and term.target.finite and len(term.target.shape) > 0
    is_hard = term.family is not Family.CLASSES or term.class_axis is not None
    return (
        is_known
        and has_labels
        and is_hard
        and options.get("reduction") == "mean"
        and not options["is_weighted"]
    )


def _has_other_objective(term: Term, nodes: Sequence[Node]) -> bool:
    """The data reaches the loss by another way too, as an actor's does beside its critic's."""
    return bool(first_layers(ancestors(nodes[-1:], [node for node in nodes if node is not term.node])))


class NoProgress(Detector):
    """The loss stays at that of a constant guess, though the gradients are sound and the weights move.

    The inputs then tell the model nothing about the labels. Most often the two were shuffled apart. It is
    judged when the job ends, after 150 steps or more, and otherwise after 5,000.

    Example:
        np.random.shuffle(features)             # and not the labels

    Fix: look at a few samples beside their labels, and see whether the model can learn a single batch.

    Not reported: a plateau that ends, a warm-up, targets that a model makes, as in Q-learning, and losses
    whose chance level is not known, such as a sum of several objectives.
    """

    kinds, is_symptom = ("no_progress",), True

    def __init__(self, log: FindingLog) -> None:
        super().__init__(log)
        self._run: _Run | None = None
        self._term = 0.0  # the value of the one that was just inspected

    def on_inspection(self, inspection: Inspection) -> None:
        run, terms, root = self._run, find_terms(inspection.nodes), inspection.nodes[-1].outputs[0]
        if run is None or len(terms) != 1 or not _is_plain(term := terms[0]) or root.shape:
            return
        if comes_from_layer(term.target, inspection.nodes):  # then chance moves with that model
            return
        if _has_other_objective(term, inspection.nodes):
            return
        labels, classes = term.target.elements, term.prediction.shape[term.class_axis or 0]
        layout = (term.family, classes if term.family is Family.CLASSES else labels.shape[1:])
        if run.labels is None and term.node.outputs[0].high > 0:
            run.labels, run.layout, run.stack = _Labels(term.family, classes), layout, term.node.stack
        if run.labels is not None and layout == run.layout:
            ignored = term.node.options.get("ignore_index")
            labels = labels[labels != ignored] if term.family is Family.CLASSES else labels
            if labels.size:
                run.labels.add(labels)
            self._term = term.node.outputs[0].high

    def on_update(self, update: Update) -> None:
        run, backward = self._run, update.backward
        if run is None or (run.optimizer, run.phase) != (update.optimizer, backward.phase):
            run = self._run = _Run(update.optimizer, backward.phase, update.step)
        if not math.isfinite(backward.loss):
            return
        if backward.trace is not None and run.labels is not None and self._term > 0 and backward.loss > 0:
            run.ratio, self._term = backward.loss / self._term, 0.0
        run.add(backward.loss)
        run.is_warming_up, run.rate = (update.rate or 0.0) > run.rate, update.rate or 0.0
        if run.steps % 16 or run.labels is None or not run.is_at_chance(0.7):
            if run.steps % 16 == 0 and run.finding is not None and run.finding.level is not Level.NOTE:
                run.finding.level, run.finding.evidence["recovered"] = Level.NOTE, True
                self.log.update(run.finding, is_over=True)
            return
        run.change = backward.probe.change(update.weights, since_start=True)
        if run.labels.count < _ENOUGH_LABELS and run.steps >= 32:
            backward.probe.trace_next_step()
        if run.steps >= _LONG:
            self._judge(run)

    def on_end(self, _: End) -> None:
        if self._run is not None and self._run.steps >= _FEWEST_STEPS:
            self._judge(self._run)

    def _judge(self, run: _Run) -> None:
        if run.finding or run.labels is None or run.is_warming_up or run.change < _MOVED:
            return
        if run.is_at_chance() and run.level(3) >= _FLAT * run.level(1):
            run.finding = self.log.add(
                Finding(
                    "no_progress",
                    Level.WARNING,
                    run.start,
                    "loss",
                    f"The loss stays at chance for {run.steps} steps",
                    f"It is {run.level(3):.4g}, and a constant guess gives about {run.labels.chance:.4g}.",
                    run.stack,
                    "Check that each input still has its own label, and that the model can learn one batch.",
                    {"chance": run.labels.chance, "losses": run.curve},
                    causes=tuple(kinds()),
                ),
                run.start + run.steps,
            )
