"""Debugging for NumPy, JAX and any other framework: the loop names its tensors, or has its step watched."""

from __future__ import annotations

import atexit
import sys
import traceback
from collections.abc import Callable, Sequence
from typing import Any, SupportsFloat, TypeVar, cast

from .findings import Finding, Level
from .graph.nodes import clean_name
from .guard import Guard
from .history import exits
from .loops.named import NamedStep
from .loops.steps import Steps
from .monitor import Monitor
from .places import Stack, choose_frames
from .readings import Failure, Probe
from .settings import Settings
from .stderr import warn

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])
_LONGEST_TEXT = 1000  # of an exception


def _caller() -> Stack:
    frame = sys._getframe(2)
    return ((frame.f_code.co_filename, frame.f_lineno),)


class Job:
    """A training job under the debugger. Name each step's tensors, then call `step` before the update.

    For JAX, `watch` does without that. Wherever a tensor is taken, so is a pytree of them.

    Arguments that are left out come from STEPSCOPE_JOB, STEPSCOPE_ADDRESS, STEPSCOPE_TOKEN,
    STEPSCOPE_ON_HIT and STEPSCOPE_FAIL_ON. With `wait`, the job stops at step 0 until it is told to go on.
    """

    def __init__(
        self,
        name: str | None = None,
        *,
        address: str | None = None,
        on_hit: str | None = None,
        fail_on: str | None = None,
        token: str | None = None,
        wait: bool = False,
        rank: int = 0,
        world_size: int = 1,
    ) -> None:
        if not 0 <= rank < world_size:
            raise ValueError(f"rank {rank} is outside a world of {world_size}")
        settings = Settings.resolve(name, address, token, on_hit, fail_on, wait).ask_server()
        self._guard = Guard(self._give_up, lambda _: self._monitor.close())
        self._monitor = Monitor(settings, self._guard)
        self._steps = Steps(self._monitor, self._guard, rank, world_size)
        self._model = self._steps.new_model(())
        self._named = NamedStep({}, self._model)
        self._exits = exits.calls()
        atexit.register(self.close)

    def __enter__(self) -> Job:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._monitor.status.fields.setdefault("status", exits.status_of(error))
        if isinstance(error, Exception) and self._monitor.has_begun and not self._monitor.is_closed:
            self._guard.run(self._report_exception, error)
        self.close()

    @property
    def findings(self) -> Sequence[Finding]:
        return self._monitor.findings

    def watch(self, train_step: F) -> F:
        """Wraps a function that jax.jit, jax.pmap or nnx.jit made. Each call of the result is a step.

        The function runs as it was compiled. If a result is not finite, the finding names the primitive.
        """
        from .jax.watched import Watched

        return cast(F, Watched(train_step, self._steps, _caller()))

    def parameter(self, name: str, value: T) -> T:
        """Names a parameter as this step uses it, such as "fc1.weight", and returns it."""
        self._named.add_parameter(name, value)
        return value

    def tensor(self, name: str, value: T, *inputs: object, op: str | None = None) -> T:
        """Names the result of an operator, such as "fc1/relu", and returns it.

        Slashes make scopes, and the backward pass belongs under "Gradients/". `inputs` are the tensors
        that it was computed from, or their names. `op` is its type, by default the name's last part.
        """
        segments = [clean_name(segment) for segment in name.split("/")]
        self._named.add_tensor("/".join(segments), op or segments[-1], _caller(), value, inputs)
        return value

    def gradient(self, parameter: object, value: T, *inputs: object) -> T:
        """Gives the gradient of a parameter, which may be given by its name, and returns it."""
        self._named.add_gradient(parameter, _caller(), value, inputs)
        return value

    def report(self, kind: str, name: str, headline: str, detail: str = "", *, level: str = "error") -> None:
        """Adds a finding of your own to this step, about the tensor or parameter of that name."""
        finding = Finding(kind, Level(level), self._steps.count + 1, name, headline, detail, _caller())
        self._guard.run(self._add_finding, finding)

    def step(self, loss: SupportsFloat | None = None, **series: SupportsFloat) -> None:
        """Ends a step, and returns when the job may go on. Raises Terminated if it may not.

        The loss, each gradient's norm and any further `series` go to the flight recorder. One that is
        named `learning_rate` or `lr` is taken for that. After a watched call, this adds to the call's step.
        """
        named, self._named = self._named, NamedStep(self._named.parameters(), self._model)
        self._exits.clear()  # the job has caught it
        values = {name: float(value) for name, value in series.items()}
        if loss is not None:
            values = {"loss": float(loss), **values}
            named.set_loss(loss, _caller())
        self._guard.run(self._end_step, named, values, _caller())

    def close(self) -> None:
        atexit.unregister(self.close)
        self._monitor.status.ending = SystemExit(*self._exits[0]) if self._exits else None
        self._guard.run(self._monitor.close)

    def _give_up(self, reason: str) -> None:
        warn(f"{reason}. The job trains on, unwatched.")
        self._monitor.note_gap(reason)

    def _add_finding(self, finding: Finding) -> None:
        self._steps.begin()
        self._monitor.log.add(finding)
        self._monitor.publish()

    def _report_exception(self, error: Exception) -> None:
        frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
        name, text, stack = type(error).__name__, str(error)[:_LONGEST_TEXT], choose_frames(frames[::-1])
        self._monitor.tell(Failure(self._steps.count + 1, name, text, stack, Probe(), is_in_call=False))

    def _end_step(self, named: NamedStep, series: dict[str, float], stack: Stack) -> None:
        steps, optimizer = self._steps, self._model.optimizer
        steps.begin()
        is_addition, steps.was_watched = steps.was_watched, False
        steps.count += not is_addition
        optimizer.made_at = optimizer.made_at or stack
        backward = named.read(steps.count, series.get("loss", 0.0), stack)
        if backward.weights or not is_addition:  # a watched call's loss has been judged
            self._monitor.tell(backward)
            self._monitor.tell(steps.update(self._model, backward, series, is_finite=backward.is_finite))
        steps.end(named, series, backward.weights)
