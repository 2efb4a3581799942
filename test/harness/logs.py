"""Writes training logs record by record, so that a test decides every byte."""

import csv
import io
import json
import struct
from pathlib import Path

import numpy as np
from PIL import Image

from harness.server import until
from stepscope.transport.protobuf import double, integer, integers, nested, single, text

EPOCH = 1_700_000_000
MINDINSIGHT = "/v1/mindinsight/"
DASHBOARD = MINDINSIGHT + "datavisual/"
RUNS = "/api/v1/runs"

_CRC_TABLE = np.arange(256, dtype="u4")
for _ in range(8):
    _CRC_TABLE = _CRC_TABLE >> 1 ^ (_CRC_TABLE & 1) * np.uint32(0x82F63B78)
_CRC_LIST = _CRC_TABLE.tolist()


def _mask(crc):
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc = _CRC_LIST[crc & 0xFF ^ byte] ^ crc >> 8
    return crc ^ 0xFFFFFFFF


def _with_checksum(data):
    return data + struct.pack("<I", _mask(crc32c(data)))


def record(payload):
    return _with_checksum(struct.pack("<Q", len(payload))) + _with_checksum(payload)


def _name(number, name):
    return nested(number, name.encode(errors="surrogateescape"))


def picture(pixels, form="PNG", **options):
    out = io.BytesIO()
    Image.fromarray(np.asarray(pixels, "u1")).save(out, form, **options)
    return out.getvalue()


def anf_tensor(values):
    values = np.asarray(values, "<f4")
    return integers(1, values.shape) + integer(2, 11) + nested(3, values.tobytes())


