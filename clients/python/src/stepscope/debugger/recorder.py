"""The flight recorder's steps that lead up to each saved one, for a dump's recorder.csv."""

from __future__ import annotations

import csv
import io
from array import array
from collections import deque
from collections.abc import Mapping

_MOST_STEPS = 1000
_MOST_VALUES = 500_000


class Recorder:
    def __init__(self) -> None:
        self._latest: dict[str, float] = {}
        self._unsaved: deque[tuple[int, array[float]]] = deque()
        self._saved: list[str] = []

    def record(self, step: int, values: Mapping[str, float]) -> None:
        """A series that is not given keeps its last value."""
        self._latest.update(values)
        self._unsaved.append((step, array("f", self._latest.values())))
        while len(self._unsaved) > min(_MOST_STEPS, _MOST_VALUES // (len(self._latest) + 1)):
            self._unsaved.popleft()

    def save(self) -> str:
        """The steps that are held now stay, whatever comes later. Empty if there is no series."""
        self._saved += (
            ",".join([str(step), *(f"{value:.9g}" for value in values)]) + "\n"
            for step, values in self._unsaved
        )
        self._unsaved.clear()
        heading = io.StringIO()
        csv.writer(heading, lineterminator="\n").writerow(["step", *self._latest])
        return heading.getvalue() + "".join(self._saved) if self._latest else ""
