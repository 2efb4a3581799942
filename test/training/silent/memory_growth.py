import collections

import torch
import torch.nn.functional as F
from torch import nn

from training.parts import BATCH, CLASSES, FEATURES, fault, mlp, train


def _keeping(keep):
    def loss_of(step, x, y):
        loss = F.cross_entropy(out := model(x), y)
        keep(loss, out)
        return loss

    return train(model := mlp(), loss_of, steps=60)


@fault("memory_growth", 2, "`history` keeps")
def list_of_losses():
    history = []
    _keeping(lambda loss, _: history.append({"loss": loss}))  # fault


@fault("memory_growth", 1, "keeps a tensor from every step")
def moving_average():
    def keep(loss, _):
        meter["loss"] = 0.9 * meter["loss"] + 0.1 * loss  # fault

    meter = {"loss": 0}
    _keeping(keep)


@fault("memory_growth", 1, "keeps a tensor from every step")
def sum_of_a_metric():
    total = torch.zeros(())
    _keeping(lambda _, out: total.add_(out.square().mean()))  # fault


def buffer_of_detached_outputs():
    outputs = []
    return _keeping(lambda _, out: outputs.append(out.detach()))


def window_of_recent_losses():
    recent = collections.deque(maxlen=20)
    return _keeping(lambda loss, _: recent.append(loss))


def state_detached_between_steps():
    def loss_of(step, x, y):
        states[0] = cell(x, states[0].detach())
        return F.cross_entropy(states[0], y)

    states = [torch.zeros(BATCH, CLASSES)]
    return train(cell := nn.GRUCell(FEATURES, CLASSES), loss_of, steps=60)
