from __future__ import annotations

from ..findings import Finding, Level
from ..graph.losses import MOVES, source_of, tail_of
from ..readings import Inspection
from . import Detector

_SQUASHES = ("softmax", "sigmoid")
# What each of these wants, and the activations that must not come just before it.
_WANTS = {
    "cross_entropy": ("logits", _SQUASHES),
    "binary_cross_entropy_with_logits": ("logits", _SQUASHES),
    "log_softmax": ("logits", ("softmax",)),
    "softmax": ("logits", ("softmax",)),
    "logsumexp": ("logits", ("softmax",)),
    "sigmoid": ("logits", ("sigmoid",)),
    "log_sigmoid": ("logits", ("sigmoid",)),
    "nll_loss": ("log-probabilities", _SQUASHES),
    "ctc_loss": ("log-probabilities", _SQUASHES),
    "kl_div": ("log-probabilities", _SQUASHES),
}


class DoubleActivation(Detector):
    """Probabilities go into a loss that wants logits.

    The loss applies its own softmax or sigmoid to numbers between 0 and 1. So the model can never be
    confident, its gradients are weak, and the loss stops well above zero.

    Example:
        probabilities = F.softmax(model(x), dim=1)
        loss = F.cross_entropy(probabilities, y)

    Fix: give the loss the last layer's own output, and apply the activation only for predictions.

    Not reported: soft targets, and gates or attention further up in the model.
    """

    kinds = ("double_activation",)

    def on_inspection(self, inspection: Inspection) -> None:
        tail = tail_of(inspection.nodes)
        for node in inspection.nodes:
            if node.word not in _WANTS or node not in tail or not node.inputs:
                continue
            (wanted, banned), given = _WANTS[node.word], node.inputs[0]
            made = source_of(given, {*MOVES, "dropout"})
            maker = made.node
            activation = maker.options.get("activation") or maker.word
            if given.carries_gradient and activation in banned and made is maker.outputs[0]:
                fix = f"Use log_{activation}" if wanted != "logits" else "Remove it"
                finding = Finding(
                    "double_activation",
                    Level.WARNING,
                    inspection.step,
                    node.name,
                    f"{node.word} wants {wanted}, and gets the probabilities of a {activation}",
                    f"Its input lies between {given.low:.3g} and {given.high:.3g}.",
                    node.stack,
                    f"Look at the {activation}{maker.place}. {fix} on the way to the loss.",
                    {"activation": activation, "loss": node.word, "range": [given.low, given.high]},
                    {f"where the {activation} is applied": maker.stack},
                )
                self.log.add(finding)
                return
