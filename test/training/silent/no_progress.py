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


@fault("no_progress", 1, "constant guess")
def shuffled_apart_with_a_penalty_on_the_weights():
    def loss_of(*_):
        out, labels = model(torch.randn(64, FEATURES)), torch.randint(CLASSES, (64,))
        return F.cross_entropy(out, labels) + 1e-4 * model[0].weight.square().sum()  # fault

    train(model := mlp(), loss_of, steps=200)


def actor_that_learns_beside_a_critic_that_cannot():
    def loss_of(*_):
        state = torch.randn(512, FEATURES)
        reward = (model(state)[:, 0].tanh() * state[:, 0]).mean()
        return F.mse_loss(torch.randn(512).sign(), model(state)[:, 1]) - 0.01 * reward

    return train(model := mlp(), loss_of, steps=200)


def returns_that_grow_as_the_agent_learns():
    def loss_of(step, *_):
        return F.mse_loss(model(torch.randn(64, FEATURES))[:, 0], torch.randn(64) * max(1, step / 80))

    return train(model := mlp(), loss_of, steps=200)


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
