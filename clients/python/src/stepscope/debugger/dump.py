"""Saves steps in the layout of docs/dumps.md."""

from __future__ import annotations

import contextlib
import csv
import itertools
import json
import math
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from ..findings import Finding, Level
from ..graph.arrays import Array, Statistics
from ..graph.nodes import PARAMETER, Node
from ..private_files import make_folder, open_private, replace
from ..stderr import warn
from ..transport.protobuf import nested
from .graph_proto import Graph
from .recorder import Recorder

FORMAT_VERSION = 1
_DEFAULT_BYTES = 1 << 30
_MAX_FILE_NAME = 255
_HEADING = (
    "Op Type,Op Name,Task ID,Stream ID,Timestamp,IO,Slot,Data Size,Data Type,Shape,"
    "Max Value,Min Value,Avg Value,Count,Negative Zero Count,Positive Zero Count,"
    "NaN Count,Negative Inf Count,Positive Inf Count,Zero Count"
)


def _parse_steps(text: str) -> list[range]:
    ranges = []
    for part in filter(None, text.split(",")):
        found = re.fullmatch(r"\s*(\d+)\s*(?:-\s*(\d+)\s*)?", part)
        if not found or not 1 <= int(found[1]) <= int(found[2] or found[1]):
            raise ValueError(f"the steps to dump count from 1, as in 1,5-7, not {text!r}")
        ranges.append(range(int(found[1]), int(found[2] or found[1]) + 1))
    return ranges


def _write_whole(path: Path, content: bytes) -> None:
    make_folder(path.parent)
    replace(path, content, is_durable=True)


class StepWriter:
    def __init__(self, folder: Path, on_node: Callable[[Node], None]) -> None:
        self._folder, self._on_node = folder, on_node
        self._rows: list[list[object]] = [[*_HEADING.split(",")]]
        self._long_names: list[list[object]] = []

    def add(self, node: Node, slot: int, array: Array, with_values: bool) -> None:
        """In the order of execution."""
        self._on_node(node)
        time = len(self._rows)
        kind = node.op.replace(".", "_")
        name = node.name if node.op == PARAMETER else re.sub(r"[/\\. ]", "_", node.name)
        it = Statistics.of(array.values)
        finite = (it.neg_zero_count, it.pos_zero_count, it.zero_count)
        measures = [
            repr(value) if any(finite) else "null" for value in (it.max_value, it.min_value, it.avg_value)
        ]
        counts = [it.count, *finite[:2], it.nan_count, it.neg_inf_count, it.pos_inf_count, it.zero_count]
        shape = f"({','.join(map(str, array.values.shape))})"
        self._rows.append(
            [kind, name, 0, 0, time, "output", slot, array.size, array.dtype, shape, *measures, *counts]
        )
        if with_values:
            file = f"{kind}.{name}.0.0.{time}.output.{slot}.DefaultFormat.npy"
            if len(os.fsencode(file)) > _MAX_FILE_NAME:
                self._long_names.append([f"{time}.npy", file])
                file = f"{time}.npy"
            with open(self._folder / file, "wb", opener=open_private) as values:
                np.save(values, np.asarray(array.values, order="C"))

    def finish(self) -> None:
        tables = {"statistic.csv": self._rows, "mapping.csv": self._long_names}
        for name, rows in tables.items():
            if rows:
                with open(
                    self._folder / name, "w", encoding="utf-8", newline="", opener=open_private
                ) as file:
                    csv.writer(file, lineterminator="\n").writerows(rows)


class Dump:
    def __init__(self, folder: Path, steps: list[range], budget: int, is_unasked: bool = False) -> None:
        self.budget = budget  # bytes of values in each step
        # One that nobody asked for must not hold up a large job, and its budget is of room on the disk.
        self.seconds, self.file_bytes = (10.0, 4096) if is_unasked else (math.inf, 0)
        self.folder, self._steps = folder, steps
        self.on_node: Callable[[Node], None] = lambda _: None  # called while a replay is at that operator
        self._mine: Path | None = None

    @classmethod
    def parse(cls, folder: str, steps: str, budget: str) -> Dump | None:
        if budget and not budget.isdecimal():
            raise ValueError(f"STEPSCOPE_DUMP_BYTES must be a number of bytes, not {budget!r}")
        if steps and not folder:
            raise ValueError("steps to dump need a folder to dump to")
        return (
            cls(Path(folder).absolute(), _parse_steps(steps), int(budget or _DEFAULT_BYTES))
            if folder
            else None
        )

    def afresh(self) -> Dump:
        return Dump(self.folder, self._steps, self.budget)

    @property
    def has_begun(self) -> bool:
        return self._mine is not None

    def is_due(self, step: int) -> bool:
        return any(step in chosen for chosen in self._steps)

    def begin(self, rank: int, device: str) -> None:
        if self._mine is None:
            mine = self.folder / f"rank_{rank}"
            if mine.exists():
                self._set_aside(mine)
            settings = {"common_dump_settings": {"net_name": "torch"}}
            _write_whole(mine / ".dump_metadata/data_dump.json", json.dumps(settings).encode())
            _write_whole(mine / ".dump_metadata/config.json", json.dumps({"device_target": device}).encode())
            self._mine = mine

    def discard(self) -> None:
        if self._mine is not None:
            shutil.rmtree(self._mine)
            self._mine = None

    def _set_aside(self, old: Path) -> None:
        """An earlier run's steps would not fit our graph."""
        places = (self.folder / f".earlier-{number}" / old.name for number in itertools.count(1))
        place = next(place for place in places if not place.exists())
        make_folder(place.parent)
        old.rename(place)
        warn(f"moved an earlier dump to {place}")

    def write_findings(self, findings: Iterable[Finding]) -> None:
        assert self._mine is not None
        saved = [finding.fields() for finding in findings if finding.level is not Level.NOTE]
        content = {"version": FORMAT_VERSION, "findings": saved}
        _write_whole(self._mine / ".dump_metadata/stepscope.json", json.dumps(content, indent=1).encode())

    def write_recorder(self, recorder: Recorder) -> None:
        assert self._mine is not None
        if recording := recorder.save():
            _write_whole(self._mine / ".dump_metadata/recorder.csv", recording.encode(errors="replace"))

    def write_frames(self, number: int, frames: object) -> None:
        assert self._mine is not None
        _write_whole(
            self._mine / f".dump_metadata/frames_{number}.json", json.dumps({"frames": frames}).encode()
        )

    @contextlib.contextmanager
    def step(self, number: int, graph: Graph) -> Iterator[StepWriter]:
        """The step appears when the block ends, after the graph as it is then."""
        assert self._mine is not None
        final = self._mine / "torch" / "0" / str(number - 1)
        draft, old = final.with_name(f".{final.name}"), final.with_name(f".{final.name}.old")
        make_folder(draft)
        try:
            writer = StepWriter(draft, self.on_node)
            yield writer
            writer.finish()
            _write_whole(self._mine / "graphs/ms_output_trace_code_graph_0.pb", nested(4, graph.encode()))
            if final.exists():
                final.rename(old)
            draft.rename(final)
        finally:
            for leftover in (draft, old):
                shutil.rmtree(leftover, ignore_errors=True)
