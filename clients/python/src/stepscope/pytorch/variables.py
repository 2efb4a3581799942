"""The user's frames at a PyTorch step. Those of the forward pass have returned, so a replay shows them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module
from torch.optim import Optimizer

from ..debugger import frames, summaries
from ..debugger.frames import Frame
from ..findings import Level
from ..graph.nodes import Node
from ..monitor import Monitor
from .explain.step import Step
from .tensors import extremes, is_plain, is_readable, local, type_name

_PIECE = 1 << 22  # elements that are measured at once, so that little memory is needed
_MOST_MEASURED = 1 << 28


def _measure(tensor: Tensor) -> tuple[tuple[float, float] | None, int, int]:
    low, high, nans, infs = torch.inf, -torch.inf, 0, 0
    for piece in torch.split(tensor.detach().flatten(), _PIECE):
        if piece.is_floating_point():
            piece = piece if piece.element_size() > 1 else piece.float()
            nans, infs = nans + int(piece.isnan().sum()), infs + int(piece.isinf().sum())
            piece = piece[piece.isfinite()]
        if piece.numel():
            least, most = extremes(piece)
            low, high = min(low, least), max(high, most)
    return (low, high) if low <= high else None, nans, infs


def describe_own(value: Any) -> str | None:
    kind = type(value)
    if issubclass(kind, Tensor):
        part = local(value)
        has_values = is_plain(part) and (is_readable(part) or not part.is_floating_point())
        figures = _measure(part) if has_values and part.numel() <= _MOST_MEASURED else (None, 0, 0)
        text = summaries.describe_array(type_name(value), value.shape, *figures)
        return (
            text + f", on {part.device}" * (not part.is_cpu) + ", of this rank's shard" * (part is not value)
        )
    if issubclass(kind, Module):
        return f"{kind.__name__}, in {'training' if vars(value)['training'] else 'eval'} mode"
    if issubclass(kind, Optimizer):
        rates = dict.fromkeys(group.get("lr") for group in vars(value)["param_groups"])
        return ", ".join([kind.__name__, *(f"lr {rate:.6g}" for rate in rates if isinstance(rate, float))])
    return str(value) if kind in (torch.dtype, torch.device, torch.Size) else None


class Variables:
    """Of one stop. Make it outside the replay."""

    def __init__(self, step: Step, monitor: Monitor) -> None:
        blamed = [it.name for it in monitor.findings if it.level is not Level.NOTE and not it.secondhand]
        nodes = {node.name: node for node in step.trace().nodes}
        node = next((nodes[name] for name in reversed(blamed) if name in nodes), None)
        # Sharded ranks can only replay together.
        self._operator = (node.forward or node).name if node and not step.is_sharded else ""
        self._step, self._outside = step, frames.depth()
        self._inner: list[dict[str, Any]] | None = None

    def note_node(self, node: Node) -> None:
        """From inside a replay. The tensors are summed up at once, so that none is kept alive."""
        if node.name == self._operator and self._inner is None:
            self._inner = summaries.describe_frames(frames.of_replay(self._outside), describe_own)

    def describe(self, raised_in: Sequence[Frame]) -> list[dict[str, Any]]:
        inner = [] if raised_in else self._inner or []
        return inner + summaries.describe_frames(raised_in or frames.of_stack(), describe_own)

    def replay(self) -> list[Frame]:
        found: list[Frame] = []

        def observe(node: Node, *_: object) -> None:
            if node.name == self._operator and not found:
                found.extend(frames.of_replay(self._outside))

        if self._operator:
            self._step.replay(observe)
        return found
