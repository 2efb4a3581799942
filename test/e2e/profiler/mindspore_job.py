"""usage: mindspore_job.py FOLDER. Profiles five passes through a small network on the CPU."""

import sys

import mindspore
import numpy as np
from mindspore import nn
from mindspore.profiler import ProfilerActivity

mindspore.set_context(mode=mindspore.GRAPH_MODE)
network = nn.SequentialCell(nn.Dense(256, 256), nn.ReLU())
profiler = mindspore.Profiler(output_path=sys.argv[1], activities=[ProfilerActivity.CPU], profile_memory=True)
for _ in range(5):
    network(mindspore.Tensor(np.ones((64, 256), np.float32))).asnumpy()
profiler.analyse()
