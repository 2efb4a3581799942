"""Messages by the names of their fields. The numbers and types are read from the project's .proto files."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from . import protobuf

_TOKEN = re.compile(r"(message|enum|oneof|service) (\w+) \{|(repeated )?(\w+) (\w+) = (\d+);|\}")
_WRITERS: dict[str, Callable[[int, Any], bytes]] = {
    "string": protobuf.text,
    "bytes": protobuf.nested,
    "double": protobuf.double,
    "float": protobuf.single,
}
_READERS = {"string": protobuf.Message.text, "double": protobuf.Message.double}


class _Field(NamedTuple):
    number: int
    type: str
    is_repeated: bool


@cache
def _messages() -> dict[str, dict[str, _Field]]:
    messages: dict[str, dict[str, _Field]] = {}
    for name in ("debugger.proto", "stepscope.proto"):
        source = re.sub(r"//.*", "", Path(__file__).with_name(name).read_text("utf-8"))
        open_blocks: list[dict[str, _Field]] = []
        for block, title, repeated, kind, field, number in _TOKEN.findall(source):
            if block == "message":
                open_blocks.append(messages.setdefault(title, {}))
            elif block:
                open_blocks.append(open_blocks[-1] if block == "oneof" else {})
            elif field:
                open_blocks[-1][field] = _Field(int(number), kind, bool(repeated))
            else:
                open_blocks.pop()
    return messages


def encode(message: str, /, **values: Any) -> bytes:
    """A nested message is given as a dictionary, or as bytes. None is left out."""
    fields, parts = _messages()[message], []
    for name, value in values.items():
        number, kind, is_repeated = fields[name]
        for item in () if value is None else value if is_repeated else (value,):
            if kind in _messages():
                parts.append(
                    protobuf.nested(number, item if isinstance(item, bytes) else encode(kind, **item))
                )
            else:
                parts.append(_WRITERS.get(kind, protobuf.integer)(number, item))
    return b"".join(parts)


class Decoded:
    """Bytes that are no message raise ValueError, here or when a field is read."""

    def __init__(self, message: str, content: bytes | protobuf.Message) -> None:
        self._fields = _messages()[message]
        self._content = protobuf.Message(content) if isinstance(content, bytes) else content

    def __contains__(self, name: str) -> bool:
        return self._content.has(self._fields[name].number)

    def __getitem__(self, name: str) -> Any:
        number, kind, is_repeated = self._fields[name]
        if kind not in _messages():
            return _READERS.get(kind, protobuf.Message.integer)(self._content, number)
        if is_repeated:
            return [Decoded(kind, item) for item in self._content.messages(number)]
        return Decoded(kind, self._content.message(number))
