"""What waits to be sent. The training thread is never held up by whoever takes things out."""

from __future__ import annotations

import json
import math
from array import array
from collections import deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..findings import WATCHPOINT
from .schema import encode

_MOST_SAMPLES, _MOST_VALUES = 20_000, 2_000_000
_MOST_DIGESTS = 256
_LARGEST = float(np.finfo(np.float32).max)


class Sample(NamedTuple):
    step: int
    series: Collection[str]  # later ones may have been added to it
    values: array[float]
    timings: Sequence[float]


def _narrow(values: Collection[float]) -> array[float]:
    """A finite value stays finite."""
    narrowed = array("f", list(values))
    if not math.isfinite(sum(narrowed)):
        narrowed = array(
            "f", (max(-_LARGEST, min(it, _LARGEST)) if math.isfinite(it) else it for it in values)
        )
    return narrowed


def _encode_finding(fields: Mapping[str, Any]) -> bytes:
    return encode(
        "Finding",
        **{
            **fields,
            **{key: json.dumps(fields[key]) for key in ("related", "evidence", "blamed") if key in fields},
        },
    )


class Outbox:
    def __init__(self) -> None:
        self.dropped = 0  # samples, while the server was away
        self._latest: dict[str, float] = {}  # every series, in the order that the server knows them
        self._samples: deque[Sample] = deque()
        self._digests: deque[Mapping[str, Any]] = deque(maxlen=_MOST_DIGESTS)
        self.digested_step = 0  # the latest
        self._graph = b""
        self._findings: dict[int, Mapping[str, Any]] = {}
        self._sent_graph, self._sent_series = self._graph, 0
        self._sent_findings: dict[int, Mapping[str, Any]] = {}

    def put_sample(
        self, step: int, values: Iterable[Mapping[str, float]], timings: Sequence[float] = ()
    ) -> Sample:
        """A series that is not given keeps its last value."""
        latest = self._latest
        for each in values:
            latest.update(each)
        if len(self._samples) >= min(_MOST_SAMPLES, _MOST_VALUES // (len(latest) + 1)):
            self.dropped += len(self._pop_samples(1))
        self._samples.append(sample := Sample(step, latest, _narrow(latest.values()), timings))
        return sample

    def put_digest(self, fields: Mapping[str, Any]) -> None:
        self._digests.append(fields)
        self.digested_step = fields["step"]

    def put_graph(self, graph: bytes) -> None:
        self._graph = graph

    def put_finding(self, fields: Mapping[str, Any]) -> None:
        self._findings[fields["number"]] = fields

    @property
    def findings(self) -> list[Mapping[str, Any]]:
        return list(self._findings.values())

    @property
    def has_report(self) -> bool:
        return bool(self._samples or self._digests) or self.has_new_findings

    @property
    def has_new_findings(self) -> bool:
        return self._findings != self._sent_findings

    def start_over(self) -> None:
        """For a server that may know nothing of us."""
        self._sent_graph, self._sent_series, self._sent_findings = b"", 0, {}

    def take_graph(self) -> bytes:
        """Empty if it has not changed."""
        graph, sent, self._sent_graph = self._graph, self._sent_graph, self._graph
        return b"" if graph is sent else graph

    def take_report(self) -> bytes:
        samples, findings = self._pop_samples(len(self._samples)), self._findings.copy()
        series, known = list(self._latest), self._sent_series
        changed = [fields for key, fields in findings.items() if self._sent_findings.get(key) is not fields]
        changed = [fields for fields in changed if fields["kind"] != WATCHPOINT]  # it has the hits themselves
        self._sent_series, self._sent_findings = len(series), findings
        return encode(
            "Report",
            findings=map(_encode_finding, changed),
            new_series=series[known:],
            repeats_series=not known,
            digests=[self._digests.popleft() for _ in range(len(self._digests))],
            samples=(
                encode(
                    "Sample",
                    step=step,
                    values=values.tobytes(),
                    timings=array("f", timings).tobytes() or None,
                )
                for step, _, values, timings in samples
            ),
        )

    def _pop_samples(self, most: int) -> list[Sample]:
        popped = []
        try:
            for _ in range(most):
                popped.append(self._samples.popleft())
        except IndexError:  # the other thread was quicker
            pass
        return popped
