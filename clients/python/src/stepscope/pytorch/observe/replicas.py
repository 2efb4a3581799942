"""Makes the small digests by which the server compares the ranks. No collective is used."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch.distributed as dist
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel

from ...places import Stack
from ...readings import Replica
from ..model import Model, Weight, descendants
from .call_log import LoggedCalls
from .reader import SAMPLE_ALL_EVERY
from .sightings import batch_of, digest

_FIRST_STEPS = _INTERVAL = SAMPLE_ALL_EVERY
_SHARDERS = {"FullyShardedDataParallel", "FSDPModule"}


def _weights_digest(weights: Sequence[Weight]) -> float:
    """Rounding errors move it little, so that ranks on different processors still agree."""
    sample = np.frombuffer(b"".join(weight.sample for weight in weights))
    with np.errstate(all="ignore"):
        return float(sample @ np.cos(np.arange(sample.size)) / np.abs(sample).sum())


def _is_fully_sharded(logged: LoggedCalls, tensors: Sequence[Tensor]) -> bool:
    """And in no other way, since ranks that share a layer's work need the same batch."""
    kinds = {kind.__name__ for module, _ in logged.module_calls for kind in type(module).__mro__}
    meshes = [getattr(tensor, "device_mesh", None) for tensor in tensors]
    is_whole = all(
        mesh is None or (mesh.ndim == 1 and mesh.size() == dist.get_world_size()) for mesh in meshes
    )
    return bool(kinds & _SHARDERS) and is_whole


def _is_replicating(wrapper: Any) -> bool:
    hooks = [getattr(hook, "__name__", "").lower() for hook, _ in wrapper._comm_hooks]
    return wrapper.process_group is dist.group.WORLD and not any(
        "local" in name or "noop" in name for name in hooks
    )


class Replicas:
    def __init__(self, model: Model, tell: Callable[[object], None]) -> None:
        self._model, self._tell = model, tell
        self._wrappers: weakref.WeakKeyDictionary[DistributedDataParallel, Stack] = (
            weakref.WeakKeyDictionary()
        )
        self._last_batch = self._step = 0

    def note_wrapper(self, wrapper: DistributedDataParallel, stack: Stack) -> None:
        self._wrappers.setdefault(wrapper, stack)

    def digests(
        self, step: int, logged: LoggedCalls, weights: dict[Weight, Tensor], data_at: Stack
    ) -> list[dict[str, Any]]:
        """As Digest in proto/stepscope.proto, at an update."""
        if step == self._step or (step > _FIRST_STEPS and step % _INTERVAL) or not logged.module_calls:
            return []
        self._step = step
        if not (dist.is_available() and dist.is_initialized()) or dist.get_world_size() < 2:
            return []
        trained = [weight for weight, tensor in weights.items() if tensor.requires_grad and weight.optimizer]
        wrapper, inside = self._find_wrapper(set(trained))
        others = sorted(set(trained).difference(inside), key=lambda weight: weight.name)
        outsiders = [each for each in others if inside and each.optimizer is inside[0].optimizer]
        outsiders = [] if wrapper is None or wrapper.parameters_to_ignore else outsiders
        is_sharded = _is_fully_sharded(logged, list(weights.values()))
        values = {"outsiders": _weights_digest(outsiders)} if outsiders else {}
        if not is_sharded:
            values["weights"] = _weights_digest(inside or others)
        if step <= _FIRST_STEPS:
            batch, earlier = digest([tensor for _, tensor in batch_of(logged)]), self._last_batch
            self._last_batch = batch
            values.update({"batch": float(batch)} if batch not in (0, earlier) else {})
        calls = logged.module_calls
        entry = next((entry for _, entry in calls if entry.is_tracked), calls[0][1])
        self._tell(
            Replica(
                is_wrapped=wrapper is not None or is_sharded,
                is_bypassed=wrapper is not None
                and not any(wrapper in descendants(each) for each, _ in calls),
                is_unsynced=wrapper is not None and not wrapper.require_forward_param_sync,
                outsiders=[weight.name for weight in outsiders],
                stack=entry.site,
                wrapped_at=self._wrappers[wrapper] if wrapper is not None else (),
                data_at=data_at,
            )
        )
        # Ranks count their steps alike only if they have also made as many collectives, unlike under Join.
        try:
            moment = dist.group.WORLD._get_sequence_number_for_group()  # type: ignore[union-attr]
        except RuntimeError:  # only gloo, NCCL and UCC count them
            return []
        finite = {name: value for name, value in values.items() if np.isfinite(value)}
        return [
            {"name": name, "step": step, "moment": moment, "value": value} for name, value in finite.items()
        ]

    def _find_wrapper(self, trained: set[Weight]) -> tuple[Any, list[Weight]]:
        for wrapper in filter(_is_replicating, self._wrappers):
            ignored = {
                id(each)
                for name, each in wrapper.module.named_parameters()
                if name in wrapper.parameters_to_ignore
            }
            weights = (each for module in wrapper.modules() for each in self._model.weights_of(module))
            if inside := [each for each in weights if each in trained and id(each.tensor()) not in ignored]:
                return wrapper, inside
        return None, []
