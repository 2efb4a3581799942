"""Takes gradients through the job's live graph, and leaves no mark.

Autograd's engine would run the job's hooks, so each node's formula is called directly, which also frees
nothing.
"""

from __future__ import annotations

import heapq
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Optional

import torch
from torch import Tensor

from ...graph.nodes import Value
from ...readings import Experiments, Support
from ..observe.state import autocast_as
from ..tensors import autograd_nodes

Edge = tuple[int, int]  # the number of an autograd node, and which of its operator's outputs
Gradients = list[Optional[Tensor]]

_BUILT_IN = re.compile(r"\w+Backward\d|CopySlices|CopyBackwards")
_COLLECTIVE = re.compile(r"All(Reduce|Gather|ToAll)|ReduceScatter|WaitTensor")
_PASSES_ON = {"_DDPSinkBackward", "BackwardHookFunctionBackward"}
_OBSTACLES = {
    "CompiledFunctionBackward": "the model is compiled",
    "CheckpointFunctionBackward": "the model recomputes its activations",
}


class _Obstacle(Exception):
    pass


def _as_wanted(gradient: Tensor, wanted: Any) -> Tensor:
    """The engine's part: it undoes broadcasts and casts."""
    if gradient.shape != tuple(wanted.shape):
        gradient = gradient.sum_to_size(tuple(wanted.shape))
    return gradient.to(wanted.device, wanted.dtype)


def _spread_within_samples(node: Any, gradient: Tensor) -> Gradients:
    """An image's convolution mixes no samples, and costs much."""
    earlier, index = node.next_functions[0]
    shape = earlier._input_metadata[index].shape
    is_reached = gradient.flatten(1).abs().amax(1).gt(0).to(gradient.dtype)
    return [is_reached.view(-1, *[1] * (len(shape) - 1)).expand(tuple(shape))]


def _formula(node: Any, gradients: list[Tensor]) -> Sequence[Tensor | None]:
    name = type(node).__name__
    if name in _PASSES_ON or "BatchNorm" in name:
        return gradients if name in _PASSES_ON else gradients[:1]
    if name == "ConvolutionBackward0" and gradients[0].ndim > 3 and gradients[0].shape[2] > 1:
        return _spread_within_samples(node, gradients[0]) if node.next_functions[0][0] else []
    if not _BUILT_IN.fullmatch(name) or _COLLECTIVE.search(name) or hasattr(node, "_forward_cls"):
        raise _Obstacle(_OBSTACLES.get(name, f"the model has a backward function of its own, {name}"))
    result = node(*gradients)
    return result if isinstance(result, tuple) else [result]


def _support(gradient: Tensor) -> Support:
    is_reached = gradient.abs() > 0  # which leaves out the NaN of 0 times infinity
    return [
        is_reached.movedim(axis, 0).reshape(size, -1).any(1).nonzero().flatten().tolist()
        for axis, size in enumerate(gradient.shape)
    ]


class GraphExperiments(Experiments):
    def __init__(self, roots: Sequence[Tensor], edges: Mapping[Value, Edge], obstacle: str) -> None:
        """With an `obstacle`, only the loss's last few operators may be gone through."""
        self.obstacle, self._known_obstacle = obstacle, obstacle
        self._roots, self._edges = roots, edges
        nodes = (node for node in autograd_nodes(roots) if not hasattr(node, "variable"))
        self._nodes = {node._sequence_nr(): node for node in nodes}

    def dependence(
        self, output: Value, place: Sequence[int | None], wanted: Sequence[Value]
    ) -> Mapping[Value, Support] | None:
        def fill(seed: Tensor) -> None:
            part = seed[tuple(slice(None) if index is None else index for index in place)]
            ramp = torch.arange(part.numel(), device=seed.device, dtype=torch.float32)
            part.copy_(ramp.mul(1.7).cos().view(part.shape))  # so that no softmax cancels it

        if self._known_obstacle or output not in self._edges:
            return None
        return self._measure(self._edges[output], fill, wanted, _support)

    def shares(self, term: Value) -> Sequence[float] | None:
        root = self._roots[0]
        if len(self._roots) > 1 or root.grad_fn is None:
            return None
        start = (root.grad_fn._sequence_nr(), root.output_nr)
        found = self._measure(start, lambda seed: seed.fill_(1), [term], lambda it: it.flatten().tolist())
        return found.get(term) if found else None

    def _measure(
        self,
        start: Edge,
        fill: Callable[[Tensor], Any],
        wanted: Sequence[Value],
        read: Callable[[Tensor], Any],
    ) -> dict[Value, Any] | None:
        by_edge: dict[Edge, list[Value]] = {}
        for value in wanted:
            if value in self._edges and self._edges[value][0] in self._nodes:
                by_edge.setdefault(self._edges[value], []).append(value)
        found: dict[Value, Any] = {}
        if start[0] not in self._nodes or not by_edge:
            return found
        try:
            with torch.no_grad(), autocast_as(()):
                for edge, gradient in self._walk(start, fill, min(by_edge)[0]):
                    if edge in by_edge and gradient.numel():
                        found.update(dict.fromkeys(by_edge[edge], read(gradient)))
        except _Obstacle as obstacle:
            self.obstacle = str(obstacle)
            return None
        except (RuntimeError, TypeError) as error:  # a formula that works only inside the engine
            self.obstacle = f"a gradient could not be taken ({str(error).splitlines()[0][:80]})"
            return None
        return found

    def _walk(self, start: Edge, fill: Callable[[Tensor], Any], last: int) -> Iterator[tuple[Edge, Tensor]]:
        """Later nodes have higher numbers, so each is met after all that read its results."""

        def zeros(wanted: Any) -> Tensor:
            return torch.zeros(tuple(wanted.shape), dtype=wanted.dtype, device=wanted.device)

        fill(seed := zeros(self._nodes[start[0]]._input_metadata[start[1]]))
        arrived, waiting = {start[0]: {start[1]: seed}}, [-start[0]]
        del seed
        while waiting:
            node, gradients = self._nodes[number := -heapq.heappop(waiting)], arrived.pop(number)
            yield from (((number, index), gradient) for index, gradient in gradients.items())
            edges = [
                (earlier._sequence_nr() if earlier is not None else -1, index)
                for earlier, index in node.next_functions
            ]
            if not any(last <= earlier < number for earlier, _ in edges):
                continue
            given = [
                gradients[at] if at in gradients else zeros(it) for at, it in enumerate(node._input_metadata)
            ]
            for (earlier, index), sent in zip(edges, _formula(node, given)):
                if sent is not None and last <= earlier < number:
                    sent = _as_wanted(sent, self._nodes[earlier]._input_metadata[index])
                    if earlier not in arrived:
                        heapq.heappush(waiting, -earlier)
                    parts = arrived.setdefault(earlier, {})
                    parts[index] = parts[index] + sent if index in parts else sent
