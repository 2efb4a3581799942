"""This process's place among the ranks, and how ranks that share sharded weights agree on a replay."""

from __future__ import annotations

import itertools
import os
import sys
import time
from collections.abc import Iterable
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor
from torch.nn import Module

from .sharding import is_flat

_PATIENCE_SECONDS = 15.0
_generations = itertools.count()


def _is_distributed() -> bool:
    return dist.is_available() and dist.is_initialized()


def place() -> tuple[int, int]:
    """The rank, and the size of the world."""
    if _is_distributed():
        return dist.get_rank(), dist.get_world_size()
    if "TORCHELASTIC_RUN_ID" in os.environ:
        return int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    return 0, 1


def shard_count(modules: Iterable[Module], weights: Iterable[Tensor]) -> int:
    """Over how many ranks PyTorch has spread the weights, or 0 if it has not."""
    if "torch.distributed.tensor" not in sys.modules and "torch.distributed.fsdp" not in sys.modules:
        return 0
    if not _is_distributed():
        return 0
    for weight in weights:
        if type(weight) is not torch.nn.Parameter and hasattr(weight, "device_mesh"):
            return int(weight.device_mesh.size())
        if is_flat(weight):
            return place()[1]
    return place()[1] * any(type(module).__name__ == "FullyShardedDataParallel" for module in modules)


class Shards:
    """Sharded ranks can replay a step only all at once. They agree through the store, with no collective,
    so a rank that has stopped watching leaves nothing unpaired."""

    def __init__(self) -> None:
        self._prefix = f"stepscope/{next(_generations)}"
        self._is_hopeless = False

    def excuse(self) -> None:
        """This rank will come to no more meetings."""
        if _is_distributed():
            dist.distributed_c10d._get_default_store().set(f"{self._prefix}/absent", "1")

    def meet(self, occasion: str) -> bool:
        """Whether every rank has come here. All get the same answer, even one that comes too late."""
        if not _is_distributed() or self._is_hopeless:
            return False
        store: Any = dist.distributed_c10d._get_default_store()
        count, verdict = f"{self._prefix}/{occasion}/count", f"{self._prefix}/{occasion}/verdict"
        are_all_here, began = store.add(count, 1) == dist.get_world_size(), time.monotonic()
        while not are_all_here and not store.check([verdict]):
            waited = time.monotonic() - began
            self._is_hopeless = store.check([f"{self._prefix}/absent"])
            if self._is_hopeless or waited > _PATIENCE_SECONDS:
                break
            time.sleep(0.001 + waited / 10)
        return bool(store.compare_set(verdict, "", "all" if are_all_here else "some") == b"all")

    def decline(self, occasion: str, lacks_memory: bool) -> bool:
        """So that the others need not wait to learn that this rank is not coming.

        Returns whether the first to decline lacked memory. All get the same answer.
        """
        store: Any = dist.distributed_c10d._get_default_store()
        verdict = f"{self._prefix}/{occasion}/verdict"
        return bool(store.compare_set(verdict, "", "full" if lacks_memory else "some") == b"full")
