"""Follows the stages of a pipeline, whose passes begin and end with tensors from other ranks.

A stage frees its output once that is sent, and later begins its backward pass at an edge of the graph. Some
schedules also split that pass in two, and never call `backward`.
"""

from __future__ import annotations

import math
import sys
import weakref
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import torch
import torch.distributed as dist
from torch import Tensor
from torch.autograd.graph import GradientEdge

from .. import private
from ..tensors import find_tensors, is_finite, storage_of
from . import reader
from .call_log import LoggedCalls
from .call_logger import current
from .patches import Arguments, End, Function, Keywords, Patches, argument

_received: weakref.WeakSet[Any] = weakref.WeakSet()  # storages


class Released(Tensor):
    """Stands for a root of which only the place in the graph is left. Its value is zero."""

    __torch_function__ = private.no_torch_function
    grad_fn: Any = None
    is_leaf, output_nr = True, 0

    @classmethod
    def on(cls, device: torch.device) -> Released:
        return torch.zeros((), device=device).as_subclass(cls)


def _root_at(edge: GradientEdge) -> Tensor:
    node: Any = edge.node
    root: Released | None = node.metadata.pop((Released, edge.output_nr), None)
    if root is None:
        root = Released.on(node._input_metadata[edge.output_nr].device)
    root.grad_fn, root.output_nr, root.is_leaf = node, edge.output_nr, False
    return root


def roots_of(given: Any) -> list[Tensor]:
    """What `backward` was given to begin at."""
    items = given if type(given) in (tuple, list) else [given]
    return find_tensors([_root_at(each) if type(each) is GradientEdge else each for each in items], [])


def was_received(tensor: Tensor) -> bool:
    return bool(_received) and storage_of(tensor) in _received


def _has_received_harm(tensors: Iterable[Tensor | None]) -> bool:
    return any(each is not None and was_received(each) and not is_finite(each) for each in tensors)


def _follows_origin(logged: LoggedCalls) -> bool:
    """The NaN began in the forward pass of an earlier stage."""
    return _has_received_harm(slot.held for entry in logged.entries for slot in entry.slots)


def _is_nearer_origin(later: LoggedCalls, earlier: LoggedCalls) -> bool:
    """Backward passes go from the last stage to the first. The first whose input was finite made the NaN."""
    return (
        _follows_origin(earlier) and not _follows_origin(later) and _has_received_harm(later.root_gradients)
    )


class SplitPass(NamedTuple):
    logged: LoggedCalls
    roots: list[Tensor]


class Stages:
    def __init__(self) -> None:
        self._latest: SplitPass | None = None  # since the last update
        self._suspect: SplitPass | None = None  # one that was not finite
        self._taken = 0  # the id of the suspect's calls, once the loop has them
        self._follows_splits = False

    def install(self, patches: Patches) -> None:
        def receiving(_: Function, args: Arguments, __: Keywords) -> None:
            _received.update(filter(lambda each: each is not None, map(storage_of, find_tensors(args, []))))
            stage = sys.modules.get("torch.distributed.pipelining.stage")  # which is slow to import
            if stage is not None and not self._follows_splits:
                self._follows_splits = True
                patches.wrap(stage, "stage_backward_input", self._to_inputs, current)
                patches.wrap(stage, "stage_backward_weight", self._to_weights, current)

        # get_gradient_edge calls this, under whichever name the job has imported that.
        patches.wrap(torch.autograd.graph, "_get_grad_fn_or_grad_acc", self._releasing, current)
        if dist.is_available():
            patches.wrap(dist.ProcessGroup, "recv", receiving)

    def take(self) -> SplitPass | None:
        """At an update: the split pass that best stands for the step."""
        chosen, self._taken = self._suspect or self._latest, id(self._suspect and self._suspect.logged)
        self._suspect = self._latest = None
        return chosen

    def prefers(self, later: LoggedCalls, earlier: LoggedCalls) -> bool:
        """Which to explain, of two passes that were not finite. A rank may have several stages."""
        is_split = id(later) == self._taken  # and so of a later stage than the first, whose passes are whole
        return _is_nearer_origin(later, earlier) or (is_split and not _follows_origin(later))

    def _releasing(self, _: Function, args: Arguments, __: Keywords) -> None:
        """The graph holds a stand-in, so the call log keeps the calls for as long as the graph lives."""
        tensor, logger = args[0], current.logger
        if logger and isinstance(tensor, Tensor) and not tensor.is_leaf and not private.inside_functorch():
            node: Any = tensor.grad_fn
            root = node.metadata[Released, tensor.output_nr] = Released.on(tensor.device)
            logger.log.add_stand_in(tensor, root)

    def _to_weights(self, *_: object) -> End | None:
        return current.logger.stand_aside() if current.logger else None

    def _to_inputs(self, _: Function, args: Arguments, kwargs: Keywords) -> End | None:
        logger = current.logger
        if logger is None or logger.is_muted:
            return None
        outputs = argument(args, kwargs, 0, "stage_outputs_or_loss")
        seeds: Sequence[Any] = argument(args, kwargs, 1, "output_grads") or [None] * len(outputs)
        pairs = [pair for pair in zip(outputs, seeds) if getattr(pair[0], "requires_grad", pair[0])]
        roots = roots_of([output for output, _ in pairs])
        logged = logger.take(roots, [seed for _, seed in pairs], False)
        losses = [root.detach() if root.numel() == 1 else Released.on(root.device) for root in roots]
        come_back = logger.stand_aside()

        def end(returned: Any, error: BaseException | None) -> None:
            come_back(None, None)
            logger.note_outcome(error, logged)
            if error is None and losses:
                self._note_split(SplitPass(logged, losses), find_tensors(returned[0], []))

        return end

    def _note_split(self, split: SplitPass, gradients: Sequence[Tensor]) -> None:
        self._latest, suspect = split, self._suspect
        if not math.isfinite(sum(filter(None, reader.norms_of([*gradients, *split.roots])))):
            if suspect is None or _is_nearer_origin(split.logged, suspect.logged):
                self._suspect = split
