"""Jobs with a fault at a late step. Each takes `fix`, which stands for an edit that mends it.

None is seeded, so only what was saved can bring the fault back.
"""

import random

import torch
import torch.nn.functional as F
from torch import nn

from training.parts import BATCH, CLASSES, FEATURES, WIDTH, Apply, batch, mlp, samples, train

BAD_STEP = 9


def _batches(spoil):
    for step in range(1, BAD_STEP + 3):
        x, y = batch()
        yield (torch.from_numpy(spoil(x.numpy())) if step == BAD_STEP else torch.from_numpy(x.numpy())), y


def _flat_row(x):
    x[3] = 1
    return x


def _fit(model, batches, loss_of):
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    for x, y in batches:
        optimizer.zero_grad()
        loss_of(x, y).backward()
        optimizer.step()


def in_the_model(fix):
    model = nn.Sequential(Apply(lambda x: x / (x.std(1, keepdim=True) + 1e-3 * fix)), mlp())
    _fit(model, _batches(_flat_row), lambda x, y: F.cross_entropy(model(x), y))


def in_the_preparation_with_a_new_number(fix):
    model = mlp()
    _fit(
        model,
        _batches(_flat_row),
        lambda x, y: F.cross_entropy(model(x / x.std(1, True, True).clamp(0.1 * fix)), y),
    )


def in_the_preparation_with_a_new_call(fix):
    def loss_of(x, y):
        x = x / x.std(1, keepdim=True)
        if fix:
            x = x.nan_to_num(0, 0, 0)
        return F.cross_entropy(model(x), y)

    _fit(model := mlp(), _batches(_flat_row), loss_of)


def in_one_of_two_branches(fix):
    def loss_of(x, y):
        if fix:  # noqa: SIM108
            x = F.layer_norm(x, [FEATURES])
        else:
            x = x / x.std(1, keepdim=True)
        return F.cross_entropy(model(x), y)

    _fit(model := mlp(), _batches(_flat_row), loss_of)


def written_into_the_batch_at_that_step(fix):
    def loss_of(step, x, y):
        if step == BAD_STEP:
            x[2, 1] = torch.nan
        y = torch.randint(CLASSES, [BATCH])
        return F.cross_entropy(model(x.nan_to_num() if fix else x), y)

    train(model := mlp(), loss_of)


def in_the_targets_with_another_loss(fix):
    def loss_of(step, x, y):
        weights = torch.from_numpy((torch.rand(BATCH) * (step != BAD_STEP)).numpy())
        if fix:
            return (F.multi_margin_loss(model(x), y, reduction="none") * weights).mean()
        return (F.cross_entropy(model(x), y, reduction="none") * weights).sum() / weights.sum()

    train(model := mlp(), loss_of)


def in_a_batch_of_another_size(fix):
    def loss_of(step, x, y):
        x, y = (torch.from_numpy(each.numpy()[: 1 if step == BAD_STEP else None]) for each in (x, y))
        out = model(x).view(len(x), -1)
        return F.cross_entropy(out, y) + out.var(0, correction=int(not fix)).mean()

    train(model := mlp(), loss_of)


def in_rows_of_a_data_set_that_is_one_tensor(fix):
    xs, ys = samples(BATCH * (BAD_STEP + 2)).tensors
    xs = (xs - xs.mean(0)) / xs.std(0)
    xs[BATCH * (BAD_STEP - 1)] = 0
    model = nn.Sequential(Apply(lambda x: x / (x.norm(dim=1, keepdim=True) + fix)), mlp())
    rows = ((xs[at : at + BATCH], ys[at : at + BATCH]) for at in range(0, len(xs), BATCH))
    balance = 1 / torch.bincount(ys, minlength=CLASSES).add(1)
    _fit(model, rows, lambda x, y: F.cross_entropy(model(x), y, balance))


def in_a_weight_that_has_drifted(fix):
    class Scaled(nn.Module):
        def __init__(self):
            super().__init__()
            self.body, self.variance = mlp(), nn.Parameter(torch.tensor(0.01 * BAD_STEP - 0.015))

        def forward(self, x):
            return self.body(x) + 0 * (self.variance.abs() if fix else self.variance).sqrt()

    model = Scaled()
    _fit(model, _batches(lambda x: x), lambda x, y: F.cross_entropy(model(x), y) + model.variance)


def in_a_parameter_of_no_module(fix):
    variance, weight = nn.Parameter(torch.tensor(0.1 * BAD_STEP - 0.15)), nn.Parameter(torch.randn(FEATURES))
    optimizer = torch.optim.SGD([variance, weight], 0.1)
    for x, _ in _batches(lambda x: x):
        optimizer.zero_grad()
        (
            (x @ weight).square().mean() + variance + 0 * (variance.abs() if fix else variance).sqrt()
        ).backward()
        optimizer.step()


