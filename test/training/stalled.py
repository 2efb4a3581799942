"""Jobs whose gradients die or explode, whose weights do not learn, or that raise."""

import torch
import torch.nn.functional as F
from torch import nn

from training.parts import BATCH, CLASSES, FEATURES, WIDTH, Apply, batch, fault, host_only, mlp, train


def _train_with_step(model, steps=16, **options):
    def loss_of(step, x, y):
        model.step = step
        return F.cross_entropy(model(x), y)

    return train(model, loss_of, steps=steps, **options)


@fault("zero_gradient", 1, "0.weight", "round")
def rounding_without_a_straight_through():
    return train(mlp(Apply(lambda x: (x * 8).round() / 8)))  # fault


@fault("zero_gradient", 5, "0.weight", "clamp")
def clamp_that_is_always_active():
    model = mlp(Apply(lambda x: (x + 50 * (model.step >= 5)).clamp(-3, 3)))  # fault
    return _train_with_step(model)


@fault("zero_gradient", 4, "0.weight", "tanh")
def saturated_tanh():
    model = mlp(Apply(lambda x: torch.tanh(x + 100 * (model.step >= 4))))  # fault
    return _train_with_step(model)


@fault("zero_gradient", 3, "0.weight", "2.weight", "relu")
def dead_relu_starves_both_sides():
    model = mlp(Apply(lambda x: (x - 100 * (model.step >= 3)).relu_()))  # fault
    return _train_with_step(model)


@fault("zero_gradient", 9, "0.weight", "mul", level="note")
def gate_that_closes_just_before_the_end():
    model = mlp(Apply(lambda x: x * float(model.step < 9)))  # fault
    return _train_with_step(model, steps=13)


@fault("zero_gradient", 1, "0.weight", "softmax")
def softmax_over_one_element():
    return train(mlp(Apply(lambda x: x.unsqueeze(2).softmax(2).squeeze(2))))  # fault


@fault("zero_gradient", 1, "0.weight")
def deep_sigmoid_stack():
    squash = Apply(lambda x: x.sigmoid())  # fault
    return train(mlp(*[layer for _ in range(16) for layer in (nn.Linear(WIDTH, WIDTH), squash)]))


@fault("unchanged_weight", 1, "0.weight", "detach")
def stray_detach():
    return train(mlp(nn.Tanh(), Apply(lambda x: x.detach())))  # fault


@fault("unchanged_weight", 5, "0.weight", "detach")
def detach_from_a_later_step():
    model = mlp(Apply(lambda x: x.detach() if model.step >= 5 else x))  # fault
    return _train_with_step(model)


@host_only
@fault("unchanged_weight", 1, "encoder.weight", "cuts")
def trip_through_numpy():
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.encoder, self.head = nn.Linear(FEATURES, WIDTH), nn.Linear(WIDTH, CLASSES)

        def forward(self, x):
            code = self.encoder(x).detach().numpy()  # fault
            return self.head(torch.from_numpy(code))

    return train(Net())


@fault("unchanged_weight", 1, "blocks.0.weight", "no optimizer", "plain list")
def layers_in_a_plain_list():
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.blocks, self.head = [nn.Linear(FEATURES, WIDTH)], nn.Linear(WIDTH, CLASSES)

        def forward(self, x):
            return self.head(self.blocks[0](x))

    return train(Net())


@fault("unchanged_weight", 1, "2.weight", "made after the optimizer")
def head_replaced_after_the_optimizer():
    model = nn.Sequential(nn.Linear(FEATURES, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1000))
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    model[2] = nn.Linear(WIDTH, CLASSES)
    return train(model, optimizer=optimizer)


@fault("unchanged_weight", 1, "spare.weight", "no gradient", level="note")
def layer_that_forward_forgets():
    model = nn.ModuleDict({"body": mlp(), "spare": nn.Linear(CLASSES, CLASSES)})
    return train(model, lambda step, x, y: F.cross_entropy(model["body"](x), y))


@fault("unchanged_weight", 1, "temperature", "no optimizer")
def loose_parameter():
    model, temperature = mlp(), nn.Parameter(torch.ones(()))
    return train(model, lambda step, x, y: F.cross_entropy(model(x) / temperature, y))


