"""Tensors' values on the host, in the element types that the protocol knows, and their statistics."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# The DataType of proto/debugger.proto, by NumPy's name.
DATA_TYPES = {
    "bool": 1,
    "int8": 2,
    "int16": 3,
    "int32": 4,
    "int64": 5,
    "uint8": 6,
    "uint16": 7,
    "uint32": 8,
    "uint64": 9,
    "float16": 10,
    "float32": 11,
    "float64": 12,
    "bfloat16": 46,
}
_PIECE = 1 << 18  # elements widened at a time, so that no large tensor is copied whole


def wire_type(dtype: str) -> str:
    """The known type in which values of this one travel."""
    if dtype in DATA_TYPES:
        return dtype
    return "float64" if dtype in ("complex128", "float128") else "float32"


class Array(NamedTuple):
    values: NDArray[Any]  # bfloat16, which NumPy lacks, is held as float32
    dtype: str

    @classmethod
    def of(cls, tensor: object) -> Array:
        """Takes whatever numpy.asarray does. Complex numbers gain a last axis of length 2."""
        values = np.asarray(tensor)
        dtype = wire_type(values.dtype.name)
        if values.dtype.kind == "c":
            values = np.stack([values.real, values.imag], axis=-1)
        held = np.dtype("float32" if dtype == "bfloat16" else dtype).newbyteorder("<")
        return cls(values.astype(held, copy=False), dtype)

    @property
    def size(self) -> int:
        """In bytes, on the wire."""
        return self.values.nbytes // (2 if self.dtype == "bfloat16" else 1)

    def content(self) -> NDArray[np.uint8]:
        flat = np.ascontiguousarray(self.values).reshape(-1)
        if self.dtype == "bfloat16":
            flat = (flat.view("<u4") >> 16).astype("<u2")
        return flat.view(np.uint8)


def pieces(values: NDArray[Any]) -> Iterator[NDArray[np.float64]]:
    flat = values.reshape(-1)
    for start in range(0, flat.size, _PIECE):
        yield flat[start : start + _PIECE].astype(np.float64, copy=False)


def share(piece: NDArray[np.float64], count: int) -> float:
    """What a piece adds to the mean of `count` elements. It does not overflow on finite input."""
    with np.errstate(all="ignore"):
        total = float(piece.sum())
        return total / count if math.isfinite(total) else float((piece / count).sum())


@dataclass
class Statistics:
    """The maximum, minimum and mean are of the finite elements, and 0 if there are none."""

    is_bool: bool = False
    max_value: float = 0.0
    min_value: float = 0.0
    avg_value: float = 0.0
    count: int = 0
    neg_zero_count: int = 0  # below zero
    pos_zero_count: int = 0  # above zero
    nan_count: int = 0
    neg_inf_count: int = 0
    pos_inf_count: int = 0
    zero_count: int = 0

    @classmethod
    def of(cls, values: NDArray[Any]) -> Statistics:
        self = cls(is_bool=values.dtype.kind == "b", count=values.size)
        parts: list[tuple[float, float, float, int]] = []
        for piece in pieces(values):
            finite = np.isfinite(piece)
            if not finite.all():
                self.nan_count += int(np.isnan(piece).sum())
                self.neg_inf_count += int((piece == -np.inf).sum())
                self.pos_inf_count += int((piece == np.inf).sum())
                piece = piece[finite]
            if piece.size:
                self.neg_zero_count += int(np.count_nonzero(piece < 0))
                self.pos_zero_count += int(np.count_nonzero(piece > 0))
                parts.append((float(piece.min()), float(piece.max()), share(piece, piece.size), piece.size))
        if parts:
            lows, highs, means, sizes = zip(*parts)
            total = sum(sizes)
            self.min_value, self.max_value = min(lows), max(highs)
            self.avg_value = sum(mean * (size / total) for mean, size in zip(means, sizes))
            self.zero_count = total - self.neg_zero_count - self.pos_zero_count
        return self
