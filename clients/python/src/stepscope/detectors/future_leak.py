from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from ..finding_log import FindingLog
from ..findings import Finding, Level
from ..graph.losses import is_layer
from ..graph.nodes import Node, Value, ancestors
from ..graph.tokens import Alignment, find_alignments, measure_view
from ..readings import Inspection, Support
from . import Detector

# Others only pass on what one of these has mixed, as a residual sum does.
_ACROSS_TIME = re.compile(
    r"attention|matmul|bmm|einsum|conv|lstm|gru|rnn|pool|flip|roll|sum|mean|group_norm|fft"
)


def _find_leak(nodes: Sequence[Node], alignment: Alignment, supports: Mapping[Value, Support]) -> Node | None:
    """The last operator whose result keeps to the past, and whose input does not."""

    def keeps_to_past(value: Value) -> bool | None:
        axes = [
            at for size, at in zip(value.shape, supports.get(value, ())) if size == alignment.length and at
        ]
        return any(max(at) < alignment.label_position for at in axes) if axes else None

    for node in reversed(nodes):
        if any(map(keeps_to_past, node.outputs)) and False in map(keeps_to_past, node.inputs):
            if _ACROSS_TIME.search(node.word):
                return node
    return None


class FutureLeak(Detector):
    """A next-token model sees the token that it is to predict.

    Its training loss falls to nearly zero, since it learns to copy, and it then generates nonsense. The
    dependence is measured by a gradient through the second step, and the finding names the operator that
    looks ahead.

    Example:
        F.scaled_dot_product_attention(q, k, v)     # no is_causal=True

    Fix: mask all later positions in attention, pad convolutions on the left, and use no bidirectional layer.

    Not reported: masked language models, and prefix models whose loss leaves the prefix out.
    """

    kinds = ("future_leak",)

    def __init__(self, log: FindingLog) -> None:
        super().__init__(log)
        self._checked: set[int] = set()

    def on_inspection(self, inspection: Inspection) -> None:
        if inspection.phase in self._checked:
            return
        self._checked.add(inspection.phase)
        nodes = inspection.nodes
        if any(node.options.get("reads_tokens") for node in nodes):
            self.log.unchecked["future_leak"] = "the model is compiled"
        alignment = next((each for each in find_alignments(nodes) if each.shift), None)
        if alignment is None:
            return
        view = measure_view(inspection, alignment)
        if view is None:
            self.log.unchecked["future_leak"] = inspection.experiments.obstacle
        elif alignment.label_position in view.seen and view.own != alignment.label_position:
            self.log.add(self._describe(inspection, alignment, view.seen))

    @staticmethod
    def _describe(inspection: Inspection, alignment: Alignment, seen: Sequence[int]) -> Finding:
        nodes, position = inspection.nodes, alignment.label_position
        wanted = [value for node in nodes for value in node.outputs if alignment.length in value.shape]
        supports = inspection.experiments.dependence(alignment.term.prediction, alignment.place, wanted)
        leak = _find_leak(nodes, alignment, supports or {})
        node, before = leak or alignment.term.node, ancestors([leak] if leak else [], nodes)
        since_layer = before[max((at for at, each in enumerate(before) if is_layer(each)), default=0) :]
        weighing = next((each for each in reversed(since_layer) if each.word == "softmax"), None)
        return Finding(
            "future_leak",
            Level.WARNING,
            inspection.step,
            node.name,
            "The model sees the token that it predicts"
            + (f", through {node.word}{node.place}" if leak else ""),
            f"The prediction for position {position} depends on the input up to position {max(seen)}.",
            node.stack,
            "Keep each position from the later ones: use a causal mask, or pad only on the left.",
            {
                "label_position": position,
                "depends_on_position": [int(at in seen) for at in range(min(alignment.length, 256))],
            },
            {
                "where the attention is weighed": weighing.stack if weighing else (),
                "the loss": alignment.term.node.stack,
            },
        )
