"""Puts FSDP back to rest after a replay that the ranks gave up, perhaps in the middle of a pass."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor


def is_flat(weight: Tensor) -> bool:
    """The first FSDP keeps it as, or in, one flat tensor."""
    return bool(getattr(weight, "_is_flat_param", False) or getattr(weight, "_fsdp_flattened", False))


def _reset_flat(root: Any) -> None:
    """What ends a backward pass, with nothing left for it to hand to the optimizer."""
    for state in root._all_fsdp_states:
        if handle := state._handle:
            handle.flat_param.grad, handle.flat_param._post_backward_called = None, False
            vars(handle.flat_param).pop("_saved_grad_shard", None)
            # It would take memory that was allocated for a gather to hold the whole weights.
            handle.reshard(handle.uses_sharded_strategy)
    sys.modules["torch.distributed.fsdp._runtime_utils"]._post_backward_final_callback(root, root)


def reset(modules: Iterable[Any], unfinished: Sequence[Any]) -> None:
    """`unfinished` has the results of the calls that were completed."""
    owes_backward = False
    for module in modules:
        if type(module).__name__ == "FullyShardedDataParallel" and module._is_root:
            _reset_flat(module)
        elif hasattr(type(module), "_get_fsdp_state") and module._get_fsdp_state()._is_root:
            if hasattr(module, "reset_iter_state"):
                module.reset_iter_state()
            else:
                owes_backward = True
    if owes_backward:  # an older fully_shard comes to rest in no other way
        leaves = torch.utils._pytree.tree_leaves(unfinished)
        if roots := [leaf.sum() for leaf in leaves if isinstance(leaf, Tensor) and leaf.requires_grad]:
            torch.autograd.backward(roots)
