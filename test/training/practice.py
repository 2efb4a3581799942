"""Healthy jobs that do ordinary things in a way of their own, so that no function's name gives it away."""

import torch
import torch.nn.functional as F

from training.parts import DEVICE, FEATURES, WIDTH, batch, mlp, train


def _gradients(model):
    return [weight.grad for weight in model.parameters()]


def _scaled_by_hand(scale, seeded):
    optimizer = torch.optim.SGD((model := mlp()).parameters(), 0.1)
    for _ in range(40):
        x, y = batch()
        optimizer.zero_grad()
        with torch.autocast(DEVICE, torch.float16):
            loss = F.cross_entropy(model(x), y)
        loss.backward(torch.tensor(scale)) if seeded else (loss * scale).backward()
        if all(each.isfinite().all() for each in _gradients(model)):
            torch._foreach_div_(_gradients(model), scale)
            optimizer.step()
        else:
            scale /= 2
    return list(model.parameters())


def scaler_made_by_hand():
    return _scaled_by_hand(1e9, seeded=False)


def scale_given_to_backward():
    return _scaled_by_hand(2.0**30, seeded=True)


def scaler_that_is_disabled():
    return train(mlp(), scaler=torch.amp.GradScaler(DEVICE, enabled=False))


def sharded_scaler():
    from torch.distributed.fsdp.sharded_grad_scaler import ShardedGradScaler

    torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
    try:
        return train(mlp(), scaler=ShardedGradScaler(DEVICE, init_scale=2.0**30), steps=30)
    finally:
        torch.distributed.destroy_process_group()


def _spike_clipped_by(clip):
    optimizer = torch.optim.SGD((model := mlp(torch.nn.Identity())).parameters(), 0.01)
    for step in range(30):
        optimizer.zero_grad()
        model(batch()[0] * (1e4 if step == 20 else 1)).square().mean().backward()
        for weight in model.parameters():
            clip(weight)
        optimizer.step()
    return list(model.parameters())


def clipping_by_clamp():
    return _spike_clipped_by(lambda weight: weight.grad.data.clamp_(-1, 1))


def adaptive_clipping():
    def clip(weight):
        weight.grad = weight.grad * (0.1 * weight.detach().norm() / weight.grad.norm()).clamp(max=1)

    return _spike_clipped_by(clip)


def bfloat16_model_with_flat_masters_and_accumulation():
    model = mlp(torch.nn.LayerNorm(WIDTH)).bfloat16()
    flat = torch.nn.utils.parameters_to_vector(model.parameters()).detach().float().requires_grad_()
    optimizer = torch.optim.Adam([flat], 1e-5)
    for _ in range(20):
        model.zero_grad()
        for x, y in (batch(), batch()):
            F.cross_entropy(model(x.bfloat16()), y).backward()
        flat.grad = torch.cat([each.flatten() for each in _gradients(model)]).float()
        optimizer.step()
        torch.nn.utils.vector_to_parameters(flat.detach().bfloat16(), model.parameters())
    return [flat.detach()]


def last_layer_frozen_by_dropping_its_gradient():
    optimizer = torch.optim.Adam((model := mlp()).parameters())
    for _ in range(20):
        optimizer.zero_grad()
        model(batch()[0]).square().mean().backward()
        model[2].weight.grad = None
        optimizer.step()
    return list(model.parameters())


def weight_reset_after_each_update():
    optimizer = torch.optim.Adam((model := mlp()).parameters())
    for _ in range(20):
        model[0].bias.data.zero_()
        optimizer.zero_grad()
        model(batch()[0]).square().mean().backward()
        optimizer.step()
    return list(model.parameters())


def sweep_over_rates():
    trials = [(mlp(), rate) for rate in (1e-6, 1e-4, 1e-2, 1.0)]
    return [
        each for net, rate in trials for each in train(net, None, torch.optim.SGD(net.parameters(), rate))
    ]


def spare_layer_in_a_model_that_also_makes_its_own_targets():
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.body, self.spare = mlp(), torch.nn.Linear(FEATURES, 1, bias=False)

        def forward(self, x):
            return self.body(x), self.spare(x)

    def loss_of(step, x, y):
        with torch.no_grad():
            target = model(x + 1)[0]
        return F.mse_loss(model(x)[0], target)

    return train(model := Model(), loss_of)
