import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader

from training.parts import BATCH, DEVICE, fault, mlp, samples


def _loop(before=None, between=None, after=None, scale=None):
    optimizer = torch.optim.SGD((model := mlp()).parameters(), 0.1)
    scaler = torch.amp.GradScaler(DEVICE, scale or 1.0, enabled=bool(scale))
    for x, y in DataLoader(samples(), BATCH):
        optimizer.zero_grad()
        loss = F.cross_entropy(model(x), y)
        before and before(model.parameters())
        scaler.scale(loss).backward()
        between and between(model.parameters(), lambda: scaler.unscale_(optimizer))
        scaler.step(optimizer)
        scaler.update()
        after and after(model.parameters())
    return list(model.parameters())


@fault("clipping", 1, "none left to apply")
def after_the_update():
    _loop(after=lambda weights: nn.utils.clip_grad_norm_(weights, max_norm=1))  # fault


@fault("clipping", 1, "none left to apply")
def before_the_backward_pass():
    _loop(before=lambda weights: nn.utils.clip_grad_norm_(weights, 0.5))  # fault


@fault("clipping", 1, "none left to apply")
def by_hand_after_the_update():
    _loop(after=lambda weights: [each.grad.data.clamp_(-1, 1) for each in weights])  # fault


@fault("clipping", 1, "loss scale", "4096")
def before_unscaling():
    _loop(between=lambda weights, _: nn.utils.clip_grad_norm_(weights, 5.0), scale=4096.0)  # fault


def after_unscaling():
    return _loop(
        between=lambda weights, unscale: (unscale(), nn.utils.clip_grad_norm_(weights, 0.1)), scale=4096.0
    )


def limit_times_the_loss_scale():
    return _loop(between=lambda weights, _: nn.utils.clip_grad_norm_(weights, 0.1 * 4096), scale=4096.0)


def norm_that_is_only_logged():
    return _loop(after=lambda weights: nn.utils.clip_grad_norm_(weights, 1e9))
