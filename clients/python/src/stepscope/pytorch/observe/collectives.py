"""Finds the collective that a thread waits in, from its stack and from PyTorch's own flight recorder."""

from __future__ import annotations

import contextlib
import hashlib
import os
import pickle
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.distributed as dist

from ...progress.stacks import Call, is_own
from ...progress.stalls import Wait

_C: Any = getattr(torch._C, "_distributed_c10d", None)
_TORCH = os.path.join(os.path.dirname(torch.__file__), "")
_WAITING = ("distributed/", "nn/parallel/distributed.py")
_NOT_WAITING = ("distributed/rpc/", "distributed/checkpoint/", "distributed/elastic/")
_SIZED = ("all_reduce", "broadcast")  # in the others, the ranks' sizes may differ
_MOST_GROUPS = 64
Entry = dict[str, Any]


def is_distributed() -> bool:
    return dist.is_available() and dist.is_initialized()


def agree(proposal: str) -> str:
    """Through the store, and with no collective. A rank's second watcher agrees with the others' second."""
    prefix = f"stepscope/launch/{os.environ.get('TORCHELASTIC_RESTART_COUNT', 0)}"
    with contextlib.suppress(RuntimeError, ValueError):  # its store cannot do this
        store: Any = dist.distributed_c10d._get_default_store()
        turn = store.add(f"{prefix}/turns/{dist.get_rank()}", 1)
        return str(store.compare_set(f"{prefix}/{turn}", "", proposal).decode())
    return ""


def _number(*parts: object) -> int:
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=7).digest(), "little") + 1


def _recorders() -> list[Callable[..., bytes]]:
    """Each takes whether to give entries, their stacks, and only unfinished ones. Gloo has one since 2.8."""
    names = ("_dump_nccl_trace", "_dump_fr_trace") if torch.cuda.is_initialized() else ("_dump_fr_trace",)  # type: ignore[no-untyped-call]
    return [getattr(_C, name) for name in names if hasattr(_C, name)] if is_distributed() else []


def _entries(only_unfinished: bool) -> list[Entry]:
    dumps = (pickle.loads(dump(True, only_unfinished, only_unfinished)) for dump in _recorders())
    entries = [entry for dump in dumps for entry in dump.get("entries", ())]
    return [
        each
        for each in entries
        if not only_unfinished or not (each["retired"] or each["state"] == "completed")
    ]


def has_device_collectives() -> bool:
    """From the watchdog's counters. Asking for entries queries CUDA events, which would break a capture."""
    dumps = (dump(False, False, False) for dump in _recorders() if dump.__name__ == "_dump_nccl_trace")
    states = (state for dump in dumps for state in pickle.loads(dump).get("pg_status", {}).values())
    return any(state["last_enqueued_collective"] != state["last_completed_collective"] for state in states)


def _group_of(entry: Entry) -> int:
    return _number(entry["process_group"][0], entry["profiling_name"].partition(":")[0])


def _latest_begun() -> list[dict[str, int]]:
    """A backend's own count is never too low. It stands in where the recorder has forgotten a group."""
    latest = {}
    for group in [*dist.distributed_c10d._world.pg_map]:
        with contextlib.suppress(RuntimeError, AttributeError):
            for backend in map(group._get_backend, group._device_types):
                latest[_number(group.group_name, backend.name())] = backend._get_sequence_number_for_group()  # type: ignore[attr-defined]
    latest.update({_group_of(entry): entry["collective_seq_id"] for entry in _entries(only_unfinished=False)})
    return [{"group": group, "number": number} for group, number in latest.items()][:_MOST_GROUPS]


def _inside(call: Call) -> str:
    return call.file[len(_TORCH) :] if call.file.startswith(_TORCH) else ""


def _name(calls: Sequence[Call], recorded: str) -> str:
    """That of a wrapper's collective has an apostrophe."""
    inner = [*calls[: next((at for at, call in enumerate(calls) if not _inside(call)), len(calls))]]
    public = [it.function for it in inner if _inside(it) == "distributed/distributed_c10d.py"]
    name = public[-1] if public else recorded or "a collective"
    files = [_inside(call) for call in inner]
    if any("fsdp/" in file for file in files):
        return f"FSDP's {name.removeprefix('a ')}"
    if files[:1] == ["autograd/graph.py"] and recorded in ("", "all_reduce"):
        return "the gradients' all-reduce"
    if files[:1] == ["nn/modules/_functions.py"] or "nn/modules/batchnorm.py" in files:
        return f"SyncBatchNorm's {name.removeprefix('a ')}"
    if "nn/parallel/distributed.py" in files and not public:
        return f"DistributedDataParallel's {name.removeprefix('a ')}"
    return name


class Collectives:
    def __init__(self) -> None:
        self._known: tuple[object, list[dict[str, int]]] = (None, [])

    def find_wait(self, calls: Sequence[Call], is_blocked: bool, is_in_wait: bool) -> Wait | None:
        if not calls or not is_distributed():
            return None
        unfinished, inside = _entries(only_unfinished=True), _inside(calls[0])
        on_device = [each for each in unfinished if not each["profiling_name"].startswith("gloo")]
        is_in_library = inside.startswith(_WAITING) or (bool(inside) and bool(unfinished))
        if is_blocked and (is_in_wait or is_in_library) and not inside.startswith(_NOT_WAITING):
            unfinished = [each for each in unfinished if each not in on_device] or on_device
        elif on_device:
            unfinished = on_device
        else:
            return None
        if unfinished:
            return self._describe(unfinished, calls, bool(on_device) and unfinished[0] is on_device[0])
        name = _name(calls, "")
        peer = os.getpid() if name in ("send", "recv") else None
        return Wait(name, {"signature": _number(name, next(filter(is_own, calls), None), peer)})

    def _describe(self, unfinished: list[Entry], calls: Sequence[Call], is_on_device: bool) -> Wait:
        first = unfinished[0]
        name = first["profiling_name"].partition(":")[2].lstrip("_")
        frames = [Call(frame["filename"], frame["line"], frame["name"]) for frame in first.get("frames", ())]
        begun_at = frames if is_on_device and any(map(is_own, frames)) else []
        collective = {"signature": _number(name, first["input_sizes"] if name in _SIZED else None)}
        # On the host, a thread with work in several groups may be waiting for any of them.
        if not first["is_p2p"] and (is_on_device or len(set(map(_group_of, unfinished))) == 1):
            collective.update(group=_group_of(first), number=first["collective_seq_id"])
        identity = [(_group_of(each), each["record_id"]) for each in unfinished]
        if self._known[0] != identity:
            self._known = (identity, _latest_begun())
        return Wait(_name(begun_at or calls, name), collective, self._known[1], begun_at, is_on_device)
