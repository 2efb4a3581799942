"""What detectors are told of a job: plain numbers, and a probe for the questions that cost something."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from .graph.nodes import Node, Samples, Trace, Value
from .places import Stack


@dataclass(eq=False)
class Schedule:
    name: str
    made_at: Stack
    period: int = 0  # steps to its lowest rate, if it rises again after that
    steps: int = 0
    stepped_at: Stack = ()


@dataclass(eq=False)
class Optimizer:
    name: str
    made_at: Stack = ()
    number: int = 0  # in the order in which they were made, from 1
    updates: int = 0
    schedule: Schedule | None = None
    holds_copies: bool = False  # of the weights, as in float32, and it is those that it updates
    is_implied: bool = False  # it stands for whatever the program does between steps, which is not seen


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
    made_at: Stack = ()
    optimizers_before: int = 0  # how many had been made by then


class Outlier(NamedTuple):
    """An element of a batch that is far larger than all those of the other samples."""

    value: float
    place: tuple[int, ...]
    others: float  # the largest size among those
    tensor: str  # as in "a float32 [32] input of mse_loss"
    stack: Stack
    samples: Samples | None = None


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

    def trace_gradients(self) -> None:
        """From now on, a trace is to have the backward pass too, which doubles its cost."""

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

    def spoiled_statistic(self) -> tuple[str, Stack] | None:
        """The name of a running mean or variance that is not finite, and where its layer was made."""
        return None

    def outlier(self) -> Outlier | None:
        return None

    def change(self, weights: Sequence[Weight], since_start: bool = False) -> float:
        """How far the last update moved the matrices among them, as a share of their size."""
        return 0.0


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
    has_rollouts: bool = False  # a model makes the data, as in reinforcement learning
    trace: Trace | None = None
    phase: int = 0  # it changes when other models, or another line, make the pass
    epoch_length: int = 0  # in batches, if a loader says

    def __post_init__(self) -> None:
        self.norms = [weight.norm or 0.0 for weight in self.weights]
        self.norm = math.hypot(*self.norms)  # of all the gradients

    @property
    def is_finite(self) -> bool:
        return math.isfinite(self.loss) and not self.harmed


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

    @property
    def norm(self) -> float:
        """Of its weights' gradients."""
        if self.weights is self.backward.weights:
            return self.backward.norm
        return math.hypot(*[weight.norm for weight in self.weights if weight.norm])


class Updated(NamedTuple):
    update: Update


class End(NamedTuple):
    """The job is ending."""


class Skip(NamedTuple):
    """What a pass made that was not finite has been kept from the weights."""

    backward: Backward
    was_updated: bool  # all the same, with gradients that were finite or had been mended


class Drop(NamedTuple):
    """We have dropped an update, at a person's word or for `--on-hit skip`."""

    step: int
    is_routine: bool  # unattended, so the next such update is only counted


class LastDrop(NamedTuple):
    """`--on-hit skip` has dropped as many updates in a row as it may, and this one is no better."""

    step: int
    in_a_row: int


class Failure(NamedTuple):
    """An exception is ending the process."""

    step: int
    name: str
    text: str
    stack: Stack
    probe: Probe
    is_in_call: bool  # a replay will meet it again


class DeviceFailure(NamedTuple):
    """A kernel has failed on the device, and a later call has learnt of it."""

    step: int
    name: str
    text: str
    stack: Stack


class Holdings(NamedTuple):
    """What takes up a device's memory."""

    device: str
    parts: Mapping[str, int]  # bytes, by what they are for
    commonest: str = ""  # of the other tensors, as in "200 of float32 [64, 1000]"


class Exhaustion(NamedTuple):
    """An exception is ending the process because a device's memory is used up."""

    step: int
    name: str
    text: str
    stack: Stack
    holdings: Holdings | None


# Readings of the first steps of each phase

Support = Sequence[Sequence[int]]  # for each axis of a tensor, the indices at which something is not zero


class Experiments:
    """Gradients through the job's own graph, taken so that the job cannot tell."""

    obstacle = "the framework cannot measure it"  # why the last one gave None

    def dependence(
        self, output: Value, place: Sequence[int | None], wanted: Sequence[Value]
    ) -> Mapping[Value, Support] | None:
        """What the elements of `output` at that place depend on. None in `place` is a whole axis.

        Batch normalisation is taken to keep its samples apart.
        """
        return None

    def shares(self, term: Value) -> Sequence[float] | None:
        """The weight that each element of a term has in the loss."""
        return None


class Inspection(NamedTuple):
    """A traced forward pass has ended, and its backward pass is about to begin."""

    step: int
    phase: int
    nodes: Sequence[Node]  # those that lead to the loss, as they ran
    outputs: Sequence[Value]  # of the outermost modules
    experiments: Experiments
    batch_size: int = 0  # if a loader says


class Leftovers(NamedTuple):
    """The gradients that are there before a backward pass."""

    step: int
    norms: Mapping[Weight, float]  # of those that are not zero, and are the tensors that were last applied
    stack: Stack


# Readings of what a job does around its steps


class Clipping(NamedTuple):
    step: int
    limit: float
    is_in_time: bool  # there are gradients that have yet to be applied
    scale: float  # the loss scale that is still in them, or 1
    stack: Stack


