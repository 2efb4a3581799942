"""Jobs with nothing wrong, each with something that could be mistaken for a fault or upset a debugger."""

import contextlib
import copy
import dataclasses
import pickle
import random

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from torch.distributions import Categorical
from torch.utils.checkpoint import checkpoint

from training.parts import BATCH, CLASSES, DEVICE, FEATURES, WIDTH, Apply, batch, host_only, mlp, train


def causal_transformer():
    layer = nn.TransformerEncoderLayer(FEATURES, 2, WIDTH)
    model = nn.ModuleList([layer, nn.Linear(FEATURES, CLASSES)])
    mask = nn.Transformer.generate_square_subsequent_mask(BATCH)
    optimizer = torch.optim.SGD(model.parameters(), 0.05)
    return train(model, lambda step, x, y: F.cross_entropy(model[1](layer(x, mask)), y), optimizer, 20)


def bias_before_batch_norm_in_channels_last():
    layers = [
        nn.Conv2d(2, 4, 3),
        nn.BatchNorm2d(4),
        nn.ReLU(inplace=True),
        nn.Flatten(),
        nn.LazyLinear(CLASSES),
    ]
    model = nn.Sequential(*layers)
    model[0].to(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    return train(
        model, lambda step, x, y: F.cross_entropy(model(torch.randn(BATCH, 2, 5, 5)), y), optimizer, 20
    )


def bias_that_cancels():
    model = mlp()
    return train(model, lambda step, x, y: (model(x) - model(x + 1)).square().mean(), steps=20)


def scaler_that_starts_far_too_high():
    return train(mlp(), scaler=torch.amp.GradScaler(DEVICE, init_scale=2.0**34, growth_interval=3), steps=40)


def scaler_with_a_fused_optimizer():
    optimizer = torch.optim.AdamW((model := mlp()).parameters(), fused=True)
    return train(
        model, optimizer=optimizer, scaler=torch.amp.GradScaler(DEVICE, init_scale=2.0**22), steps=20
    )


def frozen_layer_that_thaws():
    def loss_of(step, x, y):
        model[0].requires_grad_(step > 12)
        return F.cross_entropy(model(x), y)

    return train(model := mlp(), loss_of, steps=24)


def layers_that_start_at_zero_under_warm_up():
    def loss_of(step, x, y):
        optimizer.param_groups[0]["lr"] = 1e-3 * (step - 1)
        return F.cross_entropy(model(x), y)

    model = mlp(nn.Linear(WIDTH, WIDTH), nn.Tanh())
    nn.init.zeros_(model[1].weight), nn.init.zeros_(model[3].weight)
    return train(model, loss_of, optimizer := torch.optim.Adam(model.parameters()), 20)


def teacher_and_moving_average():
    student = mlp()
    teacher, average = mlp(), copy.deepcopy(student)

    def loss_of(step, x, y):
        with torch.no_grad():
            for mean, weight in zip(average.parameters(), student.parameters()):
                mean.lerp_(weight, 0.1)
            target = teacher(x) + average(x)
        return F.mse_loss(student(x), target)

    return [*train(student, loss_of, steps=16), *average.parameters()]


def head_that_is_seldom_used():
    model = nn.ModuleList([mlp(), nn.Linear(CLASSES, CLASSES)])

    def loss_of(step, x, y):
        out = model[0](x)
        return F.cross_entropy(model[1](out) if step % 14 == 0 else out, y)

    return train(model, loss_of, steps=40)


def expert_without_tokens_for_a_while():
    experts = nn.ModuleList([mlp(), mlp()])

    def loss_of(step, x, y):
        count = 0 if 3 < step < 18 else 4
        return F.cross_entropy(torch.cat([experts[0](x[:count]), experts[1](x[count:])]), y)

    return train(experts, loss_of, steps=24)


def large_sparse_embedding():
    model = nn.Sequential(nn.Embedding(5000, 4, sparse=True), nn.Linear(4, CLASSES))
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    return train(model, lambda step, x, y: F.cross_entropy(model(y + 7), y), optimizer, 24)


def problem_that_is_solved_exactly():
    model, x = nn.Linear(2, 1), torch.randn(32, 2)
    optimizer = torch.optim.SGD(model.parameters(), 0.3)
    return train(model, lambda *_: F.mse_loss(model(x), x[:, :1] * 2 + 1), optimizer, 120)


def margin_that_is_met():
    model, x = nn.Linear(2, 1), torch.tensor([[2.0, 0], [-2, 0]])
    optimizer = torch.optim.SGD(model.parameters(), 0.2)
    return train(model, lambda *_: (1 - model(x) * x[:, :1].sign()).relu().mean(), optimizer, 30)


def one_spike_that_clipping_absorbs():
    optimizer = torch.optim.Adam((model := mlp(nn.ReLU())).parameters())
    for step in range(14):
        optimizer.zero_grad()
        model(batch()[0] * (1e3 if step == 7 else 1)).square().mean().backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
    return list(model.parameters())


def critic_with_five_turns_and_a_penalty():
    generator, critic = (
        mlp(),
        nn.Sequential(nn.utils.spectral_norm(nn.Linear(CLASSES, 4)), nn.Tanh(), nn.Linear(4, 1)),
    )
    first, second = (torch.optim.RMSprop(net.parameters(), 1e-3) for net in (critic, generator))
    for step in range(1, 31):
        real = torch.randn(BATCH, CLASSES, requires_grad=True)
        score = critic(real).mean()
        (slope,) = torch.autograd.grad(score, real, create_graph=True)
        first.zero_grad()
        (critic(generator(batch()[0]).detach()).mean() - score + slope.square().sum()).backward()
        first.step()
        if step % 5 == 0:
            second.zero_grad()
            (-critic(generator(batch()[0])).mean()).backward()
            second.step()
    return [*generator.parameters(), *critic.state_dict().values()]


def adversarial_examples():
    def loss_of(step, x, y):
        for _ in range(10):
            F.cross_entropy(model(x.requires_grad_()), y).backward()
            model.zero_grad()
            x = (x + 0.01 * x.grad.sign()).detach()
        return F.cross_entropy(model(x), y)

    return train(model := mlp(), loss_of)


def updates_by_hand():
    model = mlp()
    for _ in range(14):
        model.zero_grad()
        F.cross_entropy(model((data := batch())[0]), data[1]).backward()
        for weight in model.parameters():
            weight.data -= 0.1 * weight.grad
    return list(model.parameters())


def master_weights():
    model = mlp().bfloat16()
    masters = [weight.detach().float().requires_grad_() for weight in model.parameters()]
    optimizer = torch.optim.Adam(masters, 1e-2)
    for _ in range(14):
        model.zero_grad()
        F.cross_entropy(model((data := batch())[0].bfloat16()), data[1]).backward()
        for master, weight in zip(masters, model.parameters()):
            master.grad = weight.grad.float()
        optimizer.step()
        for master, weight in zip(masters, model.parameters()):
            weight.data.copy_(master)
    return masters


@host_only
def state_and_every_kind_of_randomness():
    class Moody(nn.Module):
        def __init__(self):
            super().__init__()
            self.calls, self.history, self.generator = 0, [], torch.Generator().manual_seed(1)
            self.register_buffer("mean", torch.zeros(WIDTH))

        def forward(self, x):
            self.calls += 1
            self.history.append(random.random() + np.random.rand())
            self.mean.lerp_(x.detach().mean(0), 0.1)
            noise = torch.randn(x.shape, generator=self.generator) * sum(self.history) / self.calls
            return F.dropout(x - self.mean + noise, 0.2) if self.calls % 3 else x.tanh()

    return train(mlp(Moody(), nn.BatchNorm1d(WIDTH)))


def shared_layers_and_checkpoints():
    shared = nn.Sequential(nn.Linear(FEATURES, FEATURES), nn.Dropout(0.1))
    model = nn.ModuleList([shared, nn.Linear(FEATURES, FEATURES), mlp()])
    model[1].weight = shared[0].weight

    def loss_of(step, x, y):
        x = checkpoint(shared, model[1](shared(x)), use_reentrant=step % 2 == 0)
        return F.cross_entropy(model[2](x), y)

    return train(model, loss_of)


def structured_inputs_and_complex_weights():
    @dataclasses.dataclass
    class Pair:
        packed: nn.utils.rnn.PackedSequence
        extra: dict

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.rnn, self.filter = nn.LSTM(1, 4), nn.Parameter(torch.randn(3, dtype=torch.cfloat))

        def forward(self, pair):
            _, (state, _) = self.rnn(pair.packed)
            return {"out": (torch.fft.rfft(state[0]) * self.filter).abs() + pair.extra["shift"]}

    def loss_of(step, x, y):
        packed = nn.utils.rnn.pack_padded_sequence(x.T[..., None], [6, 6, 5, 4, 3, 3, 2, 1])
        return F.cross_entropy(model(Pair(packed, {"shift": x[:, :3]}))["out"], y)

    return train(model := Net(), loss_of)


def evaluation_copies_and_caught_errors():
    def loss_of(step, x, y):
        with torch.inference_mode():
            model.eval()(x)
        with torch.device("meta"):
            nn.Linear(2, 2)(torch.ones(2))
        try:
            model(x[:, :2])
        except RuntimeError:
            pickle.loads(pickle.dumps(model)).double().load_state_dict(model.state_dict())
        torch.func.vmap(torch.func.grad(lambda row: model(row).sum()))(x)
        return F.cross_entropy(model.train()(x), y)

    return train(model := mlp(), loss_of, steps=4)


def scripted_and_traced_modules():
    script = getattr(torch.jit, "script", torch.fx.symbolic_trace)  # new releases have no TorchScript
    model = nn.Sequential(script(mlp()), torch.fx.symbolic_trace(nn.Sequential(nn.Linear(CLASSES, CLASSES))))
    with getattr(torch.jit, "optimized_execution", contextlib.nullcontext)(
        False
    ):  # or only its first run differs
        return train(model)


def one_model_after_another():
    return [tensor for _ in range(3) for tensor in train(mlp(), steps=5)]


def whole_step_compiled():
    class Doubled(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return x * 2

        @staticmethod
        def backward(ctx, slope):
            return slope * 2

    optimizer = torch.optim.SGD((model := mlp(Apply(Doubled.apply))).parameters(), 0.1)

    @torch.compile(backend="aot_eager")
    def step(x, y):
        optimizer.zero_grad()
        F.cross_entropy(model(x), y).backward()
        optimizer.step()

    for _ in range(4):
        step(*batch())
    return list(model.parameters())


def experts_that_come_and_go():
    model = nn.ModuleList([mlp(), mlp()])
    return train(model, lambda step, x, y: F.cross_entropy(model[int(step % 9 == 0)](x), y), steps=30)


def policy_gradient_with_masked_actions():
    def loss_of(step, x, y):
        policies = [Categorical(logits=model(row).masked_fill(forbidden, -torch.inf)) for row in x]
        return -torch.stack(
            [policy.log_prob(policy.sample()) + policy.entropy() for policy in policies]
        ).sum()

    forbidden = torch.tensor([False, False, True])
    return train(model := mlp(), loss_of, steps=10)


def optimizers_inside_the_backward_pass():
    def update(weight):
        optimizers[weight].step()
        optimizers[weight].zero_grad()

    model = mlp()
    optimizers = {weight: torch.optim.Adam([weight]) for weight in model.parameters()}
    for weight in model.parameters():
        weight.register_post_accumulate_grad_hook(update)
    for _ in range(12):
        F.cross_entropy(model((data := batch())[0]), data[1]).backward()
    return list(model.parameters())


def arguments_that_cannot_be_copied():
    class Frozen(dict):
        def __setitem__(self, key, value):
            raise TypeError("frozen")

    model = nn.Sequential(Apply(lambda fields: fields["x"]), mlp())
    return train(model, lambda step, x, y: F.cross_entropy(model(Frozen(x=x)), y), steps=4)


def views_whose_base_has_since_been_written_to():
    model, seen = mlp(), []
    with torch.no_grad():
        row = model[0].weight[0]  # each update writes to its base

    def loss_of(step, x, y):
        out = model(x) * 1
        first = out.unbind()[0]
        out.mul_(0.5)
        with torch.no_grad():
            seen.append(row.norm() + first.norm())
        return F.cross_entropy(out, y)

    return [*train(model, loss_of), *seen]
