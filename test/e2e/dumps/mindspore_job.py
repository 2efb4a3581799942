"""Trains a small MindSpore network with its Dump feature on. The batch of step 3 has a row that makes NaN.

Usage: python mindspore_job.py DUMP_FOLDER [KEY=JSON...], where each KEY replaces one of the dump's settings.
"""

import json
import os
import sys
from pathlib import Path

folder = Path(sys.argv[1]).resolve()
settings = {
    "dump_mode": 0,
    "path": str(folder),
    "net_name": "Net",
    "iteration": "all",
    "saved_data": "tensor",
    "input_output": 0,
    "kernels": [],
    "support_device": [0],
    "op_debug_mode": 0,
} | {key: json.loads(value) for key, value in (argument.split("=", 1) for argument in sys.argv[2:])}
config = folder.with_suffix(".json")
config.write_text(
    json.dumps({"common_dump_settings": settings, "e2e_dump_settings": {"enable": True, "trans_flag": True}})
)
os.environ["MINDSPORE_DUMP_CONFIG"] = str(config)  # read when MindSpore is imported

import mindspore as ms  # noqa: E402
import numpy as np  # noqa: E402
from mindspore import nn, ops  # noqa: E402


class Net(nn.Cell):
    def __init__(self):
        super().__init__()
        self.fc1 = nn.Dense(4, 8)
        self.fc2 = nn.Dense(8, 2)

    def construct(self, x):
        x = ops.log(x)  # the planted fault
        return self.fc2(ops.tanh(self.fc1(x)))


ms.set_context(mode=ms.GRAPH_MODE, device_target="CPU")
ms.set_seed(1)
net = Net()
train = nn.TrainOneStepCell(nn.WithLossCell(net, nn.MSELoss()), nn.SGD(net.trainable_params(), 0.1))
random = np.random.default_rng(1)
for step in range(1, 5):
    x = random.uniform(0.5, 2, (5, 4)).astype(np.float32)
    if step == 3:
        x[2, 1] = -1
    print(step, train(ms.Tensor(x), ms.Tensor(random.normal(size=(5, 2)).astype(np.float32))))
