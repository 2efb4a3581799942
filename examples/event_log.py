"""Writes scalars in TensorBoard's format, with no need for TensorBoard."""

from __future__ import annotations

import struct
import time
from collections.abc import Iterable, Mapping
from functools import reduce
from pathlib import Path

from stepscope.transport.protobuf import double, integer, nested, single, text

_CRC32C = [reduce(lambda crc, _: crc >> 1 ^ 0x82F63B78 * (crc & 1), range(8), byte) for byte in range(256)]


def _with_checksum(data: bytes) -> bytes:
    crc = reduce(lambda crc, byte: _CRC32C[(crc ^ byte) & 255] ^ crc >> 8, data, 0xFFFFFFFF) ^ 0xFFFFFFFF
    return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def _event(step: int, content: bytes) -> bytes:
    event = double(1, time.time()) + integer(2, step) + content
    return _with_checksum(struct.pack("<Q", len(event))) + _with_checksum(event)


def write_run(folder: Path, steps: Iterable[Mapping[str, float]]) -> None:
    folder.mkdir(parents=True)
    with (folder / f"events.out.tfevents.{int(time.time())}.demo").open("wb") as file:
        file.write(_event(0, text(3, "brain.Event:2")))
        for step, scalars in enumerate(steps, 1):
            values = [nested(1, text(1, tag) + single(2, value)) for tag, value in scalars.items()]
            file.write(_event(step, nested(5, b"".join(values))))
