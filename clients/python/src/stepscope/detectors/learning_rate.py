from __future__ import annotations

import dataclasses
import math
import statistics
import weakref
from collections import deque

from ..finding_log import FindingLog
from ..findings import Finding, Level
from ..places import Stack
from ..readings import End, Optimizer, Update
from . import Detector

_COLLAPSED = 1e-3  # of the peak rate
_EARLY = 200  # updates, where the length of an epoch is not known
_LEAP = 0.25  # of the weights' size, in one update
_FIRST_LOOKS, _WINDOW, _PATIENCE, _LAST_PATIENCE = 10, 10, 40, 15  # updates
_DIVERGED, _STUCK, _RAISED = 10, 0.85, 1.5  # times the first loss
_KEPT = 64  # values, as evidence
_SWEEP = 3  # rates that one line of the job has tried


@dataclasses.dataclass
class _Rates:
    """Follows one optimizer's rate."""

    first: list[float] = dataclasses.field(default_factory=list)
    last: float = 0.0
    peak: float = 0.0
    changes: int = 0
    collapsed_at: int = 0  # an update
    collapsed_step: int = 0
    is_range_test: bool = False
    is_reported: bool = False

    def add(self, rate: float, update: int, step: int) -> None:
        if len(self.first) < _KEPT:
            self.first.append(rate)
        if len(self.first) == 4 and min(self.first) > 0:
            ratios = [after / before for before, after in zip(self.first, self.first[1:])]
            self.is_range_test = ratios[0] > 1.01 and math.isclose(ratios[0], ratios[-1], rel_tol=1e-3)
        self.changes += rate != self.last
        self.last, self.peak = rate, max(self.peak, rate)
        if rate > _COLLAPSED * self.peak or not self.peak:
            self.collapsed_at = 0
        elif not self.collapsed_at:
            self.collapsed_at, self.collapsed_step = update, step


@dataclasses.dataclass
class _Leap:
    """An update that moved the weights by much of their size."""

    step: int
    change: float
    rate: float
    losses: list[float] = dataclasses.field(default_factory=list)  # since
    dead_steps: int = 0


@dataclasses.dataclass
class _Losses:
    first: float = math.nan
    recent: deque[float] = dataclasses.field(default_factory=lambda: deque(maxlen=_WINDOW))
    leap: _Leap | None = None
    finding: Finding | None = None


