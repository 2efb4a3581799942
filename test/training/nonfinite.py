"""Jobs that make a NaN or an Inf."""

import copy
import random

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint

from training.parts import BATCH, CLASSES, DEVICE, FEATURES, WIDTH, Apply, batch, fault, mlp, train


def _zero_row_at(bad_step, step):
    weights = torch.ones(BATCH, 1)
    weights[2] = step != bad_step
    return weights


@fault("inf", 4, "log")
def entropy_of_a_certain_prediction():
    def loss_of(step, x, y):
        odds = (model(x) * (1e4 if step == 4 else 1)).softmax(1)
        surprise = odds.log()  # fault
        return -(odds * surprise).sum()

    return train(model := mlp(), loss_of)


@fault("nan", 5, "div")
def constant_column_in_batch_preparation():
    def loss_of(step, x, y):
        if step == 5:
            x[:, 1] = 2.0
        x = (x - x.mean(0)) / x.std(0)  # fault
        return F.cross_entropy(model(x), y)

    return train(model := mlp(), loss_of)


@fault("nan", 3, "div")
def division_in_place():
    def loss_of(step, x, y):
        out = model(x) * _zero_row_at(3, step)
        out /= out.detach().abs().sum(1, keepdim=True)  # fault
        return F.cross_entropy(out, y)

    return train(model := mlp(), loss_of)


@fault("nan", 6, "input")
def bad_record_from_a_loader():
    data = torch.randn(10 * BATCH, FEATURES)
    data[5 * BATCH + 2, 4] = torch.nan
    records = iter(torch.utils.data.DataLoader(data, batch_size=BATCH))
    model = mlp()
    return train(model, lambda step, x, y: F.cross_entropy(model(next(records)), y), steps=8)  # fault


@fault("nan", 5, "softmax", "attention")
def row_that_is_all_masked():
    class Attention(nn.Module):
        def forward(self, x, padding):
            scores = (x @ x.T).masked_fill(padding, -torch.inf)
            return scores.softmax(1) @ x  # fault

    def loss_of(step, x, y):
        padding = torch.ones(BATCH, BATCH).triu(1).bool()
        padding[3] |= step == 5
        return F.cross_entropy(model["attention"](model["body"](x), padding), y)

    return train(model := nn.ModuleDict({"body": mlp(), "attention": Attention()}), loss_of)


@fault("inf", 4, "exp")
def overflow_after_an_innocent_mask():
    mask = torch.full((BATCH, BATCH), -torch.inf).triu(1)

    def loss_of(step, x, y):
        out = model(x)
        out = (out @ out.T + mask).softmax(1) @ out
        powers = torch.exp(out.abs() * (1e4 if step == 4 else 1))  # fault
        return F.nll_loss((powers / powers.sum(1, keepdim=True)).log(), y)

    return train(model := mlp(), loss_of)


@fault("nan", 3, "sqrt")
def branch_that_where_does_not_take():
    def loss_of(step, x, y):
        out = model(x).abs() + (1 if step < 3 else -0.2)
        roots = out.sqrt()  # fault
        return torch.where(out > 0, roots, 0.0).mean()

    return train(model := mlp(), loss_of)


@fault("inf", 6, "backward of acos")
def angle_of_parallel_vectors():
    def loss_of(step, x, y):
        cosine = 1 - model(x).sigmoid() * _zero_row_at(6, step)
        return cosine.acos().mean()  # fault

    return train(model := mlp(), loss_of)


@fault("inf", 2, "backward of pow")
def fractional_power_of_zero():
    def loss_of(step, x, y):
        return ((model(x).square() * _zero_row_at(2, step)) ** 0.3).mean()  # fault

    return train(model := mlp(), loss_of)


@fault("nan", 7, "log", "in 1")
def counter_inside_a_module():
    class Annealed(nn.Module):
        def __init__(self):
            super().__init__()
            self.calls = 0
            self.register_buffer("left", torch.tensor(3.2))

        def forward(self, x):
            self.calls += 1
            level = self.left - self.calls * 0.25
            self.left -= 0.25
            return x * torch.log(level + 10 * (self.calls > 7))  # fault

    return train(mlp(Annealed()))


