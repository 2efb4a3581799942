"""Protocol Buffers' wire format. Having our own few lines of it forces no protobuf release on a job."""

from __future__ import annotations

import struct
from collections.abc import Iterable
from typing import Any

import numpy as np

_VARINT, _FIXED64, _BYTES, _FIXED32 = 0, 1, 2, 5
_ONE_BYTE = [bytes([value]) for value in range(128)]


def _varint(value: int) -> bytes:
    if 0 <= value < 128:
        return _ONE_BYTE[value]
    value &= (1 << 64) - 1
    out = bytearray()
    while value > 127:
        out.append(value & 127 | 128)
        value >>= 7
    out.append(value)
    return bytes(out)


def integer(field: int, value: int) -> bytes:
    return _varint(field << 3 | _VARINT) + _varint(int(value))


def integers(field: int, values: Iterable[int]) -> bytes:
    return b"".join([integer(field, value) for value in values])


def double(field: int, value: float) -> bytes:
    return _varint(field << 3 | _FIXED64) + struct.pack("<d", value)


def single(field: int, value: float) -> bytes:
    with np.errstate(over="ignore", under="ignore"):
        return _varint(field << 3 | _FIXED32) + np.array(value, "<f4").tobytes()


def nested(field: int, body: bytes) -> bytes:
    return _varint(field << 3 | _BYTES) + _varint(len(body)) + body


def text(field: int, value: str) -> bytes:
    return nested(field, value.encode(errors="replace"))


class Message:
    """A parsed message. Bytes that are not one raise ValueError, here or when a field is read."""

    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 0
        self._fields: dict[tuple[int, int], list[Any]] = {}
        while self._at < len(data):
            field, form = divmod(self._read_varint(), 8)
            self._fields.setdefault((field, form), []).append(self._read(form))

    def _read_varint(self) -> int:
        value = 0
        for index, byte in enumerate(self._data[self._at : self._at + 10]):
            value |= (byte & 127) << 7 * index
            if byte < 128:
                self._at += index + 1
                return value
        raise ValueError("a number does not end")

    def _read(self, form: int) -> int | bytes:
        if form == _VARINT:
            return self._read_varint()
        size = self._read_varint() if form == _BYTES else {_FIXED64: 8, _FIXED32: 4}.get(form)
        if size is None or self._at + size > len(self._data):
            raise ValueError("a field is cut short or of no known form")
        self._at += size
        return self._data[self._at - size : self._at]

    def has(self, field: int) -> bool:
        return (field, _BYTES) in self._fields or (field, _VARINT) in self._fields

    def integer(self, field: int) -> int:
        value: int = self._fields.get((field, _VARINT), [0])[-1]
        return value - (1 << 64) if value >> 63 else value

    def double(self, field: int) -> float:
        return float(struct.unpack("<d", self._fields.get((field, _FIXED64), [bytes(8)])[-1])[0])

    def text(self, field: int) -> str:
        return str(self._fields.get((field, _BYTES), [b""])[-1], "utf-8", "replace")

    def message(self, field: int) -> Message:
        return Message(b"".join(self._fields.get((field, _BYTES), [])))

    def messages(self, field: int) -> list[Message]:
        return [Message(body) for body in self._fields.get((field, _BYTES), [])]
