from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping, Sequence

from ..finding_log import FindingLog
from ..findings import Finding, Level, counted
from ..graph.losses import RECURRENT, RESHAPES, find_terms, first_layers, source_of
from ..graph.nodes import Node, Value
from ..graph.tokens import find_alignments
from ..readings import Inspection, Support
from . import Detector

_NORMALISING = {"softmax", "log_softmax", "normalize"}
_SEQUENTIAL = {*RECURRENT, "multi_head_attention_forward"}
_FEWEST_SAMPLES = 3


@dataclasses.dataclass
class _Sample:
    """One sample's part of a prediction."""

    output: Value
    axis: int
    is_certain: bool  # that this axis holds the samples, and not time

    @property
    def count(self) -> int:
        return self.output.shape[self.axis]

    @property
    def index(self) -> int:
        return self.count // 2

    def is_alone_in(self, value: Value, support: Support) -> bool:
        """Some axis holds the samples, perhaps merged with another, and only this one is reached."""
        for size, reached in zip(value.shape, support):
            each = size // self.count
            if size % self.count == 0 and (
                all(at // each == self.index for at in reached)
                or all(at % self.count == self.index for at in reached)
            ):
                return True
        return False


def _batch_size(inspection: Inspection) -> int:
    """By the labels of a language model, a loader's word, or a random choice of rows."""
    for alignment in find_alignments(inspection.nodes):
        if alignment.shift:  # labels that are not shifted match along either axis
            return math.prod(alignment.ids.shape) // alignment.length
    for node in inspection.nodes if not inspection.batch_size else ():
        rows = (
            node.inputs[-1].elements
            if node.word == "getitem" and not node.inputs[0].carries_gradient
            else None
        )
        if rows is not None and len(node.inputs) == 2 and rows.ndim == 1 and (rows[1:] < rows[:-1]).sum() > 1:
            return len(rows)
    return inspection.batch_size


def _choose_sample(prediction: Value, batch_size: int) -> _Sample | None:
    output = prediction
    earlier = source_of(prediction, {*RESHAPES, "contiguous", "float"})
    if len(earlier.shape) > len(prediction.shape) and earlier.shape[:1] != prediction.shape[:1]:
        output = earlier  # its rows were merged for the loss
    leading = output.shape[:2] if len(output.shape) > 2 else output.shape[:1]
    if leading.count(batch_size) == 1:
        sample = _Sample(output, leading.index(batch_size), True)
    else:
        sample = _Sample(output, 0, len(output.shape) != 3)
    return sample if output.shape and sample.count >= _FEWEST_SAMPLES else None


def _is_mistake(node: Node, sample: _Sample, is_lost_for_good: bool) -> bool:
    """Of an operator that mixes samples: whether it is one that does so by a slip."""
    shape, count = node.inputs[0].shape, sample.count
    if node.word in _NORMALISING:  # a square is of pairs, and a bare list of scores is ranked
        return shape.count(count) == 1 and math.prod(shape) > count
    if node.word in _SEQUENTIAL:
        own_batch = node.options.get("batch_size", 1)
        might_be_time = len(sample.output.shape) == 2 and sample.output.shape[1] == own_batch
        return sample.is_certain and own_batch > 1 and not might_be_time
    merges_rows = any(math.prod(shape[:end]) == count for end in range(1, len(shape) + 1))
    return sample.is_certain and is_lost_for_good and count in shape and not merges_rows


class BatchMixing(Detector):
    """One sample's output depends on another sample's input, through a wrong dim, batch_first or view.

    Such a model gives other answers in another batch, and learns little. The dependence is measured by a
    gradient through the second step, and the finding names the operator where it begins.

    Example:
        F.log_softmax(logits, dim=0)            # over the batch, and not over the classes

    Fix: work along the axis of the features or of time, and move axes with `transpose`, never with `view`.

    Not reported: BatchNorm, contrastive losses, graph networks, and tensors that have time first on purpose.
    """

    kinds = ("batch_mixing",)

    def __init__(self, log: FindingLog) -> None:
        super().__init__(log)
        self._checked: set[int] = set()

    def on_inspection(self, inspection: Inspection) -> None:
        if inspection.phase in self._checked:
            return
        self._checked.add(inspection.phase)
        nodes = inspection.nodes
        if any(node.options.get("is_compiled") for node in nodes):
            self.log.unchecked["batch_mixing"] = "the model is compiled"
        candidates = [
            node
            for node in nodes
            if node.word in (*_NORMALISING, *_SEQUENTIAL, *RESHAPES) and node.inputs[0].carries_gradient
        ]
        predictions = [term.prediction for term in find_terms(nodes)] or inspection.outputs
        sample = _choose_sample(predictions[0], _batch_size(inspection)) if predictions else None
        # Where no operator could be blamed, the gradient is not worth its cost.
        candidates = [node for node in candidates if sample and _is_mistake(node, sample, True)]
        if sample and candidates:
            self._measure(inspection, sample, candidates)

    def _measure(self, inspection: Inspection, sample: _Sample, candidates: Sequence[Node]) -> None:
        starts = [node.outputs[0] for node in first_layers(inspection.nodes)]
        wanted = [*starts, *(value for node in candidates for value in (node.inputs[0], *node.outputs))]
        place = [sample.index if axis == sample.axis else None for axis in range(len(sample.output.shape))]
        found = inspection.experiments.dependence(sample.output, place, wanted)
        if found is None:
            self.log.unchecked["batch_mixing"] = inspection.experiments.obstacle
            return
        supports = {value: support for value, support in found.items() if all(support)}
        alone = {value: sample.is_alone_in(value, support) for value, support in supports.items()}
        kept = [alone[value] for value in starts if value in alone and sample.count in value.shape]
        for node in reversed(candidates):
            outputs = [alone[value] for value in node.outputs if value in alone]
            mixes = bool(outputs) and all(outputs) and alone.get(node.inputs[0]) is False
            if mixes and _is_mistake(node, sample, bool(kept) and not any(kept)):
                self.log.add(_describe(node, sample, supports, inspection.step))
                return


def _describe(node: Node, sample: _Sample, supports: Mapping[Value, Support], step: int) -> Finding:
    given = node.inputs[0]
    axes = [reached for size, reached in zip(given.shape, supports[given]) if size == sample.count]
    reached = max(axes, key=len, default=supports[given][0])
    others = len(set(reached) - {sample.index})
    advice = "Move the axes with transpose or permute before this call, since it only regroups the elements."
    if node.word in _NORMALISING:
        advice = "Give it the axis of the classes or features, such as dim=-1."
    elif node.word in _SEQUENTIAL:
        advice = "Set the layer's batch_first to match its input, or transpose that input."
    return Finding(
        "batch_mixing",
        Level.WARNING,
        step,
        node.name,
        f"{node.word}{node.place} mixes the samples of a batch",
        f"Through its {list(given.shape)} input, the output for sample {sample.index} of {sample.count} "
        f"depends on {counted(others, 'other sample')}.",
        node.stack,
        advice,
        {
            "operator": node.word,
            "sample": sample.index,
            "depends_on_sample": [int(at in reached) for at in range(min(sample.count, 256))],
        },
    )