@fault("unchanged_weight", 1, "2.weight", "learning rate", level="note")
def group_with_a_zero_rate():
    model = mlp()
    groups = [{"params": model[0].parameters()}, {"params": model[2].parameters(), "lr": 0}]
    return train(model, optimizer=torch.optim.AdamW(groups, fused=True))


@fault("unchanged_weight", 6, "0.weight", "learning rate", level="note")
def schedule_that_ends_early():
    def loss_of(step, x, y):
        optimizer.param_groups[0]["lr"] = max(0.06 - 0.01 * step, 0)
        return F.cross_entropy(model(x), y)

    optimizer = torch.optim.SGD((model := mlp()).parameters(), 0.1)
    return train(model, loss_of, optimizer, steps=20)


@fault("unchanged_weight", 1, "0.weight", "rounding", "bfloat16")
def updates_too_small_for_bfloat16():
    model = mlp().bfloat16()
    optimizer = torch.optim.SGD(model.parameters(), 1e-6)
    return train(model, lambda step, x, y: F.cross_entropy(model(x.bfloat16()), y), optimizer)


@fault("unchanged_weight", 1, "0.weight", "gone by the time")
def gradients_cleared_before_the_update():
    optimizer = torch.optim.SGD((model := mlp()).parameters(), 0.1)
    for _ in range(12):
        F.cross_entropy(model((data := batch())[0]), data[1]).backward()
        optimizer.zero_grad()
        optimizer.step()


@fault("unchanged_weight", 1, "0.weight", "has not been called")
def optimizer_that_never_steps():
    optimizer = torch.optim.SGD((model := mlp()).parameters(), 0.1)
    for _ in range(14):
        optimizer.zero_grad()
        F.cross_entropy(model((data := batch())[0]), data[1]).backward()


@fault("exploding", 7, "weight")
def batch_in_other_units():
    model = mlp(nn.ReLU())
    return train(model, lambda step, x, y: model(x * (1e3 if step >= 7 else 1)).square().mean())


@fault("exploding", 7, "weight")
def lasting_explosion_under_clipping():
    optimizer = torch.optim.Adam((model := mlp(nn.ReLU())).parameters())
    for step in range(1, 12):
        optimizer.zero_grad()
        model(batch()[0] * (1e3 if step >= 7 else 1)).square().mean().backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()


@fault("learning_rate", 7, "10 is too high", "diverges")
def rate_that_diverges():
    def loss_of(step, x, y):
        optimizer.param_groups[0]["lr"] = 0.01 if step < 7 else 10
        return (model(x) - 1).square().mean()

    optimizer = torch.optim.SGD((model := nn.Linear(FEATURES, 1)).parameters(), 0.01)
    return train(model, loss_of, optimizer, steps=16)


@fault("exception", 4, "linear", f"float32 [{BATCH}, 5]", f"[{WIDTH}, {FEATURES}]")
def input_of_another_width():
    model = mlp()
    return train(model, lambda step, x, y: model(x if step < 4 else x[:, :5]).mean())  # fault


@fault("exception", 1, "view", f"float32 [{BATCH}, {WIDTH}]")
def wrong_view_in_the_first_step():
    return train(mlp(Apply(lambda x: x.view(5, -1))))  # fault


@fault("exception", 3, "cross_entropy", "int64 [8]", "out of bounds")
def label_out_of_range():
    model = mlp()
    return train(model, lambda step, x, y: F.cross_entropy(model(x), y + 5 * (step == 3)))  # fault


@fault("exception", 1, "backward of sigmoid", "inplace")
def saved_tensor_changed_in_place():
    def gate(x):
        odds = x.sigmoid()
        return odds.mul_(2)  # fault

    return train(mlp(Apply(gate)))


@fault("exception", 5, "KeyError")
def error_outside_pytorch():
    weights = dict.fromkeys(range(5), 1.0)
    model = mlp()
    return train(model, lambda step, x, y: model(x).mean() * weights[step])  # fault