class LearningRate(Detector):
    """The learning rate collapses under a schedule meant for epochs, or is so high that the model is wrecked.

    The first is reported when a rate that changes with each batch has fallen to a thousandth of its peak
    early on, and the job trains as long again at that rate. The second needs an update that moves the weights
    by a quarter of their size, after which the loss diverges or stays where it began, or the first layer
    dies.

    Example:
        scheduler = StepLR(optimizer, step_size=7)
        for batch in loader:
            ...
            scheduler.step()                    # belongs after the loop

    Fix: step such a scheduler once for each epoch. If the rate is too high, divide it by 10 or more, and warm
    up.

    Not reported: warm-up, one-cycle, decay at the end, and a range test. A sweep's failed trial is a note.
    """

    kinds = ("learning_rate",)

    def __init__(self, log: FindingLog) -> None:
        super().__init__(log)
        self._states: weakref.WeakKeyDictionary[Optimizer, tuple[_Rates, _Losses]] = (
            weakref.WeakKeyDictionary()
        )
        self._wrecked: dict[Finding, int] = {}  # each with the last step of its optimizer
        self._last: tuple[Optimizer, _Losses] | None = None
        self._rates_tried: dict[Stack, set[float]] = {}  # by the place that makes the optimizers

    def on_update(self, update: Update) -> None:
        optimizer = update.optimizer
        if optimizer is None or (update.rate is None and not optimizer.is_implied):
            return
        rate = update.rate or 0.0  # zero also where the program does not say
        rates, losses = self._states.get(optimizer) or self._states.setdefault(
            optimizer, (_Rates(), _Losses())
        )
        if (
            optimizer.updates == 1
            and len(tried := self._rates_tried.setdefault(optimizer.made_at, set())) < _SWEEP
        ):
            tried.add(rate)
        rate_before = rates.last
        rates.add(rate, optimizer.updates, update.step)
        if not rates.is_reported and (finding := _judge_schedule(update, optimizer, rates)):
            rates.is_reported = True
            self.log.add(finding, update.step)
        self._last = (optimizer, losses)
        if losses.finding is not None:
            self._follow_wreck(losses, losses.finding, update)
        elif not rates.is_range_test:
            self._follow_losses(update, optimizer, losses, rate_before)
        for finding, last_step in list(self._wrecked.items()):
            if update.step > last_step + _WINDOW:
                self._let_off(finding, "The job went on with another optimizer.")

    def on_end(self, _: End) -> None:
        if self._last and not self._last[1].finding and (leap := self._last[1].leap):
            if len(leap.losses) >= _LAST_PATIENCE and _is_stuck(leap, self._last[1].first):
                self._report(*self._last, leap, "the loss has not come down since")

    def _follow_losses(self, update: Update, optimizer: Optimizer, losses: _Losses, rate: float) -> None:
        loss, recent = update.backward.loss, losses.recent
        losses.first = loss if optimizer.updates == 1 else losses.first
        if losses.leap is None and recent and not math.isnan(loss):
            if optimizer.updates <= _FIRST_LOOKS or loss > _RAISED * max(recent):
                change = update.backward.probe.change(update.weights)
                losses.leap = _Leap(update.step - 1, change, rate) if change > _LEAP else None
        recent.append(loss)
        leap = losses.leap
        if leap is None or not losses.first > 0:
            return
        leap.losses.append(loss)
        first_matrix = next((weight for weight in update.weights if weight.is_matrix), None)
        leap.dead_steps = leap.dead_steps + 1 if first_matrix and first_matrix.norm == 0 and loss else 0
        last = leap.losses[-3:]
        is_rising = len(last) == 3 and _DIVERGED * losses.first < last[0] < last[1] / 2 < last[2] / 4
        if is_rising or loss > _DIVERGED**6 * losses.first:
            self._report(optimizer, losses, leap, "the loss diverges")
        elif leap.dead_steps >= 4:
            self._report(optimizer, losses, leap, "the first layer has stopped getting a gradient")
        elif len(leap.losses) >= _PATIENCE:
            losses.leap = None
            if _is_stuck(leap, losses.first):
                self._report(optimizer, losses, leap, "the loss has not come down since")

    def _report(self, optimizer: Optimizer, losses: _Losses, leap: _Leap, outcome: str) -> None:
        share = min(0.1, 0.02 / leap.change)
        lower = f"a rate of {leap.rate * share:.0e}" if leap.rate else f"{share:.0e} times this rate"
        finding = Finding(
            "learning_rate",
            Level.NOTE if len(self._rates_tried.get(optimizer.made_at, ())) >= _SWEEP else Level.WARNING,
            leap.step,
            optimizer.name,
            f"The learning rate{f' of {leap.rate:.3g}' * bool(leap.rate)} is too high: {outcome}",
            f"One update by {optimizer.name} moved the weights by {leap.change:.2g} times their size. "
            f"The loss was {losses.first:.4g} at first, and is {leap.losses[-1]:.4g} "
            f"after {len(leap.losses)} more steps.",
            optimizer.made_at,
            f"Try {lower} or less, with a warm-up.",
            {"rate": leap.rate or None, "change": leap.change, "losses": [losses.first, *leap.losses]},
            causes=("input_scale", "stale_gradient", "loss_spike"),
        )
        losses.finding = self.log.add(finding, leap.step + len(leap.losses))
        self._wrecked[losses.finding] = leap.step + len(leap.losses)

    def _follow_wreck(self, losses: _Losses, finding: Finding, update: Update) -> None:
        if finding in self._wrecked:
            self._wrecked[finding] = update.step
            losses.recent.append(update.backward.loss)
            is_alive = all(weight.norm != 0 for weight in update.weights if weight.is_matrix)
            if is_alive and all(loss < losses.first / 2 for loss in losses.recent):
                self._let_off(finding, "The loss has come down since.")

    def _let_off(self, finding: Finding, reason: str) -> None:
        del self._wrecked[finding]
        finding.level, finding.evidence["recovered"] = Level.NOTE, True
        finding.detail += f" {reason}"
        self.log.update(finding, is_over=True)


def _is_stuck(leap: _Leap, first: float) -> bool:
    return max(leap.losses) > _RAISED * first and statistics.median(leap.losses[-_WINDOW:]) > _STUCK * first


def _judge_schedule(update: Update, optimizer: Optimizer, rates: _Rates) -> Finding | None:
    schedule, epoch, count = optimizer.schedule, update.backward.epoch_length, optimizer.updates
    is_per_batch = (schedule.steps if schedule else rates.changes) >= 0.9 * count
    if schedule and is_per_batch and 0 < 2 * schedule.period <= epoch and count > 3 * schedule.period:
        start, headline = update.step - count + schedule.period, "swings up and down within an epoch"
        detail = f"It reaches its lowest after {schedule.period} steps, and an epoch has {epoch}."
    elif rates.collapsed_at and count >= max(2 * rates.collapsed_at, rates.collapsed_at + 20):
        is_early = rates.collapsed_at <= (2 * epoch if epoch else _EARLY)
        if not is_early or not (is_per_batch or rates.collapsed_at <= epoch):
            return None
        start, headline = rates.collapsed_step, f"has collapsed from {rates.peak:.3g} to {rates.last:.3g}"
        detail = f"It fell to a thousandth within {rates.collapsed_at} steps"
        detail += f", and an epoch has {epoch}." if epoch else "."
    else:
        return None
    return Finding(
        "learning_rate",
        Level.WARNING,
        start,
        optimizer.name,
        f"The learning rate {headline}",
        detail + (f" {schedule.name} is stepped after every batch." if schedule and is_per_batch else ""),
        schedule.stepped_at if schedule else update.stack,
        "Step the schedule once for each epoch, or give its lengths in batches.",
        {"peak": rates.peak, "rate": rates.last, "rates": rates.first},
        {"where the scheduler was made": schedule.made_at if schedule else ()},
    )
