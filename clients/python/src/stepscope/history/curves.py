"""A job's curves, as rows of tab-separated numbers. A row is written before the job's next step."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ..private_files import open_private

_ROWS_PER_HEADING = 1000  # so that a damaged heading costs no more than these
_FIRST_WINDOW, _GROWTH, _GROWTHS = 8, 1.25, 64


class _Row(NamedTuple):
    step: int
    time: float
    values: Mapping[str, float]
    sizes: tuple[float, ...]


class CurveFile:
    """Once half of its budget is used, it keeps only the extreme rows of ever longer windows of steps."""

    def __init__(self, path: Path, budget: int, least_window: int = 1) -> None:
        self.path, self.size = path, 0
        self._budget, self._window = budget, float(least_window)
        self._grows_at = budget / 2
        self._file = open(path, "xb", buffering=0, opener=open_private)  # noqa: SIM115
        self._names: tuple[str, ...] = ()
        self._format, self._rows = "", 0
        self._held: dict[object, _Row] = {}  # by what it is the window's most of
        self._seen = 0

    def add(self, step: int, time: float, values: Mapping[str, float], sizes: tuple[float, ...]) -> None:
        """Of a window, the rows stay in which one of `sizes` is largest, or is first not finite."""
        row = _Row(step, time, values, sizes)
        if self._window == 1:
            return self._write([row])
        held = self._held
        for place, size in enumerate(sizes):
            if not math.isfinite(size):
                held.setdefault("nonfinite", row)
            elif place not in held or size > held[place].sizes[place]:
                held[place] = row
        held["last"] = row
        self._seen += 1
        if self._seen >= self._window:
            self.flush()

    def flush(self) -> None:
        rows, self._held, self._seen = {row.step: row for row in self._held.values()}, {}, 0
        self._write([rows[step] for step in sorted(rows)])

    def close(self) -> None:
        self._file.close()

    def _write(self, rows: list[_Row]) -> None:
        text = "".join(map(self._format_row, rows)).encode(errors="replace")
        if self.size + len(text) > self._budget:
            self._names = ()
            self._grows_at = self.size
        else:
            while text:  # a full disk takes a part, and refuses the rest
                written = self._file.write(text)
                self.size, text = self.size + written, text[written:]
        if self.size >= self._grows_at:
            self._grows_at += self._budget / 2 / _GROWTHS
            self._window = min(max(_FIRST_WINDOW, self._window * _GROWTH), 2**31)

    def _format_row(self, row: _Row) -> str:
        names, heading = tuple(row.values), ""
        if names != self._names or self._rows >= _ROWS_PER_HEADING:
            self._names, self._rows = names, 0
            self._format = "%d\t%.3f" + "\t%.7g" * len(names) + "\n"
            heading = "\t".join(["step", "time", *(re.sub(r"[\t\n]", " ", name) for name in names)]) + "\n"
        self._rows += 1
        return heading + self._format % (row.step, row.time, *row.values.values())
