"""Makes room for a replay on a full device: what its forward pass saves waits in a file that has no name."""

from __future__ import annotations

import contextlib
import shutil
import tempfile
import weakref
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ...graph.nodes import Value
from .. import private
from ..tensors import address_of, is_plain
from .memory import Memory

LEAST_SPILLED_BYTES, _PIECE_BYTES = 64 << 10, 1 << 20


class _Stored(NamedTuple):
    """One storage, as one operator left it."""

    value: Value
    start: int  # in the file
    size: int


class _View(NamedTuple):
    stored: _Stored
    device: torch.device
    dtype: torch.dtype
    layout: tuple[Any, ...]  # the arguments of as_strided


class Spill:
    def __init__(self, undo: contextlib.ExitStack, memory: Memory, budget: float) -> None:
        """It takes the first tensors, which the backward pass needs last, and half the free disk at most."""
        self._memory, self._size = memory, 0
        self._stored: weakref.WeakKeyDictionary[Any, _Stored] = weakref.WeakKeyDictionary()
        self._file = undo.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._budget = min(budget, shutil.disk_usage(tempfile.gettempdir()).free / 2)

    def pack(self, tensor: Tensor) -> Tensor | _View:
        with private.without_dispatch_modes():
            tensor = tensor.detach()
            stored = self._store(tensor) if is_plain(tensor) and self._memory.is_ours(tensor) else None
        if stored is None:
            return tensor
        layout = (tensor.shape, tensor.stride(), tensor.storage_offset())
        return _View(stored, tensor.device, tensor.dtype, layout)

    def _store(self, tensor: Tensor) -> _Stored | None:
        storage, value = tensor.untyped_storage(), self._memory.values.get(address_of(tensor))
        stored = self._stored.get(storage)
        if stored is not None and stored.value is value:  # one layer's output is the next one's input
            return stored
        if value is None or storage.nbytes() < LEAST_SPILLED_BYTES or self._size >= self._budget:
            return None
        stored = self._stored[storage] = _Stored(value, self._size, storage.nbytes())
        self._size = self._file.seek(stored.start) + stored.size
        for piece in tensor.new_empty(0, dtype=torch.uint8).set_(storage).split(_PIECE_BYTES):  # type: ignore[no-untyped-call]
            self._file.write(piece.to("cpu", copy=True).numpy())
        return stored

    def unpack(self, packed: Tensor | _View) -> Tensor:
        if isinstance(packed, Tensor):
            return packed
        stored = packed.stored
        with private.without_dispatch_modes():
            whole = torch.empty(stored.size, dtype=torch.uint8, device=packed.device)
            self._file.seek(stored.start)
            for piece in whole.split(_PIECE_BYTES):  # type: ignore[no-untyped-call]
                piece.copy_(torch.frombuffer(bytearray(self._file.read(len(piece))), dtype=torch.uint8))
            tensor = whole.view(packed.dtype).as_strided(*packed.layout)
        self._memory.add_blank([tensor])
        self._memory.values[address_of(tensor)] = stored.value
        return tensor