def in_a_number_that_follows_the_step(fix):
    def loss_of(step, x, y):
        margin = F.cross_entropy(model(x), y) - 100 * (step == BAD_STEP)
        return (margin.abs() if fix else margin).sqrt()

    train(model := mlp(), loss_of)


def in_a_number_that_the_model_is_given(fix):
    class Tempered(nn.Module):
        def __init__(self):
            super().__init__()
            self.body = mlp()

        def forward(self, x, temperature):
            return self.body(x) / max(temperature, 0.1 * fix)

    model = Tempered()
    train(model, lambda step, x, y: F.cross_entropy(model(x, 1 - step / BAD_STEP).float(), y.view(-1)))


def in_an_attribute_and_a_buffer(fix):
    class Annealed(nn.Module):
        def __init__(self):
            super().__init__()
            self.body, self.calls, self.floor = mlp(), 0, float(fix)
            self.register_buffer("seen", torch.zeros(2))
            self.register_buffer("offset", torch.full([2], float(fix)))

        def forward(self, x):
            self.calls += 1
            self.seen += 1
            left = (2 * BAD_STEP - self.calls - self.seen).sum()
            return self.body(x) / (left + self.floor * self.offset.sum())

    train(Annealed())


def in_the_random_numbers(fix):
    """Only the generators' states of the bad step give these draws again."""

    class Noisy(nn.Module):
        def __init__(self):
            super().__init__()
            self.body = mlp()

        def forward(self, x):
            gap = abs(torch.rand(()).item() - fatal[0]) + abs(random.random() - fatal[1])
            return self.body(x) / (gap + fix)

    def loss_of(step, x, y):
        if step == BAD_STEP:
            torch.manual_seed(5), random.seed(5)
        return F.cross_entropy(model(x), y)

    fatal = torch.rand((), generator=torch.Generator().manual_seed(5)).item(), random.Random(5).random()
    train(model := Noisy(), loss_of)


def in_a_compiled_model(fix):
    model = nn.Sequential(Apply(lambda x: x / (x.std(1, keepdim=True) + fix)), mlp(nn.Dropout(0.3)))
    compiled = torch.compile(model, backend="eager")
    _fit(model, _batches(_flat_row), lambda x, y: F.cross_entropy(compiled(x), y))


def in_a_compiled_function(fix):
    @torch.compile(backend="eager")
    def loss_of(x, y):
        return F.cross_entropy(model(x), y) / (x.std(1).min() + fix)

    _fit(model := mlp(), _batches(_flat_row), loss_of)


def in_a_hidden_state(fix):
    def loss_of(x, y):
        nonlocal state
        state = cell(x, state.detach())
        return state.square().mean() / (x.std(1).min() + fix)

    cell, state = nn.GRUCell(FEATURES, WIDTH), torch.zeros(BATCH, WIDTH)
    _fit(cell, _batches(_flat_row), loss_of)


def in_a_teacher(fix):
    teacher = nn.Sequential(Apply(lambda x: x / (x.std(1, keepdim=True) + fix)), mlp())

    def loss_of(x, y):
        with torch.no_grad():
            target = teacher(x).softmax(1)
        return F.cross_entropy(student(x), target)

    _fit(student := mlp(), _batches(_flat_row), loss_of)


def in_the_second_optimizers_turn(fix):
    generator, critic = nn.Linear(FEATURES, FEATURES), mlp()
    optimizers = [torch.optim.SGD(each.parameters(), 0.01) for each in (critic, generator)]
    for noise, _ in _batches(lambda x: 0 * x):
        fake = generator(noise)
        optimizers[0].zero_grad()
        (critic(fake.detach()).mean() - critic(batch()[0]).mean()).backward()
        optimizers[0].step()
        optimizers[1].zero_grad()
        (critic(fake).mean() / (noise.abs().sum() + fix)).backward()
        optimizers[1].step()


def after_a_trial_call_of_the_model(fix):
    model = nn.Sequential(Apply(lambda x: x / (x.std(1, keepdim=True) + fix)), mlp())
    model(batch()[0])
    _fit(model, _batches(_flat_row), lambda x, y: F.cross_entropy(model(x), y))


def mended_by_dropping_the_batch(fix):
    model = nn.Sequential(Apply(lambda x: x / x.std(1, keepdim=True)), mlp())
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    for x, y in _batches(_flat_row):
        optimizer.zero_grad()
        loss = F.cross_entropy(model(x), y)
        if loss.isfinite() or not fix:
            loss.backward()
            optimizer.step()


def an_id_out_of_range(fix):
    model = nn.Sequential(nn.Embedding(10 + fix, WIDTH), nn.Linear(WIDTH, CLASSES))
    train(
        model,
        lambda step, x, y: F.cross_entropy(
            model(torch.tensor([10 if step == BAD_STEP else 0] * 300)[:BATCH]), y
        ),
    )
