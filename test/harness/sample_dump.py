"""A small dump with what a live Python job lacks: two ranks and graphs, control edges, slots and gaps."""

import numpy as np

from harness import graphs
from harness.dumps import Dump
from stepscope.transport.protobuf import integer, nested, text

STEPS, BAD_STEP = 4, 3
NORM, DIVIDE, LOAD = "Default/norm/LpNorm-op1", "Default/norm/RealDiv-op2", "Default/fc/Load-op3"
MATMUL, CAST, RELU = "Default/fc/MatMul-op4", "Default/act/Cast-op5", "Default/act/ReLU-op6"
SPLIT, SUM = "Default/act/Split-op7", "Default/eval/Sum-op9"
OPERATORS = {
    NORM: ["inputs0"],
    DIVIDE: ["inputs0", NORM],
    LOAD: ["fc.weight"],  # neither this nor the cast is dumped
    MATMUL: [DIVIDE, LOAD],
    CAST: [MATMUL],
    RELU: [CAST],
}


def split_node():
    """Two outputs, an attribute, a control edge from the norm, and a frame inside a library."""
    inputs = nested(1, text(1, "6")) + nested(1, text(1, "1") + integer(2, 1))
    attribute = nested(5, text(1, "axis") + nested(2, integer(1, 5) + integer(3, 1)))
    outputs = integer(1, 31) + nested(3, nested(1, graphs.tensor_type((1, 3))) * 2)
    stack = "# In file /env/site-packages/ops.py:90/return split(x)/\n"
    stack += "# In file net.py:7/a, b = x.split() # \x1b[2J/"
    names = text(2, "7") + text(3, "Split") + text(4, "Default/act") + text(8, SPLIT)
    return nested(1, inputs + names + attribute + nested(6, outputs) + text(9, stack))


def values(step, rank):
    x = np.float32([[1, -2, 3], [4, 5, -6]]) * step
    if (step, rank) == (BAD_STEP, 1):
        x[1] = 0
    weight = np.full((2, 3), 1 + step / 4, np.float32)
    norm = np.abs(x).max(axis=1, keepdims=True).repeat(3, axis=1)
    with np.errstate(all="ignore"):
        product = x / norm * weight
        return {
            "inputs0": x,
            "fc.weight": weight,
            NORM: norm,
            DIVIDE: x / norm,
            MATMUL: product,
            RELU: np.maximum(product, 0),
        }


def write(folder):
    for rank in 0, 1:
        dump = Dump(folder, None, rank)
        dump.write(
            "graphs/ms_output_trace_code_graph_0.pb",
            nested(4, graphs.graph(OPERATORS, root=0) + split_node()),
        )
        dump.write(
            "graphs/ms_output_trace_code_graph_1.pb", nested(4, graphs.graph({SUM: []}, "kernel_graph_1", 0))
        )
        for step in range(1, STEPS + 1):
            dump.save(step, values(step, rank))
            for slot in 0, 1:
                name = f"Split.Split-op7.0.0.{dump.time + 1}.output.{slot}.DefaultFormat.npy"
                np.save(dump.step_folder(step) / name, values(step, rank)[RELU][slot : slot + 1])
    return folder
