"""Drops a step's update: at a person's word or, for `--on-hit skip`, whenever its gradients are not finite.

Unattended, the ranks need no agreement. Those that share a weight have the same gradient for it.
"""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from torch import Tensor
from torch.optim import Optimizer
from torch.utils.hooks import RemovableHandle

from ..findings import listing
from ..readings import Drop, LastDrop
from ..stderr import warn
from .buffers import Buffers, roots_of
from .explain.step import Step

if TYPE_CHECKING:
    from .loop import Loop

_COPY_SECONDS = 5  # between copies of the buffers, in a job that may pause and has not yet


def _withhold_gradients(optimizer: Optimizer) -> RemovableHandle:
    """An optimizer passes over a tensor with no gradient: no decay, no momentum and no count.

    Afterwards the job gets them back as zeros, since it may read them or add to them.
    """
    tensors: list[Tensor] = [each for group in optimizer.param_groups for each in group["params"]]
    withheld = [(tensor, tensor.grad.detach().zero_()) for tensor in tensors if tensor.grad is not None]

    def give_back(*_: object) -> None:
        for tensor, gradient in withheld:
            tensor.grad = gradient
        withheld.clear()

    hook = optimizer.register_step_post_hook(give_back)  # outside the guard, which may be off by then
    for tensor, _ in withheld:
        tensor.grad = None
    return hook


class Skipping:
    def __init__(self, loop: Loop) -> None:
        self.buffers = Buffers()
        self._loop, self._policy = loop, loop.monitor.settings.policy
        self._dropped = self._in_a_row = 0  # the last such step; and how many led up to it
        self._copied_at = -float(_COPY_SECONDS)
        self._is_following = False
        self._hook: RemovableHandle | None = (
            None  # it cannot remove itself while the optimizer runs its hooks
        )

    def begin(self) -> None:
        """A job that can neither skip nor pause by itself pays nothing."""
        if self._policy.on_hit == "skip" or self._loop.monitor.action() == "pause":
            self.follow()

    def follow(self) -> None:
        if not self._is_following:
            self._is_following = True
            self._loop.before_stop.append(self._consider)

    def obstacle(self, step: Step) -> str:
        pending = self._loop.pending_update()
        if pending is None or step.is_alone:
            return "an exception is ending the job" if step.is_alone else "no update follows this stop"
        if pending[1] is None:
            return "the job updates its weights by hand, with no optimizer"
        if spoiled := pending[0].backward.probe.spoiled_weights():
            return f"NaN or Inf is in the weights already: {listing([each.name for each in spoiled], 2)}"
        return ""

    def drop(self, step: Step, is_routine: bool = False) -> None:
        """The step's later updates, by other optimizers, go the same way."""
        loop, pending = self._loop, self._loop.pending_update()
        assert pending is not None and pending[1] is not None
        number = pending[0].step
        for tensor in step.weights.values():  # they may not be the optimizer's own tensors
            if tensor.grad is not None:
                tensor.grad.detach().zero_()
        self._hook = _withhold_gradients(pending[1])
        if number != self._dropped:
            self.buffers.put_back(roots_of(step), number)
            self._in_a_row = self._in_a_row + 1 if number == self._dropped + 1 else 1
            self._dropped = number
        loop.forget_bad_pass()
        loop.monitor.tell(Drop(number, is_routine))
        loop.monitor.excuse_hits()
        loop.monitor.status.post()

    def _consider(self, step: Step, number: int) -> None:
        pending, monitor = self._loop.pending_update(), self._loop.monitor
        if self._hook is not None:
            self._hook.remove()
            self._hook = None
        if pending is None or pending[1] is None or step.is_alone:
            return
        is_routine = self._policy.on_hit == "skip"
        if number == self._dropped:
            self.drop(step, is_routine)
        elif pending[0].is_finite and pending[0].backward.is_finite:
            self._remember(step, number, is_routine or monitor.session.has_paused)
        elif is_routine and not pending[0].is_finite:
            self._drop_unattended(step, number)

    def _remember(self, step: Step, number: int, is_for_each_step: bool) -> None:
        if is_for_each_step or time.monotonic() - self._copied_at > _COPY_SECONDS:
            self._copied_at = time.monotonic()
            self.buffers.remember(roots_of(step), number)

    def _drop_unattended(self, step: Step, number: int) -> None:
        monitor, in_a_row = self._loop.monitor, self._in_a_row * (number == self._dropped + 1)
        if obstacle := self.obstacle(step):
            self._say(f"step {number} cannot be skipped, since {obstacle}.")
            monitor.is_last_step = True
        elif in_a_row == self._policy.max_skips:
            self._say(f"the last {in_a_row} updates were skipped, and that of step {number} is no better.")
            monitor.tell(LastDrop(number, in_a_row))
            monitor.is_last_step = True
        else:
            self.drop(step, is_routine=True)
            if not in_a_row:
                self._say(f"skipped the update of step {number}, whose gradients were not finite.")

    def _say(self, text: str) -> None:
        if not self._loop.monitor.sender.rank:
            warn(text)
