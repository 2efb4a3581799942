from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from ..finding_log import FindingLog
from ..findings import Finding, Level
from ..graph.losses import MOVES, RECURRENT, Family, find_terms, first_layers, readers_of, source_of
from ..graph.nodes import PARAMETER, Node, Value
from ..readings import Backward, Inspection
from . import Detector

_LARGE, _TINY = 50, 0.01  # the largest input
_LARGE_OUTPUT = 20
_WILD_LOSS = 3  # times that of a guess
_SATURATING = {"tanh", "sigmoid"}
_NORMALISING = {"batch_norm", "layer_norm", "group_norm", "instance_norm", "rms_norm", "normalize"}
_PASSING = {*MOVES, "dropout", "relu", "leaky_relu", "gelu", "silu", "max_pool2d", "avg_pool2d"}


def _next_operator(node: Node, readers: Mapping[Node, Sequence[Node]], passing: set[str]) -> str:
    while readers[node]:
        node = readers[node][0]
        if node.word not in passing:
            return node.word
    return ""


class InputScale(Detector):
    """Inputs are far from unit scale, and that harms the first layer.

    Weights are initialised for inputs of about 1. Pixels of 0 to 255 saturate or kill the first units, and
    make the first updates huge. It is a warning if the first loss is far worse than a guess, if a tanh or a
    gate is saturated, or if dead or exploding gradients follow. Otherwise it is a note.

    Example:
        x = (images.float() - 0.45) / 0.225     # the images are 0 to 255, not 0 to 1

    Fix: scale the inputs to a mean of about 0 and a standard deviation of about 1.

    Not reported: a model that rescales or normalises its inputs itself.
    """

    kinds = ("input_scale",)

    def __init__(self, log: FindingLog) -> None:
        super().__init__(log)
        self._firsts: dict[int, tuple[int, float]] = {}  # the step and the loss with which each phase began
        self._checked: set[int] = set()

    def on_backward(self, backward: Backward) -> None:
        self._firsts.setdefault(backward.phase, (backward.step, backward.loss))

    def on_inspection(self, inspection: Inspection) -> None:
        if inspection.phase in self._checked:
            return
        self._checked.add(inspection.phase)
        readers = readers_of(inspection.nodes)
        for node in first_layers(inspection.nodes):
            given = next(value for value in node.inputs if source_of(value).node.op != PARAMETER)
            if "float" not in given.dtype or not given.finite or given.is_zero:
                continue
            is_unbounded = node.word in RECURRENT or node.options.get("is_compiled")
            is_large = given.magnitude >= _LARGE and (
                is_unbounded or not node.outputs[0].magnitude < _LARGE_OUTPUT
            )
            if (is_large or given.magnitude < _TINY) and _next_operator(
                node, readers, _PASSING
            ) not in _NORMALISING:
                saturates = node.word in RECURRENT or _next_operator(node, readers, MOVES) in _SATURATING
                self.log.add(self._describe(inspection, node, given, bool(is_large and saturates)))
                return

    def _describe(self, inspection: Inspection, node: Node, given: Value, saturates: bool) -> Finding:
        step, loss = self._firsts.get(inspection.phase, (inspection.step, 0.0))
        terms = [
            term for term in find_terms(inspection.nodes) if term.node.options.get("reduction") == "mean"
        ]
        guesses = [
            math.log(
                max(term.prediction.shape[term.class_axis or -1], 2) if term.family is Family.CLASSES else 2
            )
            for term in terms
            if term.family is not Family.REGRESSION
        ]
        harm = "The units after it are saturated. " * saturates
        if given.magnitude > 1 and len(terms) == len(guesses) == 1 and loss > _WILD_LOSS * guesses[0]:
            harm += f"The first loss was {loss:.3g}, where a guess would give {guesses[0]:.3g}."
        return Finding(
            "input_scale",
            Level.WARNING if harm else Level.NOTE,
            step,
            node.name,
            f"The inputs of {node.word}{node.place} lie between {given.low:.4g} and {given.high:.4g}",
            f"Its weights expect inputs of about 1. {harm}".rstrip(),
            node.stack,
            "Scale the inputs to a mean of about 0 and a standard deviation of about 1.",
            {"range": [given.low, given.high], "first_loss": loss},
            {"where the input is made": source_of(given).node.stack},
            awaits_symptom=not harm,
        )
