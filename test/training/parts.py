"""What the jobs share."""

import inspect
import os
from typing import NamedTuple

import torch
from torch import nn

FEATURES, WIDTH, CLASSES, BATCH = 6, 12, 3, 8
DEVICE = os.environ.get("STEPSCOPE_TEST_DEVICE", "cpu")


class Truth(NamedTuple):
    kind: str
    level: str
    step: int
    words: tuple  # each is in the finding's name or message
    line: int  # the one marked "# fault", or 0
    raises: bool


def marked_line(job):
    lines, first = inspect.getsourcelines(job)
    return next((first + at for at, line in enumerate(lines) if line.rstrip().endswith("# fault")), 0)


def fault(kind, step, *words, level=None, raises=False):
    level = level or ("error" if kind in ("nan", "inf", "exception") else "warning")

    def mark(job):
        job.truth = Truth(kind, level, step, words, marked_line(job), raises or kind == "exception")
        return job

    return mark


def host_only(job):
    """It cannot have an accelerator as its default device."""
    job.is_host_only = True
    return job


def jobs_of(module):
    functions = inspect.getmembers(module, inspect.isfunction)
    return [job for name, job in functions if job.__module__ == module.__name__ and name[0] != "_"]


def mlp(*middle):
    return nn.Sequential(nn.Linear(FEATURES, WIDTH), *(middle or [nn.Tanh()]), nn.Linear(WIDTH, CLASSES))


class Apply(nn.Module):
    """A layer made of a function."""

    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def batch():
    x = torch.randn(BATCH, FEATURES)
    return x, x[:, :CLASSES].argmax(1)


def train(model, loss_of=None, optimizer=None, steps=12, scaler=None):
    """`loss_of` takes the step, the inputs and the labels."""
    optimizer = optimizer or torch.optim.Adam(model.parameters(), lr=1e-2)
    loss_of = loss_of or (lambda step, x, y: nn.functional.cross_entropy(model(x), y))
    losses = []
    for step in range(1, steps + 1):
        optimizer.zero_grad()
        with torch.autocast(DEVICE, torch.float16, enabled=scaler is not None):
            loss = loss_of(step, *batch())
        if scaler:
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
        else:
            loss.backward()
            optimizer.step()
        losses.append(loss.detach())
    return [*losses, *model.state_dict().values()]


def samples(count=64):
    x = torch.randn(count, FEATURES)
    return torch.utils.data.TensorDataset(x, x[:, :CLASSES].argmax(1))


def fit(model, batches, optimizer=None):
    """One pass over the batches."""
    optimizer = optimizer or torch.optim.SGD(model.parameters(), 0.1)
    for x, y in batches:
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()
    return list(model.parameters())
