"""Short jobs that, between them, reach every part of the client."""

import sys

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint

from training import explained
from training.parts import CLASSES, FEATURES, WIDTH, Apply, batch, mlp, samples, train


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = mlp(nn.BatchNorm1d(WIDTH), nn.Dropout(0.2))
        self.register_buffer("calls", torch.zeros(()))

    def forward(self, x):
        self.calls += 1
        print("forward", int(self.calls))
        out = checkpoint(self.body, x + 0.1 * torch.randn_like(x), use_reentrant=False)
        out[:, 0] = x[:, 0]
        return out


class Twice(torch.autograd.Function):
    forward = staticmethod(lambda _, x: 2 * x)
    backward = staticmethod(lambda _, gradient: 2 * gradient)


def plain():
    model, teacher = Net().float(), mlp()
    model.load_state_dict(model.state_dict())
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for x, y in [batch() for _ in range(3)]:

        def closure(x=x, y=y):
            optimizer.zero_grad()
            with torch.no_grad():
                target = teacher(x).softmax(1)
            F.cross_entropy(model(x), target).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1)

        optimizer.step(closure)
    return model.state_dict().values()


def ruined():
    model = Net()
    return train(model, lambda step, x, y: (model(x).abs() - 9.0 * (step == 2)).sqrt().mean(), steps=3)


def recovering():
    """By hand, it skips two bad batches, applies a third, and rolls back."""
    weight = torch.ones(FEATURES, requires_grad=True)
    for step in range(1, 9):
        weight.grad = None
        (loss := (batch()[0] @ weight).abs().sub(99.0 * (step in (2, 3, 5))).sqrt().mean()).backward()
        with torch.no_grad():
            if loss.isfinite() or step == 5:
                weight -= 0.01 * weight.grad
            if step == 6:
                weight.fill_(1)
    return [weight]


def stalled():
    paths = [mlp(Apply(torch.round)), mlp(Apply(torch.Tensor.detach)), nn.Linear(FEATURES, CLASSES)]
    model = nn.ModuleList(paths)
    model.hidden = [nn.Linear(FEATURES, CLASSES)]
    groups = [{"params": model[:2].parameters()}, {"params": model[2].parameters(), "lr": 0.0}]

    def loss_of(step, x, y):
        return F.cross_entropy(sum(path(x) for path in [*model, *model.hidden]), y)

    return train(model, loss_of, torch.optim.SGD(groups, 0.1), steps=10)


def with_many_weights():
    return train(mlp(*(nn.LayerNorm(WIDTH) for _ in range(16))), steps=1)


def raising_outside_its_modules():
    model = mlp()
    return _dying(lambda: train(model, lambda step, x, y: F.cross_entropy(model(x), y + 9 * (step == 3))))


def with_an_id_outside_the_table():
    return _dying(explained.id_outside_the_table)


def updating_in_hooks():
    model = mlp()
    optimizers = {weight: torch.optim.SGD([weight], 0.1) for weight in model.parameters()}
    for weight in optimizers:
        weight.register_post_accumulate_grad_hook(lambda weight: optimizers[weight].step())
    model(batch()[0]).mean().backward()
    return model.parameters()


def with_a_profiler_of_its_own():
    with torch.autograd.profiler.profile():
        return train(mlp(), steps=1)


def never_stepping():
    optimizer = torch.optim.SGD((model := mlp()).parameters(), 0.1)
    for x, y in [batch() for _ in range(6)]:
        optimizer.zero_grad()
        F.cross_entropy(model(x), y).backward()
    return model.parameters()


def exploding():
    model = mlp(nn.Identity())
    optimizer = torch.optim.SGD(model.parameters(), 1e-9)
    return train(model, lambda step, x, y: model(x * 1e5 ** (step > 2)).square().mean(), optimizer, 5)


def scaled():
    model, scaler = mlp(), torch.amp.GradScaler("cpu", init_scale=4.0)
    return train(model, lambda step, x, y: (model(x) * (step < 2)).abs().sqrt().mean(), None, 7, scaler)


def _dying(job):
    try:
        return job()
    except (RuntimeError, IndexError):
        sys.excepthook(*sys.exc_info())
        sys.exit(1)


def raising():
    model = mlp()
    return _dying(lambda: train(model, lambda step, x, y: model(x[:, step - 1 :]).mean(), steps=2))


def out_of_memory():
    return _dying(lambda: train(mlp(Apply(lambda x: torch.empty(1 << 58)))))


def written_in_place():
    return _dying(explained.residual_added_in_place)


def with_master_weights():
    model = mlp(Apply(Twice.apply))
    masters = [weight.detach().clone().requires_grad_() for weight in model.parameters()]
    optimizer = torch.optim.SGD(masters, 0.1)
    for _ in range(2):
        gradients = torch.autograd.grad(model(batch()[0]).mean(), list(model.parameters()))
        for master, gradient in zip(masters, gradients):
            master.grad = gradient
        optimizer.step()
    return masters


def inspected():
    return train(Net(), steps=3)


def stage_on_a_full_device():
    """Its second batch has a bad row, and the first replay of that finds no room."""
    shortages = [torch.OutOfMemoryError("CUDA out of memory")]

    def layer(x):
        if shortages and torch._C._len_torch_dispatch_stack():
            raise shortages.pop()
        return x.repeat(512, 1).tanh()

    data, optimizer = samples(8), torch.optim.SGD((model := mlp(Apply(layer))).parameters(), 0.1)
    data.tensors[0][5, 0] = torch.nan
    for x, _ in torch.utils.data.DataLoader(data, 4):
        edge = torch.autograd.graph.get_gradient_edge(model(x.clone()))
        torch.autograd.backward([edge], [torch.ones(2048, CLASSES)])
        optimizer.step()
    return model.state_dict().values()
