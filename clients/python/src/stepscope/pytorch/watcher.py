"""Follows the training loop from the hooks' events: checks each pass, and stops before each update."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import UninitializedParameter
from torch.optim import Optimizer

from ..dump import Dump
from ..session import Session
from ..settings import Settings, warn
from . import diagnose, ranks, sentinel, source, stalls
from .clock import Clock
from .diagnose import Failure, Update
from .health import Health, Streak
from .model import Weight
from .replay import autograd_nodes
from .step import Context, Step
from .tape import Recording
from .tensors import local

_SKIPS_TO_DOUBT = 6  # in a row, before the step is tried with next to no scale
_TRIAL_SCALE = 2.0**-8
_FEW_PASSES = 4


def _reached(recording: Recording, roots: Sequence[Tensor]) -> set[int]:
    """The ids of the parameters that had a part in a backward pass."""
    leaves = {id(node.variable) for node in autograd_nodes(roots) if hasattr(node, "variable")}
    return leaves | {id(tensor) for module in recording.modules for tensor in module.parameters()}


class Watcher:
    def __init__(self, settings: Settings, dump: Dump | None) -> None:
        self.session = Session(settings)
        self.context = Context(self.session.graph)
        self.clock = Clock()
        self.called: set[int] = set()  # the ids of the modules that have run lately
        self.is_clipped = False
        self.scaled: tuple[Tensor, Tensor] | None = None  # the loss that GradScaler was given, and its scale
        self.has_begun = False
        self._dump = dump
        self._health = Health()
        self._step: Step | None = None
        self._is_held = False  # the step is a faulty one, kept for the coming stop
        self._was_finite = True
        self._overflows = Streak()
        self._last_update: Update | None = None
        self._losses: dict[str, float] = {}
        self._passes = self._turns = self._stopped_at = 0
        self._is_inspected = False
        self._sketched = 0

    # Backward passes

    def after_backward(self, recording: Recording, roots: Sequence[Tensor]) -> None:
        scaled, self.scaled = self.scaled, None
        self._passes += 1
        self.clock.wake(lambda: _reached(recording, roots))
        step = self._make_step(recording)
        trainable = {weight: tensor for weight, tensor in step.weights.items() if tensor.requires_grad}
        if not trainable:
            return
        losses = [scaled[0]] if scaled else roots
        reading = sentinel.read(trainable, losses, scaled[1] if scaled else None)
        is_loss_finite = math.isfinite(reading.loss)
        spread = ranks.shard_count(recording.modules, trainable.values())
        if spread:
            reading, is_loss_finite = self.context.shards.pool(reading, spread, local(losses[0]).device)
        step.loss, step.scale, step.is_sharded = reading.loss, reading.scale, spread > 0
        fed, moved = self._health.observe(trainable, reading)
        listed_by = self.context.model.listed_by
        if self.clock.note_pass(lambda optimizer: not fed.isdisjoint(listed_by(optimizer)), moved):
            self._turns, self._losses = 0, {}
        series = f"loss_{self._turns + 1}" if self._turns else "loss"
        self._losses[series] = self._losses.get(series, 0.0) + reading.loss
        self.has_begun = True
        if not self._is_held:
            self._step = step

        if is_loss_finite and not self.is_overflowing:
            self._was_finite = True
            if self.clock.passes == 1:
                self._overflows.length = 0
        elif is_loss_finite and scaled:
            self._is_held = True
            if (
                self._overflows.start + self._overflows.length <= self.clock.step
                or not self._overflows.length
            ):
                self._overflows.extend(self.clock.step)
        else:
            self._explain_nonfinite(step, self.clock.step)
        if self.clock.is_by_hand:
            self.before_update(None)

    def _make_step(self, recording: Recording) -> Step:
        clock = self.clock
        # Other leaves are inputs whose gradient the job wants, unless it updates plain tensors by hand.
        takes_any = clock.is_by_hand and not recording.modules
        leaves = [leaf for leaf in recording.leaves if takes_any or isinstance(leaf, torch.nn.Parameter)]
        weights = self.context.model.weights(recording.modules, leaves, clock.active)
        pairs = [(weight, weight.tensor()) for weight in weights]
        present = {w: t for w, t in pairs if t is not None and type(t) is not UninitializedParameter}
        step = Step(self.context, recording, present, str(self._passes))
        step.owners = [*clock.active, *self.context.model.roots]
        return step

    def _explain_nonfinite(self, step: Step, number: int) -> None:
        """Only the first of a run of bad steps: the rest follow from it."""
        if self._was_finite:
            self._was_finite, self._is_held, self._step = False, True, step
            finding = diagnose.origin(step, step.trace(), number, self._last_update)
            self.session.add_finding(finding or diagnose.untraced(step, number, self._health, step.has_peers))

    def _doubt_overflows(self, step: Step) -> None:
        """Skips are GradScaler's way of finding a scale, unless no scale would do."""
        if self._was_finite:
            trial = step.replay(factor=_TRIAL_SCALE / step.scale)
            trial.loss = None  # the scale may have moved on, so this is no check of the replay
            finding = diagnose.origin(step, trial, self._overflows.start, self._last_update)
            if finding is not None:
                finding.detail += (
                    f" GradScaler has skipped {self._overflows.length} steps, and no scale would help."
                )
                self._was_finite = False
                self.session.add_finding(finding)
                step.trace()

    # Updates

    def before_update(self, optimizer: Optimizer | None, is_skipped: bool = False) -> None:
        step, clock = self._step, self.clock
        if optimizer is not None and (not self.has_begun or clock.has_had_turn(optimizer)):
            return
        is_fresh = clock.passes > 0
        if clock.note_update(optimizer):
            self._turns, self._losses = 0, {"loss": list(self._losses.values())[-1]}
        if step is None:
            return
        if self._overflows.length and self.is_overflowing:
            if is_skipped and self._overflows.length % _SKIPS_TO_DOUBT == 0:
                self._doubt_overflows(step)
            elif is_fresh and not is_skipped:
                self._explain_nonfinite(step, clock.step)
        if not is_skipped:
            self._judge(step, optimizer)
        self._turns += is_fresh
        self._stop(step, clock.step)
        if not is_skipped and not self.is_overflowing:
            name = type(optimizer).__name__ if optimizer else "the program"
            self._last_update = Update(
                clock.step, name, next(iter(source.stack()), None) if optimizer else None
            )
        self._is_held = self.is_clipped = False
        if not self._health.has_suspects or clock.step % 4 == 0:
            self.called.clear()
        if not self._is_in_doubt and clock.upcoming > clock.step and len(clock.optimizers) < 2:
            self._step = None  # and with it the batch and the model

    def before_clearing(self) -> None:
        """Gradients are being thrown away. A faulty step that ends so gets no other stop."""
        step = self._step
        if step is not None and self.clock.passes and not step.was_cleared:
            self.clock.clearings += 1
            if self.clock.clearings == stalls.LONG:
                self._blame_idle_optimizers()
            step.was_cleared = True
            if self.session.news and not step.has_peers:
                self._stop(step, self.clock.step)
                self._is_held = False

    @property
    def is_overflowing(self) -> bool:
        return not math.isfinite(self._health.total)

    def _blame_idle_optimizers(self) -> None:
        for optimizer in () if self.clock.has_updated else self.clock.optimizers:
            listed = [
                weight for weight in self.context.model.listed_by(optimizer) if weight in self._health.current
            ]
            if listed:
                self.session.add_finding(stalls.never_stepped(optimizer, listed, self.clock.passes))

    @property
    def _is_in_doubt(self) -> bool:
        """The latest step may have to be explained if the job ends now."""
        return self._health.has_suspects or self._overflows.length > 1

    def forget_step(self) -> None:
        if not self.clock.passes and not self._is_in_doubt:
            self._step = None

    def _groups(self, optimizer: Optimizer | None) -> list[tuple[Optimizer | None, list[Weight]]]:
        """The weights to judge now: the optimizer's, and once in a step those that nothing updates."""
        model, clock = self.context.model, self.clock
        groups: list[tuple[Optimizer | None, list[Weight]]] = []
        if optimizer is not None:
            groups.append((optimizer, model.listed_by(optimizer)))
        if self._stopped_at < clock.step:
            served = {w for o in clock.optimizers if clock.has_stepped(o) for w in model.listed_by(o)}
            rest = [weight for weight in self._health.current if weight not in served]
            for idle in clock.optimizers if rest else ():
                listed = set(model.listed_by(idle))
                groups.append((idle, [weight for weight in rest if weight in listed]))
                rest = [weight for weight in rest if weight not in listed]
            groups.append((None, rest))
        return [group for group in groups if group[1]]

    def _judge(self, step: Step, optimizer: Optimizer | None) -> None:
        health, groups = self._health, self._groups(optimizer)
        health.has_suspects = health.has_suspects and self._stopped_at == self.clock.step
        for owner, weights in groups:
            explosion = health.update(self.clock.step, weights, self.is_clipped)
            if explosion is not None and (owner is optimizer or optimizer is None):
                self.session.add_finding(diagnose.explosion(step, explosion, weights, health))
        if health.has_suspects:
            self._explain_stalls(step, groups, at_end=False)

    def _explain_stalls(
        self, step: Step, groups: Iterable[tuple[Optimizer | None, list[Weight]]], at_end: bool
    ) -> None:
        health = self._health
        for owner, weights in groups:
            now = stalls.Circumstances(
                owner, owner is not None and self.clock.has_stepped(owner), self.called, at_end
            )
            dead, still = health.dead(weights, at_end), health.still(weights, at_end)
            findings = list(stalls.dead_gradients(step, dead, health)) if dead else []
            for finding in (*findings, *stalls.still_weights(step, still, health, now)):
                self.session.add_finding(finding)

    # Stops

    def _stop(self, step: Step, number: int, alone: bool = False) -> None:
        session, is_first = self.session, self._stopped_at < number
        if not self._stopped_at:
            session.settings.rank, session.settings.world_size = ranks.place()
        if self._sketched != len(step.weights):
            self._sketched = len(step.weights)
            step.sketch()
        norms: dict[str, Any] = {w.series: vitals.norm or 0.0 for w, vitals in self._health.current.items()}
        series = {**self._losses, **norms}
        session.connection.record(number, series)
        if self._dump is not None:
            self._dump.history.record(number, series)
        self._save(step, number, is_first)
        self._stopped_at = number
        session.stop(number, step, only_if_hit=not is_first, alone=alone)
        self._is_inspected = self._is_inspected or session.was_stopped
        if is_first and not alone:
            step.remember_parameters(session.watchpoints.values(), self._is_inspected)

    def _save(self, step: Step, number: int, is_first: bool) -> None:
        if self._dump is not None and (self.session.news or (is_first and self._dump.wants(number))):
            try:
                step.save(self._dump, number, self.session.findings)
            except OSError as error:
                warn(f"cannot write the dump ({error}). No more steps will be saved.")
                self._dump = None

    # Endings

    def after_exception(self, failure: Failure, recording: Recording, is_in_call: bool) -> None:
        """`recording` ends with the call that raised or, if none did, with the latest result."""
        number, step = self.clock.upcoming, self._make_step(recording)
        step.is_sharded = ranks.shard_count(recording.modules, step.weights.values()) > 0
        trace = step.trace_calls() if recording.entries and not step.is_sharded else None
        finding = diagnose.origin_before_failure(step, trace, number, self._last_update) if trace else None
        if finding is not None and self._was_finite:
            self.session.add_finding(finding)
        self.session.add_finding(diagnose.exception(failure, trace if is_in_call else None, number))
        if step.is_sharded:
            step.recording = Recording(())
        self._stop(self._step if self._is_held and self._step else step, number, alone=True)
        self._step = None

    def close(self) -> None:
        step, clock = self._step, self.clock
        try:
            if step is not None and not self.session.connection.is_closed:
                step.is_sharded, step.recording = False, Recording(()) if step.is_sharded else step.recording
                self._stopped_at = 0
                groups = [g for o in clock.optimizers if clock.has_stepped(o) for g in self._groups(o)[:1]]
                self._explain_stalls(step, [*groups, *self._groups(None)], at_end=True)
                if self._overflows.length > 1:
                    self._doubt_overflows(step)
                if clock.passes >= _FEW_PASSES:
                    self._blame_idle_optimizers()
                self._save(step, clock.step, is_first=False)
        finally:
            self._step = None
            self.session.close()
