"""Faults whose finding must name a cause that the values show, or must follow a trail that is hard to see."""

import ctypes
import threading

import torch
import torch.nn.functional as F
from torch import nn

from training.parts import BATCH, CLASSES, FEATURES, WIDTH, Apply, fault, host_only, mlp, train


@fault("nan", 1, "mask covers all of 1 row", "Leave one position")
def wholly_masked_row():
    mask = (torch.arange(BATCH) == 2)[:, None]
    return train(mlp(Apply(lambda x: x.masked_fill(mask, -torch.inf).softmax(1))))  # fault


def _labels_ignored(weigh):
    def loss_of(step, x, y):
        loss = F.cross_entropy(model(x), torch.full_like(y, -100) if step == 5 else y)
        return loss * weigh(model)

    return train(model := mlp(), loss_of)


@fault("nan", 5, "Every label that counts here is -100", level="warning")
def every_label_ignored():
    return _labels_ignored(lambda model: 1)


@fault("nan", 5, f"All of its {BATCH} labels are the ignored value -100")
def every_label_ignored_and_the_nan_spreads():
    return _labels_ignored(lambda model: model[0].bias.exp().mean())


@fault("nan", 1, "torch.where", "before this call")
def where_over_a_bad_branch():
    return train(mlp(Apply(lambda x: torch.where(x > 0, 2 * x.sqrt(), x))))  # fault


@fault("nan", 1, "Adam's eps=1e-08 rounds to zero", "eps=1e-4")
def adam_on_float16_weights():
    model = mlp().half()
    return train(model, lambda step, x, y: model(x.half() * 0).float().mean())


@fault("nan", 2, "single sample", "correction=0")
def deviation_of_one_sample():
    model = mlp()
    return train(model, lambda step, x, y: model(x[: 1 if step == 2 else None]).std(0).mean())  # fault


@fault("inf", 1, "backward of acos", "exactly -1 or 1")
def acos_at_its_edge():
    return train(mlp(Apply(lambda x: (x - x.detach() + 1).acos())))  # fault


@fault("nan", 1, "below zero", "fractional power")
def fractional_power_of_a_negative_value():
    return train(mlp(Apply(lambda x: x**1.5)))  # fault


def _copy_unseen(x, blank):
    """As a Triton or pybind kernel does, it writes through the tensor's address."""
    y = blank(x)
    ctypes.memmove(y.data_ptr(), x.data_ptr(), x.nbytes)
    return y


class _Unseen(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, blank):
        return _copy_unseen(x.contiguous(), blank)

    @staticmethod
    def backward(ctx, slope):
        return _copy_unseen(slope.contiguous(), torch.empty_like), None


@host_only
@fault("nan", 1, "first appears in log")
def log_before_a_kernel_that_bypasses_dispatch():
    def layer(x):
        level = x.log()  # fault
        return _Unseen.apply(level, torch.empty_like)

    return train(mlp(Apply(layer)))


@host_only
@fault("nan", 1, "first appears in log")
def log_before_a_bare_kernel_that_fills_zeros():
    def layer(x):
        level = x.detach().log()  # fault
        return x * _copy_unseen(level, torch.zeros_like)

    return train(mlp(Apply(layer)))


@fault("nan", 1, "first appears in log")
def log_on_other_threads():
    def layer(x):
        halves = list(x.chunk(2))

        def work(index):
            halves[index] = halves[index].log()  # fault

        threads = [threading.Thread(target=work, args=(index,)) for index in range(2)]
        for action in (threading.Thread.start, threading.Thread.join):
            for thread in threads:
                action(thread)
        return torch.cat(halves)

    return train(mlp(Apply(layer)))


@fault("exception", 2, f"The id {WIDTH} at [0] is outside a table of {WIDTH} rows")
def id_outside_the_table():
    model = nn.Embedding(WIDTH, 2)
    return train(model, lambda step, x, y: model(torch.tensor([WIDTH - 2 + step, 0])).sum())  # fault


@fault("exception", 1, f"The label {CLASSES} at [1] is not one of the {CLASSES} classes")
def label_beyond_the_classes():
    model, labels = mlp(), torch.tensor([-100, CLASSES])
    return train(model, lambda step, x, y: F.cross_entropy(model(x[:2]), labels))  # fault


@fault("exception", 1, "add in 1 writes in place to a tensor that relu had saved")
def residual_added_in_place():
    def block(x):
        out = x.relu()
        out += x  # fault
        return out

    return train(mlp(Apply(block)))


@fault("exception", 2, "GRU is given a float32 [1, 4]", "detach()")
def hidden_state_not_detached():
    model, state = nn.GRU(FEATURES, 4), [None]

    def loss_of(step, x, y):
        out, state[0] = model(x, state[0])  # fault
        return out.square().mean()

    return train(model, loss_of)


@fault("exception", 3, "The parameter spread has gone down to -0.005")
def scale_that_goes_negative():
    class Policy(nn.Module):
        def __init__(self):
            super().__init__()
            self.spread = nn.Parameter(torch.full((2,), 0.015))

        def forward(self):
            return torch.distributions.Normal(0.0, self.spread, True).stddev.sum()  # fault

    policy = Policy()
    return train(policy, lambda step, x, y: policy())
