"""What the PyTorch client costs: a step attached to a real server, as a multiple of a plain step.

The variants take turns on one model. A figure is the median of the rounds' ratios, in the job's CPU time.
"""

import contextlib
import io
import statistics
import sys
import tempfile
import time
import warnings

import torch
import torch.nn.functional as F
import torchvision
from torch import nn

import stepscope
from harness.jobs import address_of
from harness.server import Server

STEPS_IN_A_TURN = 3


def resnet():
    model = torchvision.models.resnet18(num_classes=10)
    return model, torch.optim.SGD(model.parameters(), 1e-3, 0.9), (8, 3, 64, 64), (8,)


def transformer(width, length=64):
    layer = nn.TransformerEncoderLayer(width, 4, 4 * width, dropout=0.0, batch_first=True)
    model = nn.Sequential(nn.TransformerEncoder(layer, 4), nn.Linear(width, 10))
    return model, torch.optim.AdamW(model.parameters(), 1e-4), (8, length, width), (8, length)


MODELS = {
    "ResNet-18": (resnet, 30, 1.05, 3),
    "transformer": (lambda: transformer(128), 60, 1.05, 3),
    "tiny": (lambda: transformer(16), 150, 1.20, 6),
}


class Trainer:
    def __init__(self, model, optimizer, inputs, labels):
        self.model, self.optimizer = model, optimizer
        self.inputs, self.labels = torch.randn(inputs), torch.randint(10, labels)

    def step(self, is_faulty=False):
        self.optimizer.zero_grad()
        out = self.model(self.inputs).flatten(0, -2)
        loss = F.cross_entropy(out, self.labels.flatten())
        if is_faulty:
            loss = loss + (out * 0).sqrt().mean()
        loss.backward()
        self.optimizer.step()

    def timed(self):
        start = time.process_time()
        for _ in range(STEPS_IN_A_TURN):
            self.step()
        return (time.process_time() - start) / STEPS_IN_A_TURN


def healthy(trainer, address, rounds):
    """Seconds for a plain step, and the ratios of an attached one and of detect_anomaly."""
    rows = []
    trainer.timed()
    for number in range(rounds):
        before = trainer.timed()
        with stepscope.attach("healthy", address=address) as attachment:
            trainer.timed()  # in which the client meets the model and the server
            attached = trainer.timed()
        after = trainer.timed()
        with torch.autograd.detect_anomaly():
            anomaly = trainer.timed() / after if number % 4 == 0 else None
        rows.append((after, 2 * attached / (before + after), anomaly))
        assert not attachment.findings, attachment.findings
    return [statistics.median(filter(None, column)) for column in zip(*rows)]


def failing(make, address, rounds):
    """The whole failing step: its replay, the blame, and sending the graph and the finding."""
    ratios = []
    for _ in range(rounds):
        trainer = Trainer(*make())
        trainer.step()
        plain = trainer.timed()
        with (
            contextlib.redirect_stderr(io.StringIO()),
            stepscope.attach("failing", address=address, on_hit="continue") as attachment,
        ):
            trainer.step()
            start = time.process_time()
            trainer.step(is_faulty=True)
            ratios.append((time.process_time() - start) / plain)
            assert "backward of sqrt" in attachment.findings[0].headline
    return statistics.median(ratios)


def main():
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    print("                 plain  detect_anomaly  attached  goal  failing step  goal")
    with (
        tempfile.TemporaryDirectory() as logs,
        tempfile.TemporaryDirectory() as state,
        Server(logs, state) as server,
    ):
        for name in sys.argv[1:] or MODELS:
            make, rounds, goal, failing_goal = MODELS[name]
            plain, attached, anomaly = healthy(Trainer(*make()), address_of(server), rounds)
            explained = failing(make, address_of(server), rounds // 6)
            row = f"{name:12} {plain * 1e3:6.1f} ms {anomaly:15.2f} {attached:9.2f} {goal:5.2f}"
            print(f"{row} {explained:13.2f} {failing_goal:5}", flush=True)


if __name__ == "__main__":
    main()
