"""`save FILE`: the weights and the optimizers' state as they are before the step's update."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module
from torch.optim import Optimizer

from ..findings import counted, listing
from ..private_files import open_private
from .explain.ranks import place
from .model import descendants, unwrapped
from .tensors import address_of, find_tensors, is_finite, is_readable, local, substitute


def _shards_of(root: Module) -> dict[str, Any]:
    """Under FSDP, state_dict would call on the other ranks."""
    members = ((path, {**it._parameters, **it._buffers}) for it, path in descendants(root).items())
    return {
        f"{path}.{key}".lstrip("."): local(tensor).detach()
        for path, tensors in members
        for key, tensor in tensors.items()
        if tensor is not None
    }


def _one_or_all(key: str, states: list[Any]) -> dict[str, Any]:
    return {key: states[0]} if len(states) == 1 else {f"{key}s": states}


def write(
    path: str,
    roots: Sequence[Module],
    optimizers: Sequence[Optimizer],
    clean_buffers: Sequence[tuple[Tensor, Tensor]],
    steps: int,
    is_sharded: bool,
) -> str:
    """`steps` is how many are complete. Returns what to tell the person who asked."""
    if not roots:
        raise ValueError("the step has called no module, so there is no state_dict to save")
    models = [_shards_of(root) if is_sharded else unwrapped(root).state_dict() for root in roots]
    mended = {
        (address_of(buffer), buffer.shape): value for buffer, value in clean_buffers if not is_finite(buffer)
    }
    for state in models:
        tensors = {name: it for name, it in state.items() if isinstance(it, Tensor)}
        state.update({name: mended.get((address_of(it), it.shape), it) for name, it in tensors.items()})
    weights = {name: it for root in roots for name, it in root.named_parameters() if is_readable(it)}
    if spoiled := [name for name, it in weights.items() if not is_finite(it)]:
        raise ValueError(f"there are no clean weights to save, since NaN or Inf is in {listing(spoiled, 2)}")
    # ZeroRedundancyOptimizer has only this rank's part, in the optimizer that it wraps.
    own = [vars(each).get("optim", each) for each in optimizers]
    states = [substitute(each.state_dict(), Tensor, local) for each in own]
    content = {**_one_or_all("model", models), **_one_or_all("optimizer", states), "step": steps}
    path += f".rank{place()[0]}" * is_sharded
    try:
        with open(path, "xb", opener=open_private) as file:
            try:
                torch.save(content, file)
            except BaseException:
                os.unlink(path)
                raise
    except FileExistsError:
        raise ValueError(f"{path} exists, and is left as it is") from None
    is_sound = all(is_finite(it) for state in states for it in find_tensors(state, []) if is_readable(it))
    what = f"{counted(len(models), 'model')} and {counted(len(states), 'optimizer')}"
    return f"Saved {what}, as after step {steps}, to {path}." + " An optimizer's state has NaN or Inf." * (
        not is_sound
    )
