"""Follows the training loop from the hooks' events, and turns it into readings for the monitor."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.optim import Optimizer

from ..debugger.dump import Dump
from ..monitor import Monitor, Terminated
from ..places import Stack
from ..progress.stopwatch import DEVICE, OURS
from ..readings import Backward, Clipping, DeviceFailure, Leftovers, Skip, Update, Updated
from . import passes, source, updates
from .endings import Fatal
from .explain import ranks
from .explain.live import Tracing
from .explain.probe import StepProbe
from .explain.step import Context, Step
from .model import Model
from .observe import reader
from .observe.call_log import LoggedCalls
from .observe.call_logger import CallLogger
from .observe.clock import Clock
from .observe.habits import Habits
from .observe.phases import Phases
from .observe.scaling import Scaled
from .observe.setup import describe_optimizer, measure_device
from .observe.waits import Waits
from .passes import Pass
from .paused import Paused
from .profiling import Profiling
from .roster import Rosters
from .saving import Saving
from .tensors import address_of

_PASSES_TO_TAKE_OVER = 8  # by another thread, while the one that we follow makes none
_MOST_OPTIMIZERS = 8


class Loop:
    def __init__(
        self,
        monitor: Monitor,
        model: Model,
        habits: Habits,
        waits: Waits,
        dump: Dump | None,
        on_termination: Callable[[], None],
    ) -> None:
        self.monitor, self.clock = monitor, Clock()
        self.context = Context(monitor.session.graph, model)
        self.has_failed = False
        self.before_stop: list[Callable[[Step, int], None]] = []  # given the step and its number
        self._model, self._saving, self._on_termination = model, Saving(monitor, dump), on_termination
        monitor.status.measure_device = measure_device
        self.tracing, self.phases, self.habits = Tracing(model), Phases(), habits
        self.waits, self.stopwatch = waits, monitor.reporter.stopwatch
        habits.loop = waits.loop = self
        monitor.reporter.stalls.framework = waits
        self.profiling = Profiling(monitor)
        self._rosters, self._is_sharded = Rosters(model), False
        self._logger: CallLogger | None = None  # of the thread that we follow
        self._choosing = threading.Lock()
        self._passed_over = 0
        self._last: Pass | None = None
        self._bad: Pass | None = None  # one that was not finite, until we know what became of it
        self._update: Update | None = None  # under way
        self._losses: dict[str, float] = {}
        self._rates: dict[str, float] = {}
        self._passes = self._turns = self._stopped_at = self._sketched = 0
        monitor.session.program = self.program = Paused(self, self._saving)
        for optimizer in model.optimizers:
            self.clock.add(optimizer)

    def begin(self) -> None:
        if not self.monitor.has_begun:
            self.monitor.begin(*ranks.place())
            self.program.skipping.begin()

    def add_optimizer(self, optimizer: Optimizer, stack: Stack) -> None:
        self._model.note_optimizer(optimizer, stack)
        self.clock.add(optimizer)

    # Threads

    def count_calls(self) -> int:
        return self._logger.log.serial + self._logger.rollouts.calls if self._logger else 0

    def is_followed(self, logger: CallLogger) -> bool:
        return self._logger in (logger, None)

    def follow(self, logger: CallLogger) -> bool:
        """One thread at a time, from a backward pass to its update."""
        with self._choosing:
            other = self._logger
            is_mid_step = other is not None and (other.is_muted or self.clock.passes > 0 or self._update)
            if other is not logger and is_mid_step:
                self._passed_over += 1
                if (other is not None and other.is_muted) or self._passed_over < _PASSES_TO_TAKE_OVER:
                    self.monitor.note_gap("several threads train at once, and only one is watched at a time")
                    return False
            self._logger, self._passed_over = logger, 0
            return True

    # Backward passes

    @property
    def has_work_before_backward(self) -> bool:
        return (
            not self.monitor.has_begun or self._bad is not None or self.phases.is_early or self.tracing.is_on
        )

    @property
    def has_open_pass(self) -> bool:
        """One whose gradients await their update."""
        return self._last is not None or self._bad is not None

    def before_backward(self) -> None:
        self.begin()
        self._settle(is_step_over=True)

    def look_closely(self, roots: Sequence[Tensor]) -> None:
        """Before a backward pass, in the first steps of a phase or in one that was traced."""
        number = self.clock.upcoming
        if self.phases.is_early:
            self.monitor.tell(Leftovers(number, self.phases.leftovers(), source.stack()))
        obstacle = "the weights are sharded" * self._is_sharded
        if inspection := self.tracing.inspect(roots, number, self.phases.current, obstacle):
            self.monitor.tell(inspection._replace(batch_size=self.habits.loaders.latest.batch_size))

    def after_backward(self, logged: LoggedCalls, roots: Sequence[Tensor], scaled: Scaled | None) -> None:
        clock = self.clock
        self._passes += 1
        clock.wake(lambda: passes.reached(logged, roots))
        step = self._make_step(logged)
        weights = step.roster.trainable_of(step.weights)
        if not weights:
            return
        uses_float16 = logged.uses_float16 or step.roster.has_float16
        if not roots[0].is_cpu:
            self.stopwatch.switch(DEVICE)  # the read waits until that has caught up
        every = reader.SAMPLE_ALL_EVERY  # this pass may be of the clock's step, or of the next
        samples_all = clock.step < every or (clock.step + 1) % every < 2 or self.phases.is_early
        reading, step.root, loss, scale = passes.read(weights, roots, scaled, uses_float16, samples_all)
        if self.stopwatch.phase != OURS:
            self.stopwatch.switch(OURS)
        step.scale = scale or 1.0
        fed, has_moved = reader.take_in(weights, reading, step.scale)
        if clock.note_pass(lambda optimizer: not fed.isdisjoint(self._model.listed_by(optimizer)), has_moved):
            self._turns, self._losses = 0, {}
        series = f"loss_{self._turns + 1}" if self._turns else "loss"
        self._losses[series] = self._losses.get(series, 0.0) + loss

        probe = StepProbe(step, self.monitor, self.tracing)
        trainable = step.roster.trainable
        backward = Backward(clock.step, loss, trainable, probe, scale=scale, stack=logged.loss_site)
        backward.may_overflow = bool(scale) or uses_float16
        backward.has_peers = self.monitor.sender.world_size > 1
        backward.has_rollouts = self._logger is not None and self._logger.rollouts.has_any
        backward.discarded = 0 if clock.has_updated else clock.clearings
        if not math.isfinite(backward.norm):
            backward.harmed = passes.find_harmed(step, roots, clock.has_optimizer)
            backward.may_overflow = backward.may_overflow or passes.computes_in_float16(roots)
        backward.trace = self.tracing.take(weights, bool(backward.harmed) and math.isfinite(loss))
        self._last, self._is_sharded = Pass(step, probe, backward, fed), step.is_sharded
        self.phases.note_pass(trainable[0], logged.site)
        self.habits.note_pass(clock.step, logged, fed, probe)
        backward.phase, backward.epoch_length = self.phases.current, self.habits.loaders.latest.length
        if not backward.is_finite and (
            self._bad is None or self.habits.stages.prefers(logged, self._bad.step.logged)
        ):
            self._bad = self._last
        self.monitor.tell(backward)
        if clock.is_by_hand and not self.awaits_write:
            probe.knows_applied_gradients = False
            self.before_update(None)

    def after_derived(self, optimizer: Optimizer, logged: LoggedCalls, roots: Sequence[Tensor]) -> None:
        """The job has got its gradients from torch.autograd.grad."""
        self.before_backward()
        self.clock.engage(optimizer)
        self.after_backward(logged, roots, None)

    def _make_step(self, logged: LoggedCalls) -> Step:
        # Other leaves are inputs whose gradient the job wants, unless it updates plain tensors by hand.
        modules = [module for module, _ in logged.module_calls]
        takes_any = not self.clock.has_optimizer and not modules
        leaves = [leaf for leaf in logged.leaves if takes_any or isinstance(leaf, torch.nn.Parameter)]
        direct = [each for each in self.clock.active if not self._model.optimizers[each].holds_copies]
        roster, weights = self._rosters.find(modules, leaves, direct)
        spread = ranks.shard_count(modules, weights.values())
        return Step(self.context, logged, roster, weights, str(self._passes), spread)

    def after_clearing(self) -> None:
        last = self._last
        if last is not None and self.clock.passes and not last.was_cleared:
            last.was_cleared = True
            self.clock.clearings += 1
        self._settle(is_step_over=False)

    def _settle(self, is_step_over: bool) -> None:
        """Says what became of a pass that was not finite, once nothing more can."""
        bad = self._bad
        if bad is None:
            return
        harmed = bad.backward.harmed
        may_be_applied = not math.isfinite(bad.probe.norm_now(harmed)) if harmed else not bad.was_updated
        if may_be_applied and not (is_step_over and bad.was_updated):
            return
        self._bad = None
        bad.step.is_interrupting = True
        self.tracing.note_turn(None)
        self.monitor.tell(Skip(bad.backward, bad.was_updated))
        if not bad.was_updated:  # a skipped update counts as a step
            skipped = [
                each for each in self.clock.active if not bad.fed.isdisjoint(self._model.listed_by(each))
            ]
            for optimizer in skipped:
                self.clock.note_update(optimizer)
            self.clock.note_update(None)
            self._turns += 1
            self._stop(bad.step)

    def forget_pass(self) -> None:
        if not self.clock.passes:
            self._last = None

    # Clipping

    def is_gradient(self, tensors: Sequence[Tensor]) -> bool:
        gradients = (tensor.grad for tensor in self._model.known_tensors() if tensor is not None)
        return not set(map(address_of, tensors)).isdisjoint(
            address_of(it) for it in gradients if it is not None
        )

    def note_clipping(self, limit: float) -> None:
        if not self.phases.is_early or self.clock.is_by_hand:
            return
        last, scale = self._last, 1.0
        waiting = [weight for weight in last.fed if not weight.updated_at] if last else []
        if last and waiting and (factor := last.backward.scale) and last.backward.is_finite:
            unscaled = math.hypot(*(weight.norm or 0.0 for weight in waiting))
            scale = factor if last.probe.norm_now(waiting) > math.sqrt(factor) * unscaled else 1.0
        is_in_time = self._update is not None or self.clock.passes > 0 or bool(waiting)
        self.monitor.tell(Clipping(self.clock.step, limit, is_in_time, scale, source.stack()))

    # Updates

    @property
    def awaits_write(self) -> bool:
        """With no optimizer, only a write to a weight shows that a bad gradient is being applied."""
        bad = self._bad
        return bad is not None and bool(bad.backward.harmed) and not bad.was_updated and self.clock.is_by_hand

    def before_write(self, written: Sequence[Tensor]) -> None:
        weights = self._bad.step.weights.values() if self._bad else ()
        if not set(map(address_of, written)).isdisjoint(map(address_of, weights)):
            self.before_update(None)

    def before_update(self, optimizer: Optimizer | None) -> None:
        clock, made = self.clock, self._bad or self._last
        if optimizer is not None and (not self._passes or clock.has_had_turn(optimizer)):
            return
        if optimizer is not None and not clock.is_engaged(optimizer):
            updates.meet(self._model, optimizer)
        is_finite = updates.applies_finite(self._model, optimizer, made, self._bad is not None)
        if not is_finite and optimizer is not None and made and updates.skips_itself(optimizer, made):
            return
        is_fresh = clock.passes > 0
        if clock.note_update(optimizer):
            self._turns, self._losses = 0, {"loss": list(self._losses.values())[-1]}
        if made is None:
            return
        made.was_updated, made.probe.optimizer = True, optimizer
        self.tracing.note_turn(optimizer)
        is_first = self._stopped_at < clock.step
        update = self._update = updates.describe(clock.step, optimizer, made, is_finite, is_first)
        if optimizer is not None:
            self._note_settings(optimizer, update)
        self.monitor.tell(update)
        if self.phases.is_new:
            self.phases.is_new = False
            self.tracing.note_phase(optimizer)
        made_at = self.habits.loaders.latest.made_at
        for each in self.habits.replicas.digests(clock.step, made.step.logged, made.step.weights, made_at):
            self.monitor.sender.outbox.put_digest(each)
        self._turns += is_fresh
        try:
            self._stop(made.step)
        except BaseException:  # the update will not happen
            self._update = self._bad = self._last = None
            raise
        if optimizer is None:
            self.phases.note_update(update.step, update.weights)
            self._update = self._last = None
            self.profiling.end_step(update.step)

    def pending_update(self) -> tuple[Update, Optimizer | None] | None:
        """At a stop: the update that comes after it, if one does."""
        made = self._bad or self._last
        return (self._update, made.probe.optimizer) if self._update and made else None

    def forget_bad_pass(self) -> None:
        """We have dropped its update, so there is no waiting to see what the job does with it."""
        self._last, self._bad = self._bad or self._last, None

    def after_update(self, optimizer: Optimizer) -> None:
        update, last, clock = self._update, self._last, self.clock
        if update is None or update.optimizer is not self._model.optimizers.get(optimizer):
            return
        self.monitor.tell(Updated(update))
        self.phases.note_update(update.step, update.weights)
        self._update = None
        if last is not None and all(map(last.fed.isdisjoint, map(self._model.listed_by, clock.waiting))):
            self._last = None  # and with it the batch and the model
        self.profiling.end_step(update.step)

    def _note_settings(self, optimizer: Optimizer, update: Update) -> None:
        """For the history: those of the first few optimizers, and the rates of this step's."""
        if update.optimizer and update.optimizer.updates == 1:
            if len(known := self.monitor.status.fields.get("optimizers", [])) < _MOST_OPTIMIZERS:
                self.monitor.status.fields["optimizers"] = [*known, describe_optimizer(optimizer)]
        if update.rate is not None and self._turns < _MOST_OPTIMIZERS:
            self._rates[f"learning_rate_{self._turns + 1}" if self._turns else "learning_rate"] = update.rate

    # Stops

    def _stop(self, step: Step, number: int = 0, alone: bool = False) -> None:
        monitor, number = self.monitor, number or self.clock.step
        is_first, self._stopped_at = self._stopped_at < number, number
        if self._sketched != len(step.weights):
            self._sketched = len(step.weights)
            step.sketch()
        if not alone:
            norms = dict(zip(step.roster.series, [weight.norm or 0.0 for weight in step.roster.trainable]))
            monitor.reporter.phase_of_job = self.phases.current
            monitor.reporter.loader_at = self.habits.loaders.latest.made_at
            sample = monitor.record(number, self._losses, norms, self._rates)
            if self._saving.is_possible:
                self.context.recorder.record(sample)
        self._saving.consider(step, number, is_first)
        for act in self.before_stop:
            act(step, number)
        try:
            monitor.stop(number, step, is_first=is_first, alone=alone)
        except Terminated:
            self.profiling.close()
            self.tracing.stop()
            self._on_termination()
            raise
        if is_first and not alone:
            step.remember_parameters(monitor.session.watchpoints.values(), monitor.session.has_paused)

    # Endings

    def after_exception(self, fatal: Fatal) -> None:
        monitor, raised, logged, bad = self.monitor, fatal.raised, fatal.raised.logged, self._bad
        is_training = monitor.has_begun or logged.module_calls or logged.roots or fatal.worker_signal
        if not is_training or monitor.is_closed:
            return
        self.has_failed = True
        self.begin()
        if (
            bad is not None
            and not bad.was_updated
            and not bad.backward.may_overflow
            and not raised.is_in_call
        ):
            step, number, self._bad = bad.step, bad.backward.step, None  # the job's own check has met it
        else:
            step, number = self._make_step(logged), self.clock.upcoming
        step.is_alone, step.watches_calls = True, raised.is_in_call
        if not fatal.would_recur:
            step.logged = LoggedCalls(())
        probe = StepProbe(step, monitor, self.tracing)
        monitor.tell(reading := fatal.describe(number, probe, monitor, self.waits.oom_kills))
        if not isinstance(reading, DeviceFailure):  # nothing on it can be read, so a stop would show nothing
            self._stop(step, number, alone=True)

    def after_broken_device(self, error: BaseException) -> None:
        """A read of ours was the first to wait for the kernel. The job's next call will fail too."""
        self.has_failed, text = True, " ".join(str(error).split())
        self.begin()
        self.monitor.tell(DeviceFailure(self.clock.upcoming, type(error).__name__, text, source.stack()))

    def close(self) -> None:
        self.profiling.close()
        bad, self._bad, self._last, self._update = self._bad, None, None, None
        self.tracing.stop()
        if bad is not None and not self.monitor.is_closed:
            bad.step.is_interrupting = True
            self.monitor.tell(Skip(bad.backward, bad.was_updated))
        if self.monitor.has_begun and not self.monitor.is_closed:
            self.habits.close(
                self.clock.step, StepProbe(self._make_step(LoggedCalls(())), self.monitor, self.tracing)
            )
        self.monitor.status.steps = max(self.monitor.status.steps, self.clock.step * bool(self._passes))
        self.monitor.close()
        self._saving.close()
