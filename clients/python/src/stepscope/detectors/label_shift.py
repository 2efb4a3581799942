from __future__ import annotations

from ..finding_log import FindingLog
from ..findings import Finding, Level
from ..graph.losses import MOVES
from ..graph.tokens import Alignment, find_alignments, measure_view
from ..readings import Inspection, Update
from . import Detector


class LabelShift(Detector):
    """A language model's labels are shifted twice, or not at all.

    Shifted twice, it learns to predict the token after next. Not shifted, it learns to copy its input. Most
    of Hugging Face's language models shift the labels themselves.

    Example:
        model(input_ids=tokens[:, :-1], labels=tokens[:, 1:])

    Fix: shift the labels by one place, once. For Hugging Face's causal models, pass `labels=input_ids`.

    Not reported: multi-token prediction, where some term of the loss predicts the next token.
    """

    kinds = ("label_shift",)

    def __init__(self, log: FindingLog) -> None:
        super().__init__(log)
        self._checked: set[int] = set()
        self._found: dict[int, Finding | None] = {}  # in this step, by how far ahead the labels are

    def on_inspection(self, inspection: Inspection) -> None:
        if inspection.phase in self._checked:
            return
        self._checked.add(inspection.phase)
        if any(node.options.get("reads_tokens") and node.options["has_loss"] for node in inspection.nodes):
            self.log.unchecked["label_shift"] = "the loss is compiled"
        for alignment in find_alignments(inspection.nodes):
            ahead = self._measure(inspection, alignment)
            self._found[1 if ahead is None else ahead] = _describe(alignment, ahead or 0, inspection.step)

    def _measure(self, inspection: Inspection, alignment: Alignment) -> int | None:
        """How far each label lies ahead of the position that predicts it."""
        view = measure_view(inspection, alignment)
        if view is None and not alignment.shift:  # an encoder would be right to have such labels
            self.log.unchecked["label_shift"] = inspection.experiments.obstacle
            return None
        if view is None:
            return alignment.shift
        is_causal = view.own is not None and len(view.seen) > 1 and max(view.seen) == view.own
        if view.own is None or (view.own == alignment.label_position and not is_causal):
            return None
        return alignment.label_position - view.own

    def on_update(self, update: Update) -> None:
        found, self._found = self._found, {}
        if len(found) == 1 and (finding := found.get(0) or found.get(2)):
            self.log.add(finding)


def _describe(alignment: Alignment, ahead: int, step: int) -> Finding:
    node = alignment.term.node
    labels, cuts = alignment.term.target, []
    while labels.node.word in (*MOVES, "pad") and labels.node.inputs:
        cuts += [labels.node.stack] * (
            labels.node.word == "getitem" and labels.shape[:1] == labels.node.inputs[0].shape[:1]
        )
        labels = labels.node.inputs[0]
    what = "the token two places ahead" if ahead else "the very token that it was given"
    return Finding(
        "label_shift",
        Level.WARNING,
        step,
        node.name,
        f"The labels are {'shifted twice' if ahead else 'not shifted'}",
        f"Each position is trained to predict {what}.",
        node.stack,
        "Shift them only once. A Hugging Face model does it itself, so give it labels=input_ids."
        if ahead
        else "Compare logits[:, :-1] with tokens[:, 1:].",
        {"shift": ahead},
        {
            **dict(zip(("where the labels are cut", "where they were cut before"), cuts)),
            "where the tokens go in": alignment.ids.node.stack or alignment.reader.stack,
        },
    )
