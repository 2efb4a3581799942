"""Logs with the real MindSpore, and stops after each stage until a line comes on standard input.

Each stage prints what it logged, as a line of JSON. Usage: python mindspore_writer.py LOGDIR
"""

import json
import sys

import mindspore as ms
import numpy as np
from mindspore import nn
from mindspore.dataset import NumpySlicesDataset
from mindspore.train import MAE, Callback, Model, SummaryCollector, SummaryRecord

RANDOM = np.random.default_rng(0)


def report(**logged):
    print("LOGGED", json.dumps(logged), flush=True)
    sys.stdin.readline()


def record_by_hand(folder):
    with SummaryRecord(folder) as record:
        for step in 1, 2, 3:
            loss, weight = np.float32(RANDOM.random()), RANDOM.normal(size=(3, 4)).astype("f4")
            pixels = RANDOM.integers(0, 2, (1, 3, 5, 6)).astype("f4")
            record.add_value("scalar", "loss", ms.Tensor(loss))
            record.add_value("tensor", "weight", ms.Tensor(weight))
            record.add_value("histogram", "spread", ms.Tensor(weight))
            record.add_value("image", "input", ms.Tensor(pixels))
            record.record(step)
            record.flush()
            report(
                step=step,
                loss=float(loss),
                weight=weight.tolist(),
                pixels=(255 * pixels[0].transpose(1, 2, 0)).tolist(),
            )


class Reporter(Callback):
    def __init__(self):
        self.losses = {}

    def on_train_step_end(self, run_context):
        state = run_context.original_args()
        self.losses[state.cur_step_num] = float(state.net_outputs.asnumpy())


class PlainMae(MAE):
    def eval(self):
        return float(super().eval())  # the collector drops metrics that are NumPy's numbers


def collect(folder):
    ms.set_context(mode=ms.GRAPH_MODE)
    network = nn.SequentialCell(nn.Dense(4, 8), nn.ReLU(), nn.Dense(8, 1))
    columns = RANDOM.normal(size=(32, 4)).astype("f4"), RANDOM.normal(size=(32, 1)).astype("f4")
    data = NumpySlicesDataset(columns, ["x", "y"], shuffle=False).batch(8)
    model = Model(
        network, nn.MSELoss(), nn.SGD(network.trainable_params(), 0.05), metrics={"mae": PlainMae()}
    )
    collector, reporter = SummaryCollector(folder, 1, custom_lineage_data={"width": 8}), Reporter()
    model.train(2, data, callbacks=[collector, reporter], dataset_sink_mode=False)
    metrics = model.eval(data, callbacks=[collector], dataset_sink_mode=False)
    report(losses=list(reporter.losses.items()), mae=float(metrics["mae"]))


if __name__ == "__main__":
    record_by_hand(f"{sys.argv[1]}/record")
    collect(f"{sys.argv[1]}/collector")
