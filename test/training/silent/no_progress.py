import torch
import torch.nn.functional as F
from torch import nn

from training.parts import CLASSES, FEATURES, fault, mlp, train


def _learn(loss_of, rate=0.01):
    def whole_batch(*_):
        x = torch.randn(64, FEATURES)
        return loss_of(model(x), x[:, :CLASSES], x[torch.randperm(64), :CLASSES])

    model = mlp()
    return train(model, whole_batch, torch.optim.Adam(model.parameters(), rate), steps=200)


@fault("no_progress", 1, "200 steps")
def classes_shuffled_apart():
    _learn(lambda out, _, wrong: F.cross_entropy(out, wrong.argmax(1)))  # fault


@fault("no_progress", 1, "constant guess")
def rare_positives_shuffled_apart():
    _learn(lambda out, _, wrong: F.binary_cross_entropy_with_logits(out[:, 0], (wrong[:, 0] > 1).float()) / 4)


@fault("no_progress", 1, "constant guess")
def regression_shuffled_apart():
    _learn(lambda out, _, wrong: nn.MSELoss()(out, 3 * wrong + 1))  # fault


def noisy_labels():
    return _learn(lambda out, right, wrong: F.cross_entropy(out, (right + wrong).argmax(1)))


def rate_that_is_still_tiny():
    return _learn(lambda out, right, _: F.cross_entropy(out, right.argmax(1)), 1e-6)


def q_learning():
    def loss_of(*_):
        state = torch.randn(64, FEATURES)
        with torch.no_grad():
            target = torch.randn(64) + 0.5 * model(torch.randn_like(state)).amax(1)
        return F.mse_loss(model(state)[:, 0], target)

    return train(model := mlp(), loss_of, steps=200)


def slow_but_steady():
    model = mlp()
    return train(model, optimizer=torch.optim.SGD(model.parameters(), 0.012), steps=200)
