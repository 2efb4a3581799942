import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader

from training.parts import BATCH, FEATURES, WIDTH, fault, fit, mlp, samples, train


def _schedule(make, is_per_batch=True, epochs=4):
    optimizer = torch.optim.SGD((model := mlp()).parameters(), 0.1)
    scheduler, loader = make(optimizer), DataLoader(samples(160), BATCH)
    for _ in range(epochs):
        for pair in loader:
            fit(model, [pair], optimizer)
            if is_per_batch:
                scheduler.step()
        if not is_per_batch:
            scheduler.step()
    return list(model.parameters())


@fault("learning_rate", 11, "collapsed", "ExponentialLR is stepped after every batch")
def decay_for_epochs_at_each_batch():
    _schedule(lambda optimizer: torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.5))  # fault


@fault("learning_rate", 4, "swings")
def cosine_for_epochs_at_each_batch():
    _schedule(lambda optimizer: torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 4))  # fault


@fault("learning_rate", 11, "collapsed")
def decay_by_hand():
    def loss_of(step, x, y):
        optimizer.param_groups[0]["lr"] *= 0.5
        return F.cross_entropy(model(x), y)

    optimizer = torch.optim.Adam((model := mlp()).parameters(), 0.01)
    train(model, loss_of, optimizer, steps=40)


@fault("learning_rate", 1, "3 is too high")
def adam_a_thousand_times_too_fast():
    model = mlp(nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU())
    train(model, optimizer=torch.optim.Adam(model.parameters(), 3), steps=60)  # fault


def one_cycle():
    return _schedule(lambda optimizer: torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.5, 80))


def decay_at_each_epoch():
    return _schedule(lambda optimizer: torch.optim.lr_scheduler.StepLR(optimizer, 1, 0.1), False, 9)


def range_test():
    optimizer = torch.optim.SGD((model := nn.Linear(FEATURES, 1)).parameters(), 1e-3)
    for _ in range(36):
        optimizer.param_groups[0]["lr"] *= 1.25
        train(model, lambda step, x, y: model(x).sub(1).square().mean(), optimizer, 1)
    return list(model.parameters())


def sweep_whose_last_trial_is_wrecked():
    for rate in (0.001, 0.01, 10.0):
        model = mlp()
        results = train(model, optimizer=torch.optim.Adam(model.parameters(), rate), steps=30)
    return results