@fault("nan", 4, "div")
def random_draws_are_drawn_again():
    class Noisy(nn.Module):
        rate = 0.0

        def forward(self, x):
            kept = F.dropout(x, self.rate + 0.01 * random.random())
            return kept / kept.abs().sum(1, keepdim=True)  # fault

    def loss_of(step, x, y):
        model[1].rate = 0.95 if step == 4 else 0.0
        return F.cross_entropy(model(x), y)

    return train(model := mlp(Noisy()), loss_of)


@fault("nan", 4, "sqrt")
def middle_micro_batch():
    model = mlp()
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    for index in range(18):
        x, y = batch()
        odds = model(x).softmax(1) - float(index == 10)
        (F.nll_loss(odds.sqrt(), y) / 3).backward()  # fault
        if index % 3 == 2:
            nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimizer.step()
            optimizer.zero_grad()


def _checkpointed(reentrant, block):
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.stem, self.block = nn.Linear(FEATURES, FEATURES), mlp(nn.Dropout(0.1), block)

        def forward(self, x):
            return checkpoint(self.block, self.stem(x), use_reentrant=reentrant)

    def loss_of(step, x, y):
        block.weights = _zero_row_at(3, step)
        return F.cross_entropy(model(x), y)

    return train(model := Net(), loss_of)


@fault("inf", 3, "backward of sqrt", "block.2")
def inside_a_checkpoint():
    block = Apply(lambda x: (x.square() * block.weights + block.weights).sqrt())  # fault
    return _checkpointed(False, block)


@fault("inf", 3, "backward of sqrt", "block.2")
def inside_a_reentrant_checkpoint():
    block = Apply(lambda x: (x.square() * block.weights + block.weights).sqrt())  # fault
    return _checkpointed(True, block)


