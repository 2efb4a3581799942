import torch
import torch.nn.functional as F
from torch import nn

from training.parts import CLASSES, FEATURES, fault, mlp, train


def _regress(spoil, loss=F.mse_loss):
    def loss_of(step, x, y):
        target = x[:, :CLASSES].clone()
        spoil(step, x, target)
        return loss(model(x), target)

    return train(model := mlp(nn.ReLU()), loss_of, steps=24)


@fault("loss_spike", 15, "Sample 5", "-9999 at [5, 1]")
def marker_in_the_targets():
    _regress(lambda step, x, y: step == 15 and y[5, 1].fill_(-9999), F.l1_loss)


@fault("loss_spike", 15, "Sample 2", "65535 at [2, 4]")
def saturated_sensor_in_the_inputs():
    _regress(lambda step, x, y: step == 15 and x[2, 4].fill_(65535))


@fault("loss_spike", 9, "Sample 7")
def one_sample_in_other_units_and_a_loss_by_hand():
    _regress(
        lambda step, x, y: step == 9 and y[7].mul_(1000), lambda out, y: (out - y).square().sum(1).mean()
    )


def harder_task_from_some_step_on():
    return _regress(lambda step, x, y: step > 15 and y.add_(6))


def rare_reward():
    return _regress(lambda step, x, y: y.zero_()[3].fill_(10.0 * (step == 15)))


def features_with_a_long_tail():
    def loss_of(step, x, y):
        x = x / 3
        x[0, 0] = 40 if step == 60 else x[0, 0]
        return F.l1_loss(model(x), 20 + x[:, :1] * (step == 60))

    model = nn.Linear(FEATURES, 1)
    optimizer = torch.optim.SGD(model.parameters(), 0.5)
    return train(model, loss_of, optimizer, steps=61)
