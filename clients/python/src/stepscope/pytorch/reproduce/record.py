"""What a step was given, kept as JSON and a file of raw elements. docs/fixing.md describes both."""

from __future__ import annotations

import json
import math
import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ...private_files import make_folder, open_private
from ..tensors import is_plain, local, size_of, type_name

FORMAT_VERSION = 1


class Stored(NamedTuple):
    """A tensor, by where its elements are in the file."""

    dtype: str
    shape: list[int]
    offset: int


@dataclass
class Input:
    """A tensor that the step was given, or one from which that was prepared."""

    dtype: str
    shape: list[int]
    use: str  # the call that takes it, and its place among that one's tensors
    feeds: str  # the use of the input that was prepared from it; its own, if it is that input
    is_parameter: bool
    is_constant: bool  # the job's first step had the same tensor
    value: Stored | None = None
    maker: str = ""  # the call that prepared it, with the index of its result
    operands: list[int] = field(default_factory=list)  # that call's, as indices of inputs
    numbers: list[str] | None = None  # that call's arguments, unless they change from step to step
    is_occasional: bool = False  # the job's first step did not make that call


@dataclass
class Call:
    name: str
    code: str  # its line
    first_numbers: list[str]  # its arguments in the job's first step, if they have changed since
    numbers: list[str]
    generators: list[Stored]  # their states
    host: list[Any] | None  # those of Python's and NumPy's


@dataclass
class Network:
    """A module that is inside no other."""

    shapes: dict[str, list[int]]  # of all its parameters
    tensors: dict[str, Stored] = field(default_factory=dict)  # parameters, and buffers that have changed
    sums: dict[str, str] = field(default_factory=dict)  # of the frozen parameters that were left out
    attributes: dict[str, str] = field(default_factory=dict)  # numbers that have changed


@dataclass
class Record:
    step: int
    turn: int  # how many of the step's updates came before
    rank: int
    world_size: int
    is_sharded: bool
    began: float
    launch: dict[str, Any]  # the command and its folder
    fault: dict[str, str] | None  # None on a rank that the fault only spread to
    obstacle: str = ""  # why it cannot be reproduced
    gaps: list[str] = field(default_factory=list)  # what could not be saved
    networks: list[Network] = field(default_factory=list)
    inputs: list[Input] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)


def is_storable(tensor: Tensor) -> bool:
    """Sharding libraries free a tensor's memory between uses."""
    part = local(tensor)
    return is_plain(part) and (part.untyped_storage().nbytes() > 0 or not part.numel())


class Writer:
    """Holds the tensors until `write`, so that nothing is written of what turns out not to fit."""

    def __init__(self, budget: int) -> None:
        self.room, self.size = budget, 0
        self._stored: dict[int, tuple[Tensor, Stored]] = {}

    def add(self, tensor: Tensor) -> Stored | None:
        """None if it does not fit, or is of a kind that has no plain elements."""
        if id(tensor) not in self._stored:
            if not is_storable(tensor) or size_of(local(tensor)) > self.room:
                return None
            self._stored[id(tensor)] = tensor, Stored(type_name(tensor), [*local(tensor).shape], self.size)
            self.room -= size_of(local(tensor))
            self.size += size_of(local(tensor))
        return self._stored[id(tensor)][1]

    def write(self, folder: Path, record: Record) -> None:
        """The folder appears whole."""
        draft = folder.with_name(f".{folder.name}")
        make_folder(draft)
        try:
            with open(draft / "tensors.bin", "wb", opener=open_private) as file:
                for tensor, _ in self._stored.values():
                    # A copy, since a storage that NumPy has shared can never again be resized.
                    flat = torch.empty(local(tensor).shape, dtype=tensor.dtype, device="cpu")
                    file.write(flat.copy_(local(tensor).detach()).view(-1).view(torch.uint8).numpy().data)
            with open(draft / "step.json", "w", encoding="ascii", opener=open_private) as text:
                json.dump({"version": FORMAT_VERSION, **asdict(record)}, text)
            draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


class Reader:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "tensors.bin"
        fields = json.loads((folder / "step.json").read_bytes())
        if fields.pop("version") != FORMAT_VERSION:
            raise ValueError(f"{folder} was saved by a later release")
        for key, kind in (("networks", Network), ("inputs", Input), ("calls", Call)):
            fields[key] = [kind(**each) for each in fields[key]]
        self.record = Record(**fields)

    def load(self, stored: Stored) -> Tensor:
        name, shape, offset = stored
        dtype = getattr(torch, name)
        size = math.prod(shape) * dtype.itemsize
        if offset + size > self._path.stat().st_size:
            raise ValueError(f"{self._path} is cut short")
        content = torch.empty(size, dtype=torch.uint8, device="cpu")
        with self._path.open("rb") as file:
            file.seek(offset)
            file.readinto(content.numpy().data)
        return content.view(dtype).view(shape).clone()