@fault("nan", 3, "backward of Scaled")
def backward_of_a_custom_function():
    class Scaled(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return x * 2

        @staticmethod
        def backward(ctx, slope):
            return slope / slope.norm(dim=1, keepdim=True)  # fault

    def loss_of(step, x, y):
        return (Scaled.apply(model(x)) * _zero_row_at(3, step)).square().mean()

    return train(model := mlp(), loss_of)


@fault("inf", 5, "log")
def loss_term_kept_as_an_attribute():
    class Gate(nn.Module):
        sharpness = 1

        def forward(self, x):
            odds = (x * self.sharpness).softmax(1)
            self.penalty = odds.log().mean()  # fault
            return x * odds

    def loss_of(step, x, y):
        model[1].sharpness = 1e5 if step == 5 else 1
        return F.cross_entropy(model(x), y) - 0.1 * model[1].penalty

    return train(model := mlp(Gate()), loss_of)


@fault("nan", 5, "sqrt", "generator")
def second_optimizer_of_a_gan():
    generator, critic = mlp(), nn.Linear(CLASSES, 1)
    first, second = (torch.optim.Adam(net.parameters()) for net in (critic, generator))
    for step in range(1, 8):
        fake = generator(batch()[0])
        first.zero_grad()
        F.softplus(-critic(torch.randn(BATCH, CLASSES))).mean().backward()
        F.softplus(critic(fake.detach())).mean().backward()
        first.step()
        second.zero_grad()
        generator_loss = -(critic(fake).sigmoid() - float(step == 5)).sqrt().mean()  # fault
        generator_loss.backward()
        second.step()


@fault("nan", 3, "backward of sqrt")
def gradient_penalty():
    def loss_of(step, x, y):
        out = model(x.requires_grad_()) * _zero_row_at(3, step)
        (slope,) = torch.autograd.grad(out.sum(), x, create_graph=True)
        norm = slope.square().sum(1).sqrt()  # fault
        return out.mean() + norm.square().mean()

    return train(model := mlp(), loss_of)


@fault("nan", 6, "sqrt")
def plain_tensors_updated_by_hand():
    weight = torch.randn(FEATURES, CLASSES, requires_grad=True)
    for step in range(1, 9):
        x, y = batch()
        odds = (x @ weight).softmax(1) - float(step == 6)
        F.nll_loss(odds.sqrt(), y).backward()  # fault
        with torch.no_grad():
            weight -= 0.1 * weight.grad
            weight.grad.zero_()


@fault("nan", 1, "Adam", "0.weight")
def epsilon_that_underflows_in_the_optimizer():
    model = mlp().half()
    optimizer = torch.optim.Adam(model.parameters())
    for _ in range(3):
        x, y = batch()
        x[:, 0] = 0
        optimizer.zero_grad()
        F.cross_entropy(model(x.half()), y).backward()
        optimizer.step()  # fault


@fault("inf", 4, "backward of sqrt", "in a row", level="warning")
def skips_that_no_scale_would_end():
    def loss_of(step, x, y):
        return (model(x).float().square() * _zero_row_at(4, min(step, 4))).sqrt().mean()  # fault

    return train(model := mlp(), loss_of, scaler=torch.amp.GradScaler(DEVICE, init_scale=64), steps=14)


@fault("nan", 3, "Every label", "were finite", level="warning")
def every_label_is_ignored():
    def loss_of(step, x, y):
        return F.cross_entropy(model(x), y if step != 3 else torch.full_like(y, -100))  # fault

    return train(model := mlp(), loss_of)


@fault("nan", 4, "rsqrt")
def negative_variance_in_bfloat16():
    def normalise(x):
        variance = x.square().mean(1, keepdim=True) - x.mean(1, keepdim=True).square()
        return x * (variance - model.shift).rsqrt()  # fault

    def loss_of(step, x, y):
        model.shift = 100 * (step == 4)
        with torch.autocast(DEVICE, torch.bfloat16):
            return F.cross_entropy(model(x), y)

    return train(model := mlp(Apply(normalise)), loss_of)


@fault("nan", 4, "sqrt")
def state_carried_between_steps():
    cell, state = nn.GRUCell(FEATURES, WIDTH), torch.zeros(BATCH, WIDTH)

    def loss_of(step, x, y):
        nonlocal state
        state, outputs = state.detach(), torch.zeros(5, BATCH, WIDTH)
        for time in range(5):
            state = cell(x, state)
            outputs[time] = torch.sqrt(state + (2 if (step, time) != (4, 3) else 0))  # fault
        return outputs.mean()

    return train(cell, loss_of)


@fault("nan", 3, "log", raises=True)
def job_that_checks_its_own_loss():
    def loss_of(step, x, y):
        loss = (model(x).sigmoid() - float(step == 3)).log().mean()  # fault
        if loss.isnan():
            raise FloatingPointError("the loss is NaN")
        return loss

    return train(model := mlp(), loss_of)


@fault("nan", 3, "sqrt")
def closure_of_lbfgs():
    model = mlp()
    optimizer = torch.optim.LBFGS(model.parameters(), max_iter=3, lr=0.1)

    def closure():
        optimizer.zero_grad()
        loss = F.nll_loss((model(x).softmax(1) - shift).sqrt(), y)  # fault
        loss.backward()
        return loss

    for step in range(1, 5):
        (x, y), shift = batch(), float(step == 3)
        optimizer.step(closure)


@fault("nan", 3, "sqrt")
def compiled_model_and_compiled_loss():
    model = torch.compile(mlp(), backend="aot_eager")

    @torch.compile(backend="aot_eager")
    def criterion(out, shift):
        return (out.sigmoid() - shift).sqrt().mean()  # fault

    return train(model, lambda step, x, y: criterion(model(x), torch.tensor(float(step == 3))))


@fault("inf", 3, "backward of sqrt")
def whole_step_compiled():
    optimizer = torch.optim.SGD((model := mlp()).parameters(), 0.1)

    @torch.compile(backend="aot_eager")
    def step(x, rows):
        optimizer.zero_grad()
        (model(x).square() * rows).sqrt().mean().backward()  # fault
        optimizer.step()

    for number in range(1, 5):
        step(batch()[0], _zero_row_at(3, number))


@fault("nan", 4, "log", raises=True)
def nan_that_a_loss_function_refuses():
    def loss_of(step, x, y):
        odds = (model(x).abs() - 5.0 * (step == 4)).log().sigmoid()  # fault
        return nn.BCELoss()(odds, torch.ones(BATCH, CLASSES))

    return train(model := mlp(), loss_of)


@fault("nan", 5, "buffer running_mean")
def statistics_spoilt_outside_a_step():
    def loss_of(step, x, y):
        if step == 3:
            with torch.no_grad():
                model(x * torch.inf)
        return F.cross_entropy(model.train(step < 5)(x), y)  # fault

    return train(model := mlp(nn.BatchNorm1d(WIDTH)), loss_of)


@fault("nan", 4, "sqrt")
def gradients_set_from_autograd_grad():
    optimizer = torch.optim.Adam((model := mlp()).parameters())
    for step in range(1, 7):
        loss = (model(batch()[0]).sigmoid() - float(step == 4)).sqrt().mean()  # fault
        for weight, slope in zip(model.parameters(), torch.autograd.grad(loss, [*model.parameters()])):
            weight.grad = slope
        optimizer.step()


@fault("inf", 4, "backward of sqrt", "in a row", level="warning")
def skips_that_last_to_the_end():
    def loss_of(step, x, y):
        return (model(x).float().square() * _zero_row_at(4, min(step, 4))).sqrt().mean()  # fault

    return train(model := mlp(), loss_of, scaler=torch.amp.GradScaler(DEVICE, init_scale=64), steps=6)


@fault("nan", 4, "log", "were finite", level="warning")
def loss_that_stays_nan_with_finite_gradients():
    def loss_of(step, x, y):
        surprise = (model(x).sigmoid() - float(step >= 4)).log()  # fault
        return F.nll_loss(surprise, y)

    return train(model := mlp(), loss_of)


@fault("nan", 5, "input of Sequential", "No update", level="warning")
def batch_that_the_job_skips_by_itself():
    optimizer = torch.optim.SGD((model := mlp(nn.ReLU())).parameters(), 0.1)
    for step in range(1, 9):
        x, y = batch()
        x[3, 0] = torch.nan if step == 5 else 0
        loss = F.cross_entropy(model(x), y)  # fault
        optimizer.zero_grad()
        loss.backward()
        if all(weight.grad.isfinite().all() for weight in model.parameters()):
            optimizer.step()


@fault("inf", 3, "gradient of", "were finite", level="warning")
def gradients_that_the_job_mends():
    optimizer = torch.optim.SGD((model := nn.Linear(FEATURES, 1, bias=False)).parameters(), 0.1)
    for step in range(1, 6):
        optimizer.zero_grad()
        out = model(torch.ones(FEATURES))
        (out - out.detach() + float(step != 3)).sqrt().sum().backward()  # fault
        model.weight.grad.nan_to_num_(0, 0, 0)
        optimizer.step()


@fault("nan", 4, "sqrt", "went on to train finite weights", level="warning")
def rollback_to_a_checkpoint():
    model = mlp()
    saved = copy.deepcopy(model.state_dict())

    def loss_of(step, x, y):
        if step == 6:
            model.load_state_dict(saved)
        return (model(x).sigmoid() - float(step == 4)).sqrt().mean()  # fault

    return train(model, loss_of, torch.optim.SGD(model.parameters(), 0.1))


@fault("nan", 3, "sqrt")
def one_of_two_models_is_ruined():
    models = [mlp(), mlp()]
    optimizers = [torch.optim.SGD(model.parameters(), 0.1) for model in models]
    for step in range(1, 8):
        for model, optimizer in zip(models, optimizers):
            optimizer.zero_grad()
            shift = float(step == 3 and model is models[0])
            (model(batch()[0]).sigmoid() - shift).sqrt().mean().backward()  # fault
            optimizer.step()


@fault("nan", 4, "sqrt")
def lazy_layer_that_was_copied():
    model = copy.deepcopy(nn.Sequential(nn.LazyLinear(CLASSES)))
    with torch.no_grad():
        model(batch()[0])
    return train(model, lambda step, x, y: model((x.abs() - float(step == 4)).sqrt()).mean())  # fault


@fault("nan", 3, "sqrt")
def gradients_for_master_weights():
    model = mlp().bfloat16()
    masters = [weight.detach().float().requires_grad_() for weight in model.parameters()]
    optimizer = torch.optim.Adam(masters)
    for step in range(1, 6):
        model.zero_grad()
        (model(batch()[0].bfloat16()).sigmoid() - float(step == 3)).sqrt().mean().backward()  # fault
        for master, weight in zip(masters, model.parameters()):
            master.grad = weight.grad.float()
        optimizer.step()
        for master, weight in zip(masters, model.parameters()):
            weight.data.copy_(master)


def _distil(no_gradient, target_of):
    teacher = mlp()

    def loss_of(step, x, y):
        with no_gradient():
            target = target_of(step, teacher(x))
        return (model(x) - target).square().mean()

    return train(model := mlp(), loss_of)


@fault("nan", 3, "log")
def teacher_whose_output_is_long_gone():
    return _distil(torch.no_grad, lambda step, out: (out.sigmoid() - float(step == 3)).log())  # fault


@fault("nan", 3, "log")
def teacher_in_inference_mode():
    return _distil(torch.inference_mode, lambda step, out: (out.sigmoid() - float(step == 3)).log())  # fault
