"""For torchrun: jobs whose ranks part or repeat each other, and look-alikes. The argument is a server."""

import json
import sys

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.algorithms import Join
from torch.nn.parallel import DistributedDataParallel

import stepscope
from training.parts import BATCH, CLASSES, fault, fit, jobs_of, mlp, samples, train


def _own_data():
    torch.manual_seed(dist.get_rank())


def _average(tensors):
    for tensor in tensors:
        dist.all_reduce(tensor.data.div_(dist.get_world_size()))


@fault("rank_drift", 1, "does not go through")
def inner_module_trained_after_wrapping():
    wrapper = DistributedDataParallel(model := mlp())
    _own_data()
    train(model, optimizer=torch.optim.Adam(wrapper.parameters()))


@fault("rank_drift", 1, "something else differs")
def rate_that_only_one_rank_lowers():
    model = DistributedDataParallel(mlp())
    _own_data()
    train(model, optimizer=torch.optim.SGD(model.parameters(), 0.1 if dist.get_rank() else 0.01))


@fault("rank_drift", 1, "outside DistributedDataParallel")
def head_outside_the_wrapper():
    model = nn.Sequential(DistributedDataParallel(mlp()), nn.Linear(CLASSES, CLASSES))
    _own_data()
    train(model)


@fault("repeated_data", 1, "same batches")
def one_seed_and_no_sampler():
    fit(DistributedDataParallel(mlp()), torch.utils.data.DataLoader(samples(128), BATCH, shuffle=True))


@fault("repeated_data", 1, "same batches")
def gradients_averaged_by_hand():
    optimizer = torch.optim.SGD((model := mlp()).parameters(), 0.1)
    optimizer.register_step_pre_hook(lambda *_: _average(weight.grad for weight in model.parameters()))
    train(model, optimizer=optimizer)


def local_sgd_under_no_sync():
    optimizer = torch.optim.SGD((model := DistributedDataParallel(mlp())).parameters(), 0.1)
    _own_data()
    for _ in range(2):
        with model.no_sync():
            train(model, optimizer=optimizer, steps=10)
        _average(model.parameters())


def accumulation_under_no_sync():
    def loss_of(step, x, y):
        with model.no_sync():
            model(x + 1).mean().backward()
        return model(x).mean()

    model = DistributedDataParallel(mlp())
    _own_data()
    train(model, loss_of)


def uneven_ranks_under_join():
    optimizer = torch.optim.SGD((model := DistributedDataParallel(mlp())).parameters(), 0.1)
    _own_data()
    for _ in range(4):
        with Join([model]):
            train(model, optimizer=optimizer, steps=2 + 2 * dist.get_rank())


def shards_that_read_the_same_batches():
    _own_data()
    model = mlp()
    torch.manual_seed(0)
    train(model)


if __name__ == "__main__":
    dist.init_process_group("gloo")
    for job in jobs_of(sys.modules[__name__]):
        torch.manual_seed(0)
        with stepscope.attach(job.__name__, address=sys.argv[1]) as attachment:
            job()
        alarms = [(each.kind, each.message) for each in attachment.findings if each.level != "note"]
        print(json.dumps([job.__name__, *alarms]) + "\n", end="", flush=True)
    dist.destroy_process_group()
