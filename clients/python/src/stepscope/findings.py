"""A finding is an explained fault."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from .places import Frame, Stack, blamed_frame, short_path, source_line

WATCHPOINT = "watchpoint"  # the kind of finding that the debugger makes, and no detector
_MAX_RELATED, _MOST_BLAMED = 3, 1024


class Level(str, Enum):
    NOTE = "note"  # true, and often meant
    WARNING = "warning"  # very likely a bug, though the job goes on
    ERROR = "error"  # the run is ruined or dead

    def __str__(self) -> str:
        return str(self.value)

    def reaches(self, other: Level) -> bool:
        return list(Level).index(self) >= list(Level).index(other)


@dataclass(eq=False)
class Finding:
    kind: str
    level: Level
    step: int  # where the trouble began, from 1
    name: str  # of the operator or parameter at fault
    headline: str
    detail: str = ""
    stack: Stack = ()  # of the call at fault
    advice: str = ""
    evidence: dict[str, Any] = field(default_factory=dict)
    elsewhere: dict[str, Stack] = field(default_factory=dict)  # other places, by what happens there
    causes: tuple[str, ...] = ()  # kinds of which it may be only a symptom
    awaits_symptom: bool = False  # a note, which becomes a warning if a symptom of it follows soon
    secondhand: bool = False  # it came from another rank
    blamed: Sequence[int] = ()  # the ranks at fault, if this one only reports for them
    count: int = 1
    number: int = 0  # its place in the log, from 1; 0 if it was silenced

    @property
    def source(self) -> Frame | None:
        return blamed_frame(self.stack)

    @property
    def file(self) -> str:
        return short_path(self.source[0]) if self.source else ""

    @property
    def line(self) -> int:
        return self.source[1] if self.source else 0

    @property
    def code(self) -> str:
        return source_line(self.source) if self.source else ""

    @property
    def message(self) -> str:
        quote = f", at `{self.code}`" if self.code else ""
        return f"{self.headline}{quote}. {self.detail}".rstrip()

    @property
    def related(self) -> list[dict[str, Any]]:
        places = {"inside the library": next(iter(self.stack), None)}
        places.update({what: blamed_frame(stack) for what, stack in self.elsewhere.items()})
        return [
            {"file": short_path(frame[0]), "line": frame[1], "what": what}
            for what, frame in places.items()
            if frame and frame != self.source
        ][:_MAX_RELATED]

    @property
    def head(self) -> str:
        """The first line, as `stepscope run` prints it too."""
        place = f", {self.file}:{self.line}" if self.source else ""
        since = "since " if self.count > 1 else ""
        return f"{self.level}[{self.kind}]: {self.headline}{place} ({since}step {self.step})"

    def fields(self) -> dict[str, Any]:
        """As JSON has it, in docs/api/jobs.md."""
        names = ("kind", "step", "name", "message", "headline", "related", "count", "number", "secondhand")
        return {
            **{name: getattr(self, name) for name in names},
            **{name: getattr(self, name) or None for name in ("file", "line", "code", "detail", "advice")},
            **({"blamed": list(self.blamed)} if self.blamed else {}),
            "level": str(self.level),
            "evidence": with_words_for_nonfinite(self.evidence),
        }

    def __str__(self) -> str:
        lines = [self.head, self.code and f"    {self.code}", self.detail]
        lines += [f"See {place['file']}:{place['line']}, {place['what']}." for place in self.related]
        return "\n".join(filter(None, [*lines, self.advice and f"Fix: {self.advice}"]))


def with_words_for_nonfinite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: with_words_for_nonfinite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [with_words_for_nonfinite(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    return value


def listing(names: Sequence[str], most: int = 4) -> str:
    """Names as a phrase: "a", "a and b", or "a, b, c, d and 7 more"."""
    if len(names) > most:
        return f"{', '.join(names[:most])} and {len(names) - most} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    return (
        f"{seconds:.3g} s"
        if seconds >= 0.9995
        else f"{1000 * seconds:.3g} ms"
        if seconds >= 1e-4
        else "under 0.1 ms"
    )


def name_ranks(ranks: str, singular: str = "", plural: str = "") -> str:
    """From "0" or "1-3, 7", "rank 0" or "ranks 1-3, 7", and then the verb that fits."""
    return (f"rank {ranks} {singular}" if ranks.isdecimal() else f"ranks {ranks} {plural}").rstrip()


def parse_ranks(ranks: str) -> list[int]:
    ranges = (range(int(first), int(last or first) + 1) for first, last in re.findall(r"(\d+)-?(\d*)", ranks))
    return list(itertools.islice(itertools.chain(*ranges), _MOST_BLAMED))
