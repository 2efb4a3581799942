"""What the values of a failed step show that its exception does not say."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ...findings import counted
from ...graph.causes import Cause
from ...readings import Sighting
from ..observe import samples
from ..observe.call_log import Entry
from ..tensors import is_plain

_TABLES = ("embedding", "embedding_bag")
_IGNORED = -100  # the label that PyTorch's losses pass over
_LOSSES = ("cross_entropy", "nll_loss")


def _first_outside(ids: Tensor, count: int, allowed: int = 0) -> tuple[str, str] | None:
    """As in "50 at [7, 4]", and what is known of its sample. None if all are in range."""

    def is_outside(ids: Tensor) -> Tensor:
        return ((ids < 0) | (ids >= count)) & (ids != allowed)

    if not is_plain(ids) or ids.is_floating_point() or not len(places := is_outside(ids).nonzero()):
        return None
    index = places[0].tolist()
    others = f" (and {len(places) - 1} more)" if len(places) > 1 else ""
    found = samples.find(ids, is_outside)
    return f"{ids[tuple(index)].item()} at {index}{others}", f" {found.sentence}" if found else ""


def index_out_of_range(name: str, operands: Sequence[Tensor], kwargs: dict[str, Any]) -> Cause | None:
    if name in _TABLES and len(operands) > 1:
        ids, table = sorted(operands[:2], key=Tensor.is_floating_point)
        if table.dim() == 2 and (found := _first_outside(ids, len(table))):
            return Cause(
                f"The id {found[0]} is outside a table of {counted(len(table), 'row')}.{found[1]}",
                "Give the table a row for every id, as after adding tokens, or mend the id.",
            )
    if name in _LOSSES and len(operands) > 1 and operands[0].dim():
        classes = operands[0].shape[min(1, operands[0].dim() - 1)]
        if found := _first_outside(operands[1], classes, kwargs.get("ignore_index", _IGNORED)):
            return Cause(
                f"The label {found[0]} is not one of the {classes} classes, which count from 0.{found[1]}",
                "Give the last layer an output for every class, or mend the label.",
            )
    return None


def ignored_labels(entries: Sequence[Entry]) -> Sighting | None:
    """For a loss that is NaN. It needs no replay, since the call log holds the labels."""
    for entry in reversed(entries):
        held = [slot.held for slot in entry.slots if slot.held is not None and entry.is_tracked]
        for labels in held:
            if is_plain(labels) and labels.dtype is torch.int64 and labels.numel():
                # A language model's labels are shifted, so the first of each row counts for nothing.
                counted_ones = labels[..., 1:] if labels.dim() > 1 and labels.shape[-1] > 1 else labels
                if (counted_ones == _IGNORED).all():
                    return Sighting(
                        f"Every label that counts here is {_IGNORED}, which is ignored, so their mean is"
                        " 0/0. Drop such samples, which truncation often makes.",
                        entry.site,
                    )
    return None
