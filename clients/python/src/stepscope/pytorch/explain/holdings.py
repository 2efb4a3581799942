"""Says what takes up a device's memory, from the tensors that are alive. It reads none of their values."""

from __future__ import annotations

import gc
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer

from ...readings import Holdings
from ..tensors import autograd_nodes, find_tensors, is_real, local, storage_of, type_name

_OTHER = "other tensors"


def _saved_by(tensors: list[Tensor]) -> Iterator[Any]:
    """As they are stored: to unpack one would run the job's hooks. Older PyTorch does not show them."""
    for node in autograd_nodes([each for each in tensors if not each._is_view()]):
        for name in dir(node):
            if name.startswith("_raw_saved_"):
                try:
                    saved = getattr(node, name)
                except RuntimeError:  # a backward pass has freed them
                    continue
                for each in saved if isinstance(saved, tuple) else [saved]:
                    yield from find_tensors(getattr(each, "data", None), [])


def _by_purpose(optimizers: Iterable[Optimizer]) -> dict[str, Iterable[Any]]:
    tensors = [each for each in gc.get_objects() if issubclass(type(each), Tensor)]
    weights = [each for each in tensors if isinstance(each, torch.nn.Parameter)]
    states = (state for optimizer in optimizers for state in optimizer.state.values())
    return {
        "weights": weights,
        "gradients": (weight.grad for weight in weights if weight.is_leaf),
        "optimizer state": (tensor for state in states for tensor in find_tensors(state, [])),
        "activations saved for a backward pass": _saved_by(tensors),
        _OTHER: tensors,
    }


def count(optimizers: Iterable[Optimizer]) -> Holdings | None:
    """Of the accelerator that holds the most, or else of the host."""
    seen: set[Any] = set()
    parts: dict[torch.device, Counter[str]] = {}
    others: dict[torch.device, dict[str, list[int]]] = {}
    for purpose, tensors in _by_purpose(optimizers).items():
        for tensor in tensors:
            if tensor is None or torch.nn.parameter.is_lazy(tensor) or not is_real(tensor):
                continue
            tensor = local(tensor)
            if (storage := storage_of(tensor)) is not None and storage not in seen and not tensor.is_nested:
                seen.add(storage)
                parts.setdefault(tensor.device, Counter())[purpose] += storage.nbytes()
                if purpose == _OTHER:
                    kind = f"{type_name(tensor)} {list(tensor.shape)}"
                    others.setdefault(tensor.device, {}).setdefault(kind, []).append(storage.nbytes())
    if not parts:
        return None
    device = max(parts, key=lambda each: (each.type != "cpu", sum(parts[each].values())))
    kind, sizes = max(others.get(device, {}).items(), key=lambda pair: sum(pair[1]), default=("", []))
    if device.type == "cuda":  # its allocator knows of tensors that no Python object leads to
        allocated = torch.cuda.memory_allocated(device)
        parts[device]["tensors inside libraries"] = allocated - sum(parts[device].values())
        parts[device]["unused blocks of the allocator"] = torch.cuda.memory_reserved(device) - allocated
    return Holdings(str(device), dict((+parts[device]).most_common()), kind and f"{len(sizes)} of {kind}")
