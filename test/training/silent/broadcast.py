import pytest
import torch
import torch.nn.functional as F
from torch import nn

from training.parts import BATCH, FEATURES, fault, train


def _regress(loss_of):
    model = nn.Linear(FEATURES, 1)
    return train(model, lambda step, x, y: loss_of(model(x), x[:, 0] + y), steps=4)


@fault("broadcast", 2, f"[{BATCH}, 1] against [{BATCH}]")
def in_a_loss_module():
    criterion = nn.SmoothL1Loss()
    with pytest.warns(UserWarning, match="target size"):
        _regress(lambda out, y: criterion(out, y))  # fault


@fault("broadcast", 2, "mul")
def policy_gradient():
    _regress(lambda out, y: -(F.logsigmoid(out).squeeze(1) * y.unsqueeze(1)).mean())  # fault


@fault("broadcast", 2, "add")
def target_of_q_learning():
    def loss_of(out, reward):
        target = reward + 0.9 * out.detach()  # fault
        return (out - target).pow(2).mean()

    _regress(loss_of)


@fault("broadcast", 2, "[8, 1, 2, 3] against [8, 2, 3]")
def masks_without_a_channel():
    model = nn.Conv2d(1, 1, 1)
    train(model, lambda step, x, y: (model(x.view(-1, 1, 2, 3)) - x.view(-1, 2, 3)).abs().mean())  # fault


def nearest_target():
    return _regress(lambda out, y: (out - y).abs().min(1).values.mean())


def quantiles_as_many_as_samples():
    def loss_of(out, y):
        error, levels = y.unsqueeze(1) - out.squeeze(1), torch.linspace(0.1, 0.9, BATCH)
        return torch.where(error > 0, levels * error, (levels - 1) * error).mean()

    return _regress(loss_of)


def pairwise_logistic():
    return _regress(lambda out, y: F.softplus(-(out - out.flatten()) * (y[:, None] - y).sign()).mean())
