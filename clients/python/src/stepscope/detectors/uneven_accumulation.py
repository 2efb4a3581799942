from __future__ import annotations

from typing import NamedTuple

from ..finding_log import FindingLog
from ..findings import Finding, Level
from ..graph.losses import Family, Term, find_terms, is_layer
from ..places import Stack
from ..readings import Inspection, Update
from . import Detector

_WARNING, _NOTE = 1.5, 1.1  # times as many tokens in one micro-batch as in another
_MOST_LOOKS = 3  # steps


class _Part(NamedTuple):
    tokens: int
    share: float  # of the loss, for all of them together
    stack: Stack


def _measure(term: Term, inspection: Inspection) -> _Part | None:
    shares = [share for share in inspection.experiments.shares(term.node.outputs[0]) or () if share]
    reduction, labels = term.node.options.get("reduction", "none"), term.target.elements
    if not shares or labels is None or max(shares) - min(shares) > 1e-3 * abs(shares[0]):
        return None
    is_counted = labels != term.node.options.get("ignore_index", -100)
    tokens = min(len(shares), int(is_counted.sum())) if reduction == "none" else int(is_counted.sum())
    return (
        _Part(tokens, shares[0] * (1 if reduction == "mean" else tokens), term.node.stack) if tokens else None
    )


class UnevenAccumulation(Detector):
    """Micro-batches with unequal numbers of tokens are each averaged, and then given equal weight.

    A token of a short micro-batch then counts for more than one of a long micro-batch, so accumulation no
    longer gives the gradient of one large batch.

    Example:
        for batch in micro_batches:
            (F.cross_entropy(model(batch.x), batch.y) / len(micro_batches)).backward()

    Fix: use `reduction="sum"`, and divide by the number of tokens in all the micro-batches of the step.

    Not reported: equal counts, and losses with one label for each sample.
    """

    kinds = ("uneven_accumulation",)

    def __init__(self, log: FindingLog) -> None:
        super().__init__(log)
        self._parts: list[_Part] = []
        self._looks = 0

    def on_inspection(self, inspection: Inspection) -> None:
        ids = [each.elements for node in inspection.nodes if is_layer(node) for each in node.inputs]
        sizes = [each.size for each in ids if each is not None and each.size > 1]
        for term in find_terms(inspection.nodes):
            labels = term.target.elements
            is_of_tokens = labels is not None and any(size / 2 < labels.size <= size for size in sizes)
            if term.family is Family.CLASSES and is_of_tokens and (part := _measure(term, inspection)):
                self._parts.append(part)
                return

    def on_update(self, update: Update) -> None:
        if not self._parts:
            return
        parts, self._parts = [part for part in self._parts if part.stack == self._parts[0].stack], []
        counts, shares = [part.tokens for part in parts], [abs(part.share) for part in parts]
        spread = max(counts) / min(counts)
        if spread < _NOTE or max(shares) > 1.001 * min(shares) or self._looks >= _MOST_LOOKS:
            return
        self._looks = _MOST_LOOKS if spread >= _WARNING else self._looks + 1
        finding = Finding(
            "uneven_accumulation",
            Level.WARNING if spread >= _WARNING else Level.NOTE,
            update.step,
            "loss",
            "Micro-batches of unequal length get equal weight",
            f"They have from {min(counts)} to {max(counts)} tokens, so a token of the shortest counts "
            f"{spread:.2g} times as much as one of the longest.",
            parts[0].stack,
            "Sum each micro-batch's loss, and divide by the number of tokens in the whole step.",
            {"tokens": counts},
        )
        self.log.add(finding)
        if self._looks < _MOST_LOOKS:
            update.backward.probe.trace_next_step()
