"""What a replay knows of memory: which value is where, and how to undo its writes to what is not its own."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

import torch
from torch import Tensor

from ...graph.nodes import Value
from .. import private
from ..tensors import address_of, local, size_of


def offset_of(tensor: Tensor) -> int:
    return 0 if address_of(tensor) == id(tensor) else int(local(tensor).storage_offset())


def is_part(tensor: Tensor) -> bool:
    has_storage = address_of(tensor) != id(tensor)
    return has_storage and size_of(local(tensor)) < local(tensor).untyped_storage().nbytes()


def is_whole(tensor: Tensor) -> bool:
    return size_of(local(tensor)) == local(tensor).untyped_storage().nbytes()


class Memory:
    """An address may be used again once it is free, so every new tensor must be told of."""

    def __init__(self, undo: contextlib.ExitStack) -> None:
        self.values: dict[int, Value] = {}  # what last wrote each address
        self.ours: set[int] = set()  # made during the replay
        self._undo = undo

    def is_ours(self, tensor: Tensor) -> bool:
        return address_of(tensor) in self.ours

    def add_blank(self, tensors: Sequence[Tensor]) -> None:
        for address in map(address_of, tensors):
            self.values.pop(address, None)
            self.ours.add(address)

    def equate(self, held: Tensor, replayed: Tensor) -> None:
        """The step's own tensor will stand in for the one that the replay made."""
        value = self.values.get(address_of(replayed))
        if value is not None:
            self.values[address_of(held)] = value

    def protect(self, written: Sequence[Tensor], arguments: Sequence[object]) -> None:
        for tensor in written:
            if not self.is_ours(tensor) and not tensor.is_inference():
                self._undo.callback(private.version_restorer(tensor))
                self._undo.callback(tensor.detach().copy_, tensor.detach().clone())
        for generator in arguments:
            if isinstance(generator, torch.Generator):
                self._undo.callback(generator.set_state, generator.get_state())
