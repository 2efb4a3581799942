"""What is known of one update: the weights that it changes, its rate, and whether it is finite."""

from __future__ import annotations

import math

from torch import Tensor
from torch.optim import Optimizer

from ..readings import Update
from . import source
from .model import Model
from .observe import reader
from .passes import Pass


def _tensors_of(optimizer: Optimizer) -> list[Tensor]:
    return [tensor for group in optimizer.param_groups for tensor in group["params"]]


def _highest_rate(optimizer: Optimizer) -> float | None:
    rates = [rate for group in optimizer.param_groups if isinstance(rate := group.get("lr"), (int, float))]
    return max(rates) if rates else None


def meet(model: Model, optimizer: Optimizer) -> None:
    """It steps, though no backward pass has been seen to reach its tensors."""
    known = {id(tensor) for tensor in model.known_tensors()}
    has_gradients = [tensor for tensor in _tensors_of(optimizer) if tensor.grad is not None]
    holds_copies = bool(has_gradients) and known.isdisjoint(map(id, has_gradients))
    model.note_optimizer(optimizer, ()).holds_copies = holds_copies


def applies_finite(model: Model, optimizer: Optimizer | None, made: Pass | None, is_bad: bool) -> bool:
    """Only where there is doubt are the gradients read again."""
    if optimizer is None:
        harmed = made.backward.harmed if made else ()
        return made is None or not harmed or math.isfinite(made.probe.norm_now(harmed))
    is_unseen = model.optimizers[optimizer].holds_copies and not (made and made.fed)
    return not (is_bad or is_unseen) or math.isfinite(reader.gradient_norm(_tensors_of(optimizer)))


def skips_itself(optimizer: Optimizer, made: Pass) -> bool:
    """A fused optimizer is told of an overflow, and other libraries' look for one under a loss scale."""
    is_foreign = not type(optimizer).__module__.startswith("torch.optim")
    return getattr(optimizer, "found_inf", None) is not None or (is_foreign and bool(made.backward.scale))


def describe(step: int, optimizer: Optimizer | None, made: Pass, is_finite: bool, is_first: bool) -> Update:
    """`is_first` is for the first of the step's updates."""
    model, trainable = made.step.context.model, made.step.roster.trainable
    own = trainable
    update = Update(step, made.backward, own, is_finite=is_finite)
    if optimizer is not None:
        about = update.optimizer = model.optimizers[optimizer]
        about.updates += 1
        update.rate, update.stack = _highest_rate(optimizer), source.stack()
        if about.holds_copies:
            own = [each for each in own if each.optimizer in (None, about)]
        elif (listed := model.listed_by(optimizer)) != own:
            own = list(filter(set(trainable).__contains__, listed))
        for weight in own:
            weight.optimizer = about
        if is_first and len(own) != len(trainable):
            others = [it for it in trainable if not (it.optimizer and it.optimizer.updates)]
            update.left_out = others
            for weight in others:
                weight.updated_at = step
    update.weights = own
    for weight in own:
        weight.updated_at = step
    return update
