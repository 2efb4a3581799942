"""The flight recorder's steps that lead up to each saved one, for a dump's recorder.csv."""

from __future__ import annotations

import csv
import io
from collections import deque
from collections.abc import Collection

from ..transport.outbox import Sample

_MOST_STEPS = 1000
_MOST_VALUES = 500_000


class Recorder:
    def __init__(self) -> None:
        self._series: Collection[str] = ()
        self._unsaved: deque[Sample] = deque()
        self._saved: list[str] = []

    def record(self, sample: Sample) -> None:
        self._series = sample.series
        self._unsaved.append(sample)
        while len(self._unsaved) > min(_MOST_STEPS, _MOST_VALUES // (len(sample.values) + 1)):
            self._unsaved.popleft()

    def save(self) -> str:
        """The steps that are held now stay, whatever comes later. Empty if there is no series."""
        self._saved += (
            ",".join([str(step), *(f"{value:.9g}" for value in values)]) + "\n"
            for step, _, values, _ in self._unsaved
        )
        self._unsaved.clear()
        heading = io.StringIO()
        csv.writer(heading, lineterminator="\n").writerow(["step", *self._series])
        return heading.getvalue() + "".join(self._saved) if self._series else ""
