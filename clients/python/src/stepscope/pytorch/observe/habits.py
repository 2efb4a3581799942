"""Hooks on what a job does around its steps: loading, clipping, scheduling, seeding and switching modes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from torch.nn import Module
from torch.nn.parallel import DistributedDataParallel
from torch.optim import lr_scheduler
from torch.utils.data import dataloader
from torch.utils.data._utils import fetch

from ...places import Stack
from ...readings import Load, Probe, Reseeding, Schedule
from .. import source
from ..model import Model, Weight
from .call_log import CallLog, Entry, LoggedCalls
from .call_logger import current
from .loaders import Loaders
from .modes import Modes
from .numbers import Numbers
from .patches import Arguments, Begin, End, Function, Keywords, Patches, argument
from .pipelines import Stages
from .replicas import Replicas
from .retention import Retentions
from .sightings import batch_of, digest

if TYPE_CHECKING:
    from ..loop import Loop

_CLIPPERS = {
    "clip_grad_norm_": "max_norm",
    "clip_grad_value_": "clip_value",
    "clip_grads_with_norm_": "max_norm",
}


def _is_training_thread() -> bool:
    return current.logger is not None and not current.logger.is_muted


def _after(part: Callable[[Any, Arguments, Keywords], None]) -> Begin:
    """`part` gets what the call returned, and its arguments."""

    def begin(_: Function, args: Arguments, kwargs: Keywords) -> End | None:
        is_heard = _is_training_thread()
        return (lambda returned, error: None if error else part(returned, args, kwargs)) if is_heard else None

    return begin


class Habits:
    loop: Loop  # it changes after a fork, while what is known here still holds

    def __init__(self, model: Model) -> None:
        self.loaders, self.replicas = Loaders(self._tell), Replicas(model, self._tell)
        self._modes, self._numbers = Modes(model, self._tell), Numbers(self._tell)
        self._retentions, self._model = Retentions(self._tell), model
        self.stages = Stages()
        self._seeding: tuple[int, Stack] | None = None

    def _tell(self, reading: object) -> None:
        self.loop.monitor.tell(reading)

    def install(self, patches: Patches) -> None:
        iterator = dataloader._BaseDataLoaderIter
        for owner, name, begin in (
            *((torch.nn.utils, name, self._clipping) for name in _CLIPPERS),
            (Module, "load_state_dict", _after(self._loaded)),
            (lr_scheduler.LRScheduler, "step", self._scheduling),
            (lr_scheduler.ReduceLROnPlateau, "step", self._scheduling),
            (DistributedDataParallel, "__init__", _after(self._wrapped)),
            (
                dataloader.DataLoader,
                "__init__",
                _after(lambda _, args, __: self.loaders.note_loader(args[0])),
            ),
            (iterator, "__init__", _after(self._iterating)),
            (iterator, "_reset", _after(self._iterating)),
            (iterator, "_next_index", _after(lambda got, args, _: self.loaders.note_indices(args[0], got))),
            (iterator, "__next__", _after(lambda got, args, _: self.loaders.note_batch(args[0], got))),
            (fetch._MapDatasetFetcher, "fetch", lambda *_: self.loaders.begin_fetch()),
            (torch.random, "manual_seed", _after(self._seeded)),
        ):
            patches.wrap(owner, name, begin)
        patches.replace(torch, "manual_seed", torch.random.manual_seed)  # one function, so that it pickles
        patches.wrap(Module, "train", self._switching, current)
        self.stages.install(patches)

    # Hooks

    def _clipping(self, function: Function, args: Arguments, kwargs: Keywords) -> None:
        limit = argument(args, kwargs, 1, _CLIPPERS.get(function.__name__, "max_norm"))
        if _is_training_thread() and isinstance(limit, (int, float)):
            self.loop.note_clipping(limit)

    def _loaded(self, outcome: Any, args: Arguments, kwargs: Keywords) -> None:
        if hasattr(outcome, "missing_keys"):
            model, offered = args[0], argument(args, kwargs, 1, "state_dict")
            missing, unexpected = list(outcome.missing_keys), list(outcome.unexpected_keys)
            wanted = [name for name, _ in model.named_parameters()] if missing else []
            self._tell(
                Load(
                    id(model), type(model).__name__, wanted, missing, len(offered), unexpected, source.stack()
                )
            )

    def _scheduling(self, _: Function, args: Arguments, __: Keywords) -> None:
        scheduler, optimizer = args[0], getattr(args[0], "optimizer", None)
        about = (
            self._model.optimizers.get(optimizer) if isinstance(optimizer, torch.optim.Optimizer) else None
        )
        if about is not None:
            name, stack = type(scheduler).__name__, source.stack()
            if about.schedule is None or about.schedule.name != name:  # its constructor makes the first step
                period = scheduler.T_max if type(scheduler) is lr_scheduler.CosineAnnealingLR else 0
                about.schedule = Schedule(name, stack, int(period))
            about.schedule.steps += 1
            about.schedule.stepped_at = stack

    def _wrapped(self, _: object, args: Arguments, __: Keywords) -> None:
        self.replicas.note_wrapper(args[0], source.stack())

    def _iterating(self, _: object, args: Arguments, kwargs: Keywords) -> None:
        if not argument(
            args, kwargs, 2, "first_iter"
        ):  # the constructor's reset, after the workers were forked
            self.loaders.note_iterator(args[0], argument(args, kwargs, 1, "loader"))

    def _seeded(self, *_: object) -> None:
        self._seeding = (torch.initial_seed(), source.stack())

    def _switching(self, _: Function, args: Arguments, __: Keywords) -> End | None:
        logger = current.logger
        if logger is None or logger.is_muted:
            return None
        self._modes.note_switch(args[0], source.stack())
        return logger.stand_aside()

    # From the call logger

    def note_call(self, log: CallLog, entry: Entry, args: Arguments, returned: Any) -> None:
        if entry.is_tracked and self._retentions.is_looking:
            self._retentions.note_call(entry, args)
        self._modes.note_call(log, entry, args, returned)
        if self._modes.is_evaluating and current.logger is not None:
            current.logger.rollouts.note_other_work()
            current.logger.tells_functions = True

    def note_read(self, log: CallLog, tensor: Tensor, read: Any) -> None:
        self._numbers.note_read(log, tensor, read, self.loop.clock, self.loop.tracing.trace_to)

    def note_write(self, name: str, written: Sequence[Tensor], args: Arguments, kwargs: Keywords) -> None:
        if name in ("clamp_", "clip_") and self.loop.is_gradient(written):
            bounds = [abs(each) for each in (*args[1:], *kwargs.values()) if isinstance(each, (int, float))]
            self.loop.note_clipping(max(bounds, default=0))

    # From the loop

    def note_pass(self, step: int, logged: LoggedCalls, fed: set[Weight], probe: Probe) -> None:
        self._numbers.flush(step, logged, probe)
        self._modes.note_pass(step, logged, fed)
        self._retentions.note_pass(step)
        if current.logger is not None:
            current.logger.tells_functions = self._retentions.is_looking
        self.loaders.note_pass(step)
        if self._seeding is not None:
            (seed, stack), self._seeding = self._seeding, None
            optimizer = next((weight.optimizer for weight in fed if weight.optimizer), None)
            draws = any(entry.is_random for entry in logged.entries)
            batch = digest([tensor for _, tensor in batch_of(logged)]) if draws else 0
            self._tell(Reseeding(step, optimizer, seed, batch, stack))

    def close(self, step: int, probe: Probe) -> None:
        self._numbers.flush(step, LoggedCalls(()), probe)
        self._modes.flush(step)
