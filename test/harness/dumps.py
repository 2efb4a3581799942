"""Writes dumps in MindSpore's layouts."""

import json
import struct
from pathlib import Path

import numpy as np

from harness import graphs
from stepscope.transport.protobuf import integer, integers, nested

HEADING = "Op Type,Op Name,Task ID,Stream ID,Timestamp,IO,Slot,Data Size,Data Type,Shape"


def flatten(name):
    return name.translate(str.maketrans("/\\. ", "____"))


class Dump:
    """One rank. `scoped` gives the file names of MindSpore 2.4 and later."""

    def __init__(self, folder, operators=graphs.NET, rank=0, scoped=False, history=True):
        self.folder, self.rank = Path(folder), Path(folder) / f"rank_{rank}"
        self.scoped, self.history, self.time = scoped, history, 1_700_000_000_000_000
        self.write(".dump_metadata/data_dump.json", json.dumps({"common_dump_settings": {"net_name": "Net"}}))
        self.write(
            ".dump_metadata/config.json", json.dumps({"device_target": "Ascend", "ms_version": "2.2.0"})
        )
        if operators:
            self.write("graphs/ms_output_trace_code_graph_0.pb", nested(4, graphs.graph(operators, root=0)))

    def write(self, path, content, mode="w"):
        (self.rank / path).parent.mkdir(parents=True, exist_ok=True)
        with (self.rank / path).open(mode + "b") as file:
            file.write(content.encode() if isinstance(content, str) else content)

    def step_folder(self, step):
        folder = self.rank / f"Net/0/{step - 1}"
        if not folder.exists() and self.history:
            self.write("execution_order/ms_global_execution_order_graph_0.csv", f"{step - 1}\n", "a")
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def _names(self, name):
        last = name.rpartition("/")[2]
        self.time += 10
        return last.partition("-")[0] if "-op" in last else "Parameter", flatten(
            name
        ) if self.scoped else last

    def save(self, step, tensors):
        for name, values in tensors.items():
            kind, shown = self._names(name)
            file = f"{kind}.{shown}.0.0.{self.time}.output.0.DefaultFormat{'.float32' * self.scoped}.npy"
            np.save(self.step_folder(step) / file, np.float32(values) if isinstance(values, list) else values)
        return self

    def save_statistics(self, step, tensors):
        """As later releases do by default: NaN and Inf flow into the three figures."""
        rows = [HEADING + ",Max Value,Min Value,L2Norm Value"]
        for name, values in tensors.items():
            values = np.float32(values)
            figures = f"{values.max():g},{values.min():g},{np.linalg.norm(values):g}"
            rows.append(
                f'{",".join(self._names(name))},0,0,{self.time},output,0,{values.nbytes},float32,"(2,3)",{figures},'
            )
        (self.step_folder(step) / "statistic.csv").write_text("\n".join(rows) + "\n")
        return self

    def save_binary(self, step, name, inputs, outputs, task=0):
        def described(field, size_field, values):
            shape = nested(3, integers(1, values.shape))
            return nested(field, integer(1, 1) + shape + integer(size_field, values.nbytes))

        header = b"".join(
            [described(3, 6, each) for each in outputs] + [described(4, 5, each) for each in inputs]
        )
        content = b"".join(each.tobytes() for each in [*inputs, *outputs])
        file = self.step_folder(step) / f"{self._names(name)[0]}.{flatten(name)}.{task}.7.{self.time}"
        file.write_bytes(struct.pack("<Q", len(header)) + header + content)
        return file

    def file_of(self, step, name):
        (file,) = self.step_folder(step).glob(f"*{name.rpartition('/')[2]}.*")
        return file