class Load(NamedTuple):
    """Weights were loaded with no insistence that they fit."""

    model: int  # tells one module from another
    name: str
    wanted: Sequence[str]  # the keys of its parameters
    missing: Sequence[str]
    offered: int  # keys
    unexpected: Sequence[str]
    stack: Stack


@dataclass(eq=False)
class Mode:
    """Whether a model is in training mode. The same object stands for it throughout."""

    name: str
    affected: Sequence[str] = ()  # the kinds of layer in it that the mode changes
    is_training: bool = True
    set_at: Stack = ()
    was_evaluated: bool = False  # since its mode was set
    has_blank_statistics: bool = False  # a batch normalisation has never gathered any


class Training(NamedTuple):
    """These models had a part in a backward pass."""

    step: int
    modes: Sequence[Mode]
    stack: Stack


class Evaluation(NamedTuple):
    """Between two backward passes, a model ran in training mode with no gradient."""

    step: int
    mode: Mode
    calls: int
    repeats_input: bool  # one of them had the input of another, or of the last backward pass
    stack: Stack
    scored_at: Stack | None  # where its output was compared with the truth, if it was


class Dropped(NamedTuple):
    """The job looked at a loss that was not finite, and made no backward pass from it."""

    step: int
    value: float
    stack: Stack  # of the call that made it
    checked_at: Stack
    sighting: Sighting | None
    trace: Trace | None
    probe: Probe


class Metric(NamedTuple):
    """Between two backward passes, one line read NaN that came from a model."""

    step: int
    nans: int
    reads: int
    is_loss: bool  # or the model's own output was not finite
    stack: Stack
    sighting: Sighting | None
    probe: Probe


class Retention(NamedTuple):
    """A line's result from each of the last steps is still alive, and with it its graph."""

    step: int
    steps: int
    stack: Stack
    holder: str = ""  # the variable that keeps them, if it is not the result itself
    held_at: Stack = ()


class Epoch(NamedTuple):
    """A loader's batches are being trained on. It is told at one of the first steps of each pass over it."""

    step: int
    loader: int  # tells one from another
    length: int  # in batches, or 0
    shuffles: bool
    order: int | None  # a digest of the first indices
    sampler_epoch: int | None  # what set_epoch gave
    batches: Sequence[int]  # digests of the first ones
    workers: int
    draws: Mapping[
        str, Sequence[int]
    ]  # for each generator that workers drew from, digests of its first states
    stack: Stack
    made_at: Stack


class Reseeding(NamedTuple):
    """The first backward pass since the job set its seed."""

    step: int
    optimizer: Optimizer | None
    seed: int
    batch: int  # a digest, or 0 if no random numbers went into it
    stack: Stack


class Replica(NamedTuple):
    """How this rank's model is tied to the others'."""

    is_wrapped: bool  # by a library that is to keep them equal
    is_bypassed: bool  # the last pass did not go through that wrapper
    is_unsynced: bool  # the job has told the wrapper not to exchange gradients
    outsiders: Sequence[str]  # weights that are trained with the wrapper's, and are not in it
    stack: Stack  # of the forward pass
    wrapped_at: Stack
    data_at: Stack  # where the loader was made


class Comparison(NamedTuple):
    """What the server has seen of one digest, over the steps for which it had every rank's."""

    name: str  # weights, outsiders or batch
    equal_steps: int
    is_equal: bool  # at the latest
    since_step: int  # and at all since this one
    streak: int  # how many those are
    last_step: int
    rank: int  # one that differs from another


class Pace(NamedTuple):
    """What the last few steps were like."""

    step: int
    steps: int
    seconds: float  # of the middle one
    phases: Mapping[str, float]  # the same for each: data, forward, backward, update, other, wait and device
    phase_of_job: int
    loader_at: Stack


class Lag(NamedTuple):
    """The server has found that the other ranks wait for these, of which this one is the slowest."""

    since_step: int
    step: int
    ranks: str  # such as "0, 2-5"
    phase: str  # in which it loses the most
    own: Mapping[str, float]  # seconds of each phase
    usual: Mapping[str, float]
    stack: Stack  # where it was seen most often in that phase


class Hang(NamedTuple):
    """The server has found that the job is stuck. It is told on the sending thread."""

    number: int
    cause: str | None  # deadlock, idle or collective; None once the job has gone on
    seconds: float
    groups: Sequence[Mapping[str, Any]]  # as in docs/api/jobs.md, with how a silent one was `seen_as`
    group_count: int
    world_size: int


class WorkerDeath(NamedTuple):
    """A signal has ended a loader's worker, and the exception about that ends the process."""

    step: int
    signal: str
    is_out_of_memory: bool
    stack: Stack  # the worker's own, if it could be had
    raised_at: Stack


class Departure(NamedTuple):
    """The first rank to have left the job."""

    rank: int
    step: int
    is_lost: bool  # it did not say goodbye


class Disconnection(NamedTuple):
    """An exception is ending the process because another rank has failed, or has not come in time."""

    step: int
    name: str
    text: str
    stack: Stack
    departure: Departure | None
