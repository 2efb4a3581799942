"""This process's place among the ranks, and what ranks that share sharded weights must do together."""

from __future__ import annotations

import datetime
import math
import os
import sys
from collections.abc import Iterable
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor
from torch.nn import Module

from .sentinel import Reading

_PATIENCE = datetime.timedelta(seconds=15)


def place() -> tuple[int, int]:
    """The rank, and the size of the world."""
    if dist.is_available() and dist.is_initialized():
        return dist.get_rank(), dist.get_world_size()
    if "TORCHELASTIC_RUN_ID" in os.environ:
        return int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    return 0, 1


def shard_count(modules: Iterable[Module], weights: Iterable[Tensor]) -> int:
    """Over how many ranks the weights are spread, or 0 if each rank has them whole."""
    if "torch.distributed.tensor" not in sys.modules and "torch.distributed.fsdp" not in sys.modules:
        return 0
    for weight in weights:
        if type(weight) is not torch.nn.Parameter and hasattr(weight, "device_mesh"):
            return int(weight.device_mesh.size())
    for module in modules:
        if type(module).__name__ == "FullyShardedDataParallel":
            return place()[1]
    return 0


class Shards:
    """Sharded ranks can replay a step only all at once. They pool their readings, and so judge alike."""

    def __init__(self) -> None:
        self._everyone_attached: bool | None = None

    def meet(self, occasion: str) -> bool:
        """Whether every rank has come here. All get the same answer, even one that comes too late."""
        if not dist.is_initialized() or self._everyone_attached is False:
            return False
        store: Any = dist.distributed_c10d._get_default_store()
        count, verdict = f"stepscope/{occasion}/count", f"stepscope/{occasion}/verdict"
        if store.add(count, 1) == dist.get_world_size():
            return bool(store.compare_set(verdict, "", "all") == b"all")
        try:
            store.wait([verdict], _PATIENCE)
        except RuntimeError:
            return bool(store.compare_set(verdict, "", "some") == b"all")
        return bool(store.get(verdict) == b"all")

    def pool(self, reading: Reading, spread: int, device: torch.device) -> tuple[Reading, bool]:
        """The reading with the norms of whole gradients, and whether every rank's loss is finite."""
        if self._everyone_attached is None:
            self._everyone_attached = spread == place()[1] and self.meet(f"attached/{len(reading.norms)}")
        if not self._everyone_attached:
            return reading, math.isfinite(reading.loss)
        rows = [[(norm or 0.0) * (norm or 0.0), norm is not None] for norm in reading.norms]
        table = torch.tensor([*rows, [reading.loss, 0]], dtype=torch.float64, device=device)
        dist.all_reduce(table)
        *sums, (loss, _) = table.tolist()
        norms = [math.sqrt(square) if present else None for square, present in sums]
        return reading._replace(norms=norms), math.isfinite(loss)
