"""What detectors are told of a job: plain numbers, and a probe for the questions that cost something."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .graph.nodes import Trace
from .places import Stack


@dataclass(eq=False)
class Optimizer:
    name: str
    made_at: Stack = ()
    has_stepped: bool = False
    holds_copies: bool = False  # of the weights, as in float32, and it is those that it updates


class Weight:
    """A parameter. The same object stands for it from step to step."""

    __slots__ = (
        *("__weakref__", "dtype", "has_moved", "is_matrix", "name"),
        *("norm", "optimizer", "size", "still_since", "still_updates"),
    )

    def __init__(self, name: str, shape: Sequence[int] = (), dtype: str = "float32") -> None:
        self.name, self.dtype = name, dtype
        self.size, self.is_matrix = math.prod(shape), len(shape) > 1
        self.optimizer: Optimizer | None = None  # the one that lists it
        self.norm: float | None = None  # of its gradient after the latest backward pass, if it has one
        # A sample of its elements has not changed in this many updates, the first of which was at that step.
        self.still_updates = self.still_since = 0
        self.has_moved = False


class Circumstances(NamedTuple):
    """What else is known of a weight."""

    rate: float | None = None  # its learning rate
    resolution: float = 0.0  # the gap between neighbouring numbers at its largest element
    container: str = ""  # "list" or "dict", if its layer is kept in a plain one
    is_untrained: bool = False  # it has its initial values, and its layer is in training mode
    may_have_copy: bool = False  # an optimizer updates tensors that belong to no layer


class Sighting(NamedTuple):
    """A tensor at hand that is not finite. It need not be the origin."""

    sentence: str
    stack: Stack


class Probe:
    """Questions about the job as it is now. A framework answers those that it can."""

    def replay(self) -> Trace:
        """Runs the forward pass again, which only an error justifies."""
        return Trace(failure="it was not recorded")

    def may_replay(self, kind: str) -> bool:
        """For a warning of this kind: whether it stops the job, so that a replay is as good as asked for."""
        return False

    def trace_next_step(self) -> None:
        """Asks for `Backward.trace`, which runs nothing twice but is slow. Repeated requests may wait."""

    def first_sighting(self) -> Sighting | None:
        return None

    def spoiled_weights(self) -> Sequence[Weight]:
        """Those with a NaN or a positive infinity."""
        return ()

    def gradient_norm(self, weights: Sequence[Weight]) -> float | None:
        """After whatever the job has done to the gradients since the backward pass. None if unknown."""
        return None

    def fingerprint(self, weight: Weight) -> int | None:
        """It changes if any element does."""
        return None

    def circumstances(self, weight: Weight) -> Circumstances:
        return Circumstances()


@dataclass
class Backward:
    """A backward pass has ended. The loss scale has been divided out of the loss and the norms."""

    step: int
    loss: float
    weights: Sequence[Weight]  # all that are trainable
    probe: Probe
    harmed: Sequence[Weight] = ()  # those to which it gave a gradient that is not finite
    scale: float | None = None  # the loss scale, where one was seen
    may_overflow: bool = False  # the loss is scaled or float16 is used, so a skipped update is routine
    discarded: int = 0  # earlier passes whose gradients were cleared, while no optimizer has ever stepped
    stack: Stack = ()  # of the call that made the loss
    has_peers: bool = False
    trace: Trace | None = None

    @property
    def is_finite(self) -> bool:
        return math.isfinite(self.loss) and not self.harmed

    @property
    def norm(self) -> float:
        """Of all the gradients."""
        return math.hypot(*[weight.norm for weight in self.weights if weight.norm])


@dataclass
class Update:
    """Weights are about to be updated."""

    step: int
    backward: Backward  # the last pass or, if one was not finite, that one
    weights: Sequence[Weight]
    optimizer: Optimizer | None = None  # None if the program does it by hand
    left_out: Sequence[Weight] = ()  # once in each step: those that no optimizer has ever updated
    is_finite: bool = True  # the gradients, as they are applied
    rate: float | None = None  # the highest of the optimizer's
    stack: Stack = ()


class Skip(NamedTuple):
    """What a pass made that was not finite has been kept from the weights."""

    backward: Backward
    was_updated: bool  # all the same, with gradients that were finite or had been mended


class Failure(NamedTuple):
    """An exception is ending the process."""

    step: int
    name: str
    text: str
    stack: Stack
    probe: Probe
    is_in_call: bool  # a replay will meet it again
