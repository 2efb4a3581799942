"""What the history keeps of PyTorch's side of a job."""

from __future__ import annotations

from typing import Any

import torch
from torch.optim import Optimizer

_MOST_VALUES = 8  # of one setting, over the groups of parameters


def _plain(value: object) -> object:
    """None for a tensor, since reading one may wait for its device."""
    if isinstance(value, tuple) and len(value) <= _MOST_VALUES:
        return [_plain(each) for each in value]
    is_plain = isinstance(value, float) or (isinstance(value, int) and abs(value) < 2**53)
    return value if is_plain else None


def describe_optimizer(optimizer: Optimizer) -> dict[str, Any]:
    """A setting in which its groups differ is a list."""
    settings: dict[str, Any] = {"type": type(optimizer).__name__}
    groups = [{**group, "lr": group.get("initial_lr", group.get("lr"))} for group in optimizer.param_groups]
    for name in map(str, getattr(optimizer, "defaults", None) or ["lr"]):
        plain = (_plain(group.get(name)) for group in groups)
        values = [*{repr(value): value for value in plain if value is not None}.values()][:_MOST_VALUES]
        if values:
            settings[name] = values if values[1:] else values[0]
    return settings


def measure_device() -> dict[str, float]:
    """In MiB. It reads the allocator's own counter, and waits for nothing."""
    return {"device_memory": torch.cuda.memory_allocated() / 2**20} if torch.cuda.is_initialized() else {}  # type: ignore[no-untyped-call]
