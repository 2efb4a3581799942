"""What a person can do with a paused PyTorch job, beyond reading its tensors."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from torch.nn import Module

from ..debugger import frames, summaries
from ..debugger.frames import Frame
from ..debugger.program import Program
from ..findings import Level
from . import checkpoint
from .buffers import roots_of
from .explain.step import Step
from .saving import Saving
from .skipping import Skipping
from .variables import Variables, describe_own

if TYPE_CHECKING:
    from .loop import Loop


class Paused(Program):
    def __init__(self, loop: Loop, saving: Saving) -> None:
        self.skipping = Skipping(loop)
        self._loop, self._saving = loop, saving

    def note_exception(self, error: BaseException) -> None:
        """It is ending the process."""
        self._saving.raised_in = frames.of_traceback(error.__traceback__)

    def forget_exception(self) -> None:
        """A notebook lives on, and needs the memory of those frames."""
        self._saving.raised_in = []

    def frames(self, step: Step) -> list[Frame]:
        if step.is_alone:
            return self._saving.raised_in
        return Variables(step, self._loop.monitor).replay() + frames.of_stack()

    def describe_frames(self, step: Step) -> list[dict[str, Any]]:
        return summaries.describe_frames(self.frames(step), describe_own)

    def has_fault(self) -> bool:
        return any(it.level is not Level.NOTE and not it.secondhand for it in self._loop.monitor.findings)

    def skip_obstacle(self, step: Step) -> str:
        self.skipping.follow()
        return self.skipping.obstacle(step)

    def skip(self, step: Step) -> None:
        if not self.skipping.obstacle(step):
            self.skipping.drop(step)

    def is_sharded(self, step: Step) -> bool:
        return step.is_sharded

    def save(self, step: Step, path: str) -> str:
        loop, model = self._loop, step.context.model
        holders = [weight.holder() for each in loop.clock.active for weight in model.listed_by(each)]
        roots = [*roots_of(step), *(model.root_of(each) for each in holders if isinstance(each, Module))]
        roots, number = list(dict.fromkeys(roots)), max(loop.monitor.status.steps, 1)
        clean = list(self.skipping.buffers.clean(roots, number))
        return checkpoint.write(path, roots, loop.clock.active, clean, number - 1, step.is_sharded)
