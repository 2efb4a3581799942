"""Variables as short texts, with secrets masked. It runs no repr and no property of the job's."""

from __future__ import annotations

import enum
import itertools
import json
import os
import re
import types
from collections import UserDict, deque
from collections.abc import Callable, Iterable, Sequence
from pathlib import PosixPath
from typing import Any, Optional

import numpy as np

from ..history.setup import mask
from ..places import short_path, source_line
from .frames import Frame

Describer = Callable[[object], Optional[str]]  # of a framework's own types; None for any other

_MOST_VARIABLES, _MOST_CHARACTERS = 200, 48_000  # of one frame; and of the JSON of all
_LONGEST, _LONGEST_TEXT, _MOST_ITEMS, _DEPTH = 300, 80, 8, 2
_MOST_MASKED, _MOST_MEASURED = 1024, 1 << 22  # characters of a text; elements of an array
_SHORTEST_SECRET = 8
_MASK = "***"
_SECRET_NAME = re.compile(
    r"(?<!bos_)(?<!eos_)(?<!pad_)(?<!unk_)(?<!sep_)(?<!cls_)(?<!mask_)token(?!iz|s|_?id)|key(?!s|word|point)"
    r"|api_?key|access_?token"
    r"|secret|passw|passphrase|credential|auth(?!or$|ors)|cookie|signature|webhook|(?<![a-z])(pwd|pass|pw|dsn|pat)(?![a-z])",
    re.IGNORECASE,
)
_OPAQUE = re.compile(r"(?<![\w+=-])(?=[\w+=-]*\d)(?=[\w+=-]*[A-Za-z])[A-Za-z0-9+=]{20,}[\w+=/-]*")
_CODE = (types.ModuleType, types.FunctionType, types.BuiltinFunctionType, types.MethodType, type)
_NUMBERS = (int, float, complex, bool, type(None), range)
_BRACKETS: dict[type, str] = {list: "[]", tuple: "()", set: "{}", frozenset: "{}", deque: "[]"}


def describe_array(
    kind: str, shape: Sequence[int], extent: tuple[float, float] | None, nans: int, infs: int
) -> str:
    """`extent` is that of the finite elements."""
    parts = [f"{kind} {list(shape)}"]
    if extent is not None:
        low, high = (f"{each:.6g}" for each in extent)
        parts.append(f"from {low} to {high}" if low != high else low if np.prod(shape) == 1 else f"all {low}")
    parts += [f"{count} {word}" for count, word in ((nans, "NaN"), (infs, "Inf")) if count]
    return ", ".join(parts)


def _describe_numpy(array: Any) -> str:
    """One that is mapped from a file is not read."""
    kind = f"{array.dtype} array"
    if type(array) is not np.ndarray or array.dtype.kind not in "biuf" or array.size > _MOST_MEASURED:
        return describe_array(kind, array.shape, None, 0, 0)
    finite, nans = array[np.isfinite(array)], int(np.isnan(array).sum())
    extent = (float(finite.min()), float(finite.max())) if finite.size else None
    return describe_array(kind, array.shape, extent, nans, array.size - finite.size - nans)


def _fields_of(value: object) -> dict[Any, Any]:
    try:
        return dict(object.__getattribute__(value, "__dict__"))
    except Exception:
        return {}


def _is_secret(name: object) -> bool:
    return type(name) is str and bool(_SECRET_NAME.search(name))


