"""What is known of one backward pass: its loss, and which weights it reached and harmed."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence

import torch
from torch import Tensor

from ..readings import Backward
from .explain.probe import StepProbe
from .explain.step import Step
from .model import Weight
from .observe import reader
from .observe.call_log import LoggedCalls
from .observe.scaling import Scaled
from .tensors import autograd_nodes


@dataclasses.dataclass
class Pass:
    step: Step
    probe: StepProbe
    backward: Backward
    fed: set[Weight]
    was_updated: bool = False
    was_cleared: bool = False


def read(
    weights: dict[Weight, Tensor],
    roots: Sequence[Tensor],
    scaled: Scaled | None,
    uses_float16: bool,
    samples_all: bool,
) -> tuple[reader.Reading, float, float, float | None]:
    """The reading, the sum of the roots, the loss, and the loss scale."""
    extras = [each for each in scaled if isinstance(each, Tensor)] if scaled else ()
    reading = reader.read(weights, [*roots, *extras], samples_all)
    root, more = sum(reading.scalars[: len(roots)]), reading.scalars[len(roots) :]
    if scaled is not None:
        factor = more[-1] if isinstance(scaled.factor, Tensor) else float(scaled.factor)
        if scaled.is_loss_scale(factor, uses_float16):
            return reading, root, root / factor if scaled.loss is None else more[0], factor
    # Roots that are activations may hold the -inf of a mask.
    is_loss = math.isfinite(root) or all(each.numel() == 1 for each in roots)
    return reading, root, root if is_loss else 0.0, None


def reached(logged: LoggedCalls, roots: Sequence[Tensor]) -> set[int]:
    """The ids of the parameters that had a part in it."""
    leaves = [node.variable for node in autograd_nodes(roots) if hasattr(node, "variable")]
    modules = [module for module, entry in logged.module_calls if entry.grad_enabled]
    return set(
        map(id, [*leaves, *logged.leaves, *(each for module in modules for each in module.parameters())])
    )


def find_harmed(step: Step, roots: Sequence[Tensor], has_optimizer: bool) -> list[Weight]:
    """A gradient that nothing applies or clears may be left over from long ago."""
    ids, is_any_applied = reached(step.logged, roots), not has_optimizer or step.context.model.has_copies
    return [
        weight
        for weight, tensor in step.roster.trainable_of(step.weights).items()
        if not math.isfinite(weight.norm or 0.0) and id(tensor) in ids
        if weight.optimizer or is_any_applied
    ]


def computes_in_float16(roots: Sequence[Tensor]) -> bool:
    kinds = (each.dtype for node in autograd_nodes(roots) for each in getattr(node, "_input_metadata", ()))
    return torch.float16 in kinds
