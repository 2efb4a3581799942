from __future__ import annotations

from ..finding_log import FindingLog
from ..findings import Finding, Level
from ..readings import Clipping, Update
from . import Detector

_PATIENCE = 3  # updates in a row
_ONLY_LOGGED = 1e3  # a limit that no healthy gradient reaches
_SMALLEST_LIMIT = 1e-2  # that anyone means


class MisplacedClipping(Detector):
    """Gradients are clipped after the update, before the backward pass, or while the loss scale is in them.

    The first two clip nothing that is applied. The last shrinks every gradient by the loss scale, and the
    model hardly learns.

    Example:
        scaler.scale(loss).backward()
        clip_grad_norm_(model.parameters(), 1.0)    # no scaler.unscale_(optimizer)
        scaler.step(optimizer)

    Fix: clip after `backward()` and `scaler.unscale_(optimizer)`, and before `step()`.

    Not reported: a call with a huge limit that only logs the norm, and a limit multiplied by the loss scale.
    """

    kinds = ("clipping",)

    def __init__(self, log: FindingLog) -> None:
        super().__init__(log)
        self._calls: list[Clipping] = []  # since the last update
        self._streak = self._start = 0

    def on_clipping(self, clipping: Clipping) -> None:
        if clipping.limit < _ONLY_LOGGED * clipping.scale:
            self._calls.append(clipping)

    def on_update(self, update: Update) -> None:
        calls, self._calls = self._calls, []
        scaled = [call for call in calls if call.scale > 1 and call.limit / call.scale < _SMALLEST_LIMIT]
        wrong = scaled or ([] if any(call.is_in_time for call in calls) else calls)
        if calls and not wrong:
            self._streak = 0
        elif wrong:
            self._streak, self._start = self._streak + 1, self._start if self._streak else wrong[0].step
            if self._streak == _PATIENCE:
                self.log.add(_describe(wrong[-1], update, self._start), update.step)


def _describe(call: Clipping, update: Update, start: int) -> Finding:
    headline = "Gradients are clipped when there are none left to apply"
    detail = "The call comes after the update, or before the backward pass, so the update is not limited."
    advice = "Move it to between backward() and step()."
    if call.scale > 1:
        headline = "Gradients are clipped before the loss scale is taken out"
        acting = call.limit / call.scale
        detail = f"At a scale of {call.scale:g}, the limit of {call.limit:g} acts as {acting:.2g}."
        advice = "Call scaler.unscale_(optimizer) before this line."
    evidence = {"limit": call.limit, "loss_scale": call.scale, "norm": update.backward.norm}
    places = {"the update": update.stack}
    return Finding(
        "clipping", Level.WARNING, start, "clipping", headline, detail, call.stack, advice, evidence, places
    )