class Log:
    """One file, which each call appends to."""

    NAME = "events.out.events.summary.{}.0.host_MS"
    SCALAR = 3

    def __init__(self, folder, start=EPOCH, process=""):
        self.path, self.clock = Path(folder, self.NAME.format(start) + process), start
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.touch()

    def append(self, data):
        with self.path.open("ab") as file:
            file.write(data)
        return self

    def event(self, content, step=0):
        return self.append(record(double(1, EPOCH + step) + integer(2, step) + content))

    def value(self, tag, step, content):
        return self.event(nested(5, nested(1, _name(1, tag) + content)), step)

    def scalar_record(self, tag, step, value, time=None):
        summary = nested(5, nested(1, _name(1, tag) + single(self.SCALAR, value)))
        return record(double(1, time or EPOCH + step) + integer(2, step) + summary)

    def points(self, tag, steps, values):
        """In the order given, a second apart from the file's start on. One value stands for all."""
        steps = list(steps)
        pairs = enumerate(zip(steps, np.broadcast_to(values, len(steps)).tolist()), self.clock)
        self.clock += len(steps)
        return self.append(b"".join(self.scalar_record(tag, *point, time) for time, point in pairs))

    def scalars(self, tag, points):
        """`points` maps steps to values."""
        return self.append(b"".join(self.scalar_record(tag, *point) for point in dict(points).items()))

    def curves(self, curves, first=1):
        """Long curves of one length, quickly: records of one size are the rows of a matrix."""
        count = len(next(iter(curves.values())))
        for width in range(1, 6):
            steps = np.arange(max(first, 128 ** (width - 1)), min(first + count, 128**width))
            for part in np.array_split(steps, 1 + len(steps) * len(curves) // 500_000) if len(steps) else []:
                values = {tag: np.asarray(curve)[part - first] for tag, curve in curves.items()}
                self.append(
                    np.hstack([_rows(part, width, each, self.SCALAR) for each in self._events(values)])
                )
        return self

    def _events(self, values):
        return [values]

    def image(self, tag, step, pixels, form="PNG"):
        height, width = np.shape(pixels)[:2]
        return self.value(
            tag, step, nested(4, integer(1, height) + integer(2, width) + nested(4, picture(pixels, form)))
        )


def _rows(steps, width, values, scalar_field):
    """One record for each step, with a value for each tag."""
    summary = b"".join(nested(1, _name(1, tag) + single(scalar_field, 0)) for tag in values)
    model = record(double(1, 0) + integer(2, int(steps[0])) + nested(5, summary))
    rows = np.tile(np.frombuffer(model, "u1"), (len(steps), 1))
    rows[:, 13:21] = (EPOCH + steps).astype("<f8")[:, None].view("u1")
    for digit in range(width):
        rows[:, 22 + digit] = steps >> 7 * digit & 127 | 128 * (digit < width - 1)
    end = len(model) - 4 - len(summary)
    for tag, column in values.items():
        end += len(nested(1, _name(1, tag) + single(scalar_field, 0)))
        rows[:, end - 4 : end] = column.astype("<f4")[:, None].view("u1")
    crc = np.full(len(steps), 0xFFFFFFFF, "u4")
    for column in rows[:, 12:-4].T.copy():
        crc = _CRC_TABLE.take(crc.astype("u1") ^ column) ^ crc >> 8
    rows[:, -4:] = _mask(~crc).astype("<u4")[:, None].view("u1")
    return rows


class TensorBoardLog(Log):
    NAME = "events.out.tfevents.{}.host"
    SCALAR = 2

    def _events(self, values):
        return [{tag: column} for tag, column in values.items()]

    def text(self, tag, step, *strings):
        tensor = integer(1, 7) + nested(2, nested(2, integer(1, len(strings))))
        tensor += b"".join(text(8, string) for string in strings)
        return self.value(tag, step, nested(9, nested(1, text(1, "text"))) + nested(8, tensor))

    def tensor(self, tag, step, plugin, tensor):
        """`tensor` is the bytes of a TensorProto."""
        return self.value(tag, step, nested(9, nested(1, text(1, plugin))) + nested(8, tensor))

    def hparams(self, **values):
        def entry(key, value):
            return nested(
                1, text(1, key) + nested(2, (text(3, value) if isinstance(value, str) else double(2, value)))
            )

        content = nested(3, b"".join(entry(*item) for item in values.items()))
        return self.value(
            "_hparams_/session_start_info", 0, nested(9, nested(1, text(1, "hparams") + nested(2, content)))
        )


class SummaryLog(Log):
    def tensor(self, tag, step, values):
        return self.value(tag, step, nested(8, anf_tensor(values)))

    def histogram(self, tag, step, values, bins=30):
        counts, edges = np.histogram(values, bins)
        buckets = (
            double(1, a) + double(2, b - a) + integer(3, n) for a, b, n in zip(edges, edges[1:], counts)
        )
        content = (
            b"".join(nested(1, bucket) for bucket in buckets) + double(5, edges[-1]) + double(6, edges[0])
        )
        return self.value(tag, step, nested(9, content))

    def chain(self, operators):
        """A graph of (scope, type) pairs, each feeding the next."""
        nodes = b""
        for number, (scope, kind) in enumerate(operators, 1):
            node = (
                text(2, str(number)) + text(3, kind) + text(4, scope) + text(8, f"{scope}/{kind}-op{number}")
            )
            nodes += nested(1, node + (nested(1, text(1, str(number - 1))) if number > 1 else b""))
        return self.event(nested(4, nodes + text(2, "net")))

    def landscape(self, tag, surface, path, epochs):
        def points(axes):
            return b"".join(nested(number, anf_tensor(axis)) for number, axis in enumerate(axes, 1))

        content = nested(1, points(surface)) + nested(3, text(1, "PCA") + text(2, "epoch") + integer(3, 100))
        content += nested(2, integers(1, epochs) + nested(2, points(path))) if epochs else b""
        return self.value(tag, 0, nested(10, content + nested(4, points([[axis[-1]] for axis in path]))))


def _parameters(values):
    def entry(key, value):
        number, encode = {str: (1, text), bool: (3, integer), int: (4, integer), float: (5, double)}[
            type(value)
        ]
        return nested(number, text(1, key) + encode(2, value))

    return b"".join(entry(*item) for item in values.items())


def _dataset(children=(), operations=(), **values):
    content = b"".join(nested(1, _dataset(**child)) for child in children) + nested(2, _parameters(values))
    return content + b"".join(nested(3, nested(1, _parameters(operation))) for operation in operations)


class LineageLog(Log):
    NAME = "events.out.events.summary.{}.0.host_lineage"

    def train(self, optimizer="SGD", learning_rate=0.1, batch_size=32, loss=1.0, network="LeNet5"):
        hyper = text(1, optimizer) + single(2, learning_rate) + integer(8, batch_size)
        return self.event(nested(6, nested(1, hyper) + nested(3, text(1, network) + single(2, loss))))

    def evaluation(self, **metrics):
        return self.event(nested(7, text(2, json.dumps(metrics))))

    def pipeline(self, **root):
        return self.event(nested(9, _dataset(**root)))


class ExplainLog(Log):
    NAME = "events.out.events.summary.{}.0.host_explain"

    def labels(self, labels, explainers=("Gradient",), metrics=()):
        lists = enumerate((labels, explainers, metrics), 1)
        return self.event(
            nested(6, nested(7, b"".join(text(n, name) for n, names in lists for name in names)))
        )

    def _save(self, name, data):
        (self.path.parent / name).write_bytes(data)
        return name

    def sample(self, number, image, truth, confidences, heatmaps=(), layers=()):
        """`confidences` is by label and `heatmaps` by (explainer, label). A layer is (confidence, boxes)."""
        inference = single(1, confidences[truth]) + integers(2, confidences)
        inference += b"".join(single(3, value) for value in confidences.values())
        content = integer(1, number) + text(2, self._save(f"{number}.img", image))
        content += integer(3, truth) + nested(4, inference)
        for (explainer, label), data in dict(heatmaps).items():
            path = self._save(f"{number}_{explainer}_{label}.img", data)
            content += nested(5, text(1, explainer) + integer(2, label) + text(3, path))
        if layers:
            listed = b"".join(nested(3, single(1, p) + integers(2, np.ravel(boxes))) for p, boxes in layers)
            content += nested(9, integer(1, truth) + text(2, "gaussian:4") + listed)
        return self.event(nested(6, content))

    def score(self, explainer, metric, by_label):
        content = text(1, metric) + text(2, explainer) + single(3, np.mean(by_label))
        return self.event(nested(6, nested(6, content + b"".join(single(4, score) for score in by_label))))


def loaded_runs(server, condition=lambda runs: True):
    """The runs by id, once all that the server knows of is read and the condition holds."""

    def attempt():
        listing = server.get(RUNS)
        runs = {run["id"]: run for run in listing["runs"]}
        is_loaded = listing["listed"] and all(run["loaded"] for run in runs.values())
        return is_loaded and condition(runs) and [runs]

    return until(attempt, "the runs to load")[0]


def points_of(server, run, tag):
    """Every step of a curve of up to 10,000, with its value."""
    curves = server.get(RUNS + "/curves", run=run, tag=tag, width=10_000)["curves"]
    return {step: float(value) for curve in curves for step, value in zip(curve["step"], curve["last"])}


def rows_of(server, run, tag):
    """Every point as (step, value, strand, superseded), in the order of the CSV."""
    reply = server.request("GET", RUNS + "/csv", run=run, tag=tag, strands="true")
    rows = csv.DictReader(reply.body.decode().splitlines())
    return [(int(r["step"]), float(r["value"]), int(r["strand"]), r["superseded"] == "1") for r in rows]


def await_values(server, run, tag, expected):
    """Every point of every strand, as (step, value)."""
    until(lambda: [row[:2] for row in rows_of(server, run, tag)] == list(expected), f"the values of {tag}")


def await_points(server, run, tag, expected):
    until(lambda: points_of(server, run, tag) == dict(expected), f"the points of {tag}")
