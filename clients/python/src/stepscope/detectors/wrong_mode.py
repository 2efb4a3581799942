from __future__ import annotations

import dataclasses
import weakref

from ..finding_log import FindingLog
from ..findings import Finding, Level, counted, listing
from ..readings import Evaluation, Mode, Training
from . import Detector

_PATIENCE = 3  # steps in a row


@dataclasses.dataclass
class _History:
    last_in_training: int = 0  # a step
    first_in_eval: int = 0  # of those since
    last_unscored: int = 0  # the step before which it last ran in training mode with no gradient
    is_reported: bool = False


class WrongMode(Detector):
    """Training goes on in eval() after a validation, or a validation runs in train().

    In eval mode dropout is off and BatchNorm's statistics stand still, so the model trains without them. In
    training mode a validation score is noisy, and BatchNorm learns from the validation data.

    Example:
        for epoch in range(epochs):
            train(model)        # no model.train()
            model.eval()
            validate(model)

    Fix: call `model.train()` at the start of each epoch, and `model.eval()` before each validation.

    Not reported: frozen layers inside a model that trains, a teacher, Monte Carlo dropout, rollouts, and
    passes that only refresh BatchNorm. A model that has always trained in eval mode is a note.
    """

    kinds = ("wrong_mode",)

    def __init__(self, log: FindingLog) -> None:
        super().__init__(log)
        self._histories: weakref.WeakKeyDictionary[Mode, _History] = weakref.WeakKeyDictionary()

    def on_training(self, training: Training) -> None:
        step = training.step
        for mode in training.modes:
            history = self._histories.get(mode) or self._histories.setdefault(mode, _History())
            if mode.is_training:
                history.last_in_training, history.first_in_eval, history.is_reported = step, 0, False
            elif history.last_in_training < step:
                history.first_in_eval = history.first_in_eval or step
                if step - history.first_in_eval >= _PATIENCE and not history.is_reported:
                    history.is_reported = True
                    self.log.add(_describe_training(mode, history, training), step)

    def on_evaluation(self, evaluation: Evaluation) -> None:
        history = self._histories.get(evaluation.mode)
        if history is None or not history.last_in_training:
            return
        is_routine = evaluation.step - history.last_unscored <= _PATIENCE  # as rollouts and targets are
        history.last_unscored = evaluation.step
        if evaluation.scored_at is not None and not is_routine and not evaluation.repeats_input:
            self.log.add(_describe_evaluation(evaluation))


def _describe_training(mode: Mode, history: _History, training: Training) -> Finding:
    was_left = history.last_in_training > 0 and mode.was_evaluated
    past = f"It trained in training mode until step {history.last_in_training}. " * (
        history.last_in_training > 0
    )
    blank = " Its BatchNorm has never gathered any statistics." * mode.has_blank_statistics
    return Finding(
        "wrong_mode",
        Level.WARNING if was_left or mode.has_blank_statistics else Level.NOTE,
        history.first_in_eval,
        mode.name,
        f"{mode.name} is trained in eval mode{' since its evaluation' * was_left}",
        f"{past}That mode changes its {listing(mode.affected)}.{blank}",
        training.stack,
        "Call train() on it before it trains, and again after each evaluation.",
        {"layers": list(mode.affected), "last_step_in_training_mode": history.last_in_training},
        {"where eval() was called": mode.set_at},
    )


def _describe_evaluation(evaluation: Evaluation) -> Finding:
    mode = evaluation.mode
    return Finding(
        "wrong_mode",
        Level.WARNING,
        evaluation.step,
        mode.name,
        f"{mode.name} is evaluated in training mode",
        f"It made {counted(evaluation.calls, 'call')} with no gradient and with its {listing(mode.affected)} "
        "still in training mode, and the result was scored.",
        evaluation.stack,
        "Call eval() on it before the evaluation, and train() afterwards.",
        {"layers": list(mode.affected), "calls": evaluation.calls},
        {"where it is scored": evaluation.scored_at or (), "where train() was called": mode.set_at},
    )
