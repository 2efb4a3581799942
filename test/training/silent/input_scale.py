import torch
import torch.nn.functional as F
from torch import nn

from training.parts import FEATURES, WIDTH, Apply, fault, mlp, train


@fault("input_scale", 1, "where a guess would give 1.1")
def pixels_of_0_to_255():
    model = mlp(nn.ReLU())
    train(model, lambda step, x, y: F.cross_entropy(model(x.mul(60).add(128).clamp(0, 255)), y))  # fault


@fault("input_scale", 1, "saturated")
def years_into_a_tanh():
    model = mlp()
    train(model, lambda step, x, y: model(x + torch.tensor([2020, 0, 0, 0, 0, 0])).square().mean())  # fault


@fault("input_scale", 1, "lstm", "saturated")
def prices_into_an_lstm():
    model = nn.LSTM(1, 1, batch_first=True)
    train(model, lambda step, x, y: model(500 + x[..., None])[0].mean())  # fault


@fault("input_scale", 1, "What followed")
def regression_that_blows_up():
    optimizer = torch.optim.SGD((model := nn.Linear(FEATURES, 1)).parameters(), 1e-3)
    train(model, lambda step, x, y: F.mse_loss(model(100 * x), x[:, :1]), optimizer, 5)  # fault


def model_that_rescales():
    model = nn.Sequential(Apply(lambda x: x / 100), mlp())
    return train(model, lambda step, x, y: F.cross_entropy(model(100 * x), y))


def batch_norm_after_the_first_layer():
    model = mlp(nn.BatchNorm1d(WIDTH), nn.Tanh())
    return train(model, lambda step, x, y: F.cross_entropy(model(100 * x), y))


def attention_by_a_table_of_distances():
    def loss_of(step, x, y):
        distances = (torch.arange(FEATURES)[:, None] - torch.arange(FEATURES)).square()[..., None] * 15.0
        return F.cross_entropy(model[1](x @ model[0](distances).softmax(1).mean(-1)), y)

    model = nn.ModuleList([nn.Linear(1, 4), mlp()])
    return train(model, loss_of)