class Summariser:
    def __init__(self, describe_own: Describer, frames: Iterable[Frame]) -> None:
        self._describe_own = describe_own
        # A secret stays one under another name, and inside a longer text.
        named = itertools.chain(os.environ.items(), *(list(frame.locals.items()) for frame in frames))
        texts = {value for name, value in named if type(value) is str and _is_secret(name) and name != "PWD"}
        self._secrets = sorted(
            (text for text in texts if len(text) >= _SHORTEST_SECRET), key=len, reverse=True
        )

    def summarise(self, name: object, value: Any, depth: int = _DEPTH, is_secret: bool = False) -> str:
        """Under a secret's name, texts are masked. A tensor named `key` or `token` is no secret."""
        kind, is_secret = type(value), is_secret or _is_secret(name)
        if issubclass(kind, (str, bytes, bytearray)) and not issubclass(kind, enum.Enum):
            is_text = issubclass(kind, str)
            return _MASK if is_secret else self.quote(value) if is_text else kind.__name__
        if kind in _NUMBERS or issubclass(kind, (np.number, np.bool_)):
            return _MASK if kind is int and is_secret and "passw" in str(name).lower() else str(value)
        if kind is PosixPath:
            return self.summarise(name, str(value), depth, is_secret)
        if issubclass(kind, np.ndarray):
            return _describe_numpy(value)
        if issubclass(kind, enum.Enum):
            return f"{kind.__name__}.{_fields_of(value).get('_name_')}"
        return self._describe_own(value) or self._describe_holder(value, depth, is_secret)

    def quote(self, text: Any) -> str:
        masked = self.mask(str.__getitem__(text, slice(_MOST_MASKED)))
        return repr(masked[:_LONGEST_TEXT]) + "..." * (len(masked) > _LONGEST_TEXT)

    def mask(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret[: _MOST_MASKED // 2], _MASK)
        return _MASK if "PRIVATE KEY" in text else _OPAQUE.sub(_MASK, " ".join(mask([text])))

    def _describe_holder(self, value: Any, depth: int, is_secret: bool) -> str:
        kind = type(value)
        base = next((each for each in (dict, *_BRACKETS) if issubclass(kind, each)), None)
        if base is None:
            fields = _fields_of(value)
            if issubclass(kind, UserDict) and type(fields.get("data")) is dict:
                return self._describe_holder(fields["data"], depth, is_secret)
            shown = [
                (key, item) for key, item in fields.items() if type(key) is str and not key.startswith("_")
            ]
            if not shown or not depth or kind.__module__ == "os":  # the environment is never kept
                return kind.__name__
            parts = (f"{key}={self.summarise(key, item, depth - 1, is_secret)}" for key, item in shown)
            return f"{kind.__name__}({_joined(parts, len(shown))})"
        count = base.__len__(value)  # type: ignore[attr-defined]
        if not depth or (base is dict and dict.__contains__(value, "PATH")):
            return f"{kind.__name__} of {count}"
        if base is dict:
            pairs = list(itertools.islice(dict.items(value), _MOST_ITEMS))
            parts = (
                f"{self.summarise('', key, 0, is_secret)}: {self.summarise(key, item, depth - 1, is_secret)}"
                for key, item in pairs
            )
            return f"{{{_joined(parts, count)}}}"
        items = list(itertools.islice(base.__iter__(value), _MOST_ITEMS))  # type: ignore[attr-defined]
        # As in a command line or a pair, the item before may be this one's name.
        parts = (self.summarise(name, item, depth - 1, is_secret) for name, item in zip(["", *items], items))
        return _joined(parts, count).join(_BRACKETS[base])


def _joined(parts: Iterable[str], count: int) -> str:
    shown = list(itertools.islice(parts, _MOST_ITEMS))
    return ", ".join(shown + [f"and {count - len(shown)} more"] * (count > len(shown)))


def _is_shown(name: object, value: object) -> bool:
    is_code = issubclass(type(value), _CODE) or type(value).__module__ in ("typing", "__future__")
    return type(name) is str and name.isidentifier() and not name.startswith("_") and not is_code


def describe_frames(frames: Sequence[Frame], describe_own: Describer) -> list[dict[str, Any]]:
    """As docs/api/jobs.md has them. Where there are too many variables, the latest are shown."""
    summariser, room, described = Summariser(describe_own, frames), _MOST_CHARACTERS, []
    for frame in frames:
        named = [(name, value) for name, value in list(frame.locals.items()) if _is_shown(name, value)]
        variables = []
        for name, value in reversed(named[-_MOST_VARIABLES:]):
            if room <= 0:
                break
            try:
                text = summariser.summarise(name, value)
            except Exception:  # as after an error of the device, or while another thread changes it
                text = type(value).__name__
            text = text[:_LONGEST] + "..." * (len(text) > _LONGEST)
            variables.append({"name": name[:_LONGEST_TEXT], "value": _as_utf8(text)})
            room -= len(json.dumps(variables[-1]))
        described.append(
            {
                "file": _as_utf8(short_path(frame.file)),
                "line": frame.line,
                "function": frame.function,
                "code": summariser.mask(source_line(frame[:2])[:_MOST_MASKED])[:_LONGEST],
                "replayed": frame.is_replayed,
                "variables": variables[::-1],
                "left_out": len(named) - len(variables),
            }
        )
    return described


def _as_utf8(text: str) -> str:
    return text.encode(errors="replace").decode()
