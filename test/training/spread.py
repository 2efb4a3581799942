"""Pipelines and full devices. Each rank prints a line of JSON for each job. An argument picks some."""

import datetime
import functools
import importlib
import itertools
import json
import math
import os
import sys
import tempfile

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import nn
from torch.distributed import fsdp, pipelining

import stepscope
from harness.jobs import closed_port
from harness.server import PATIENCE
from stepscope.pytorch.observe import reader
from training import full
from training.parts import FEATURES, Apply, marked_line, mlp, train

BAD_STEP = 2
# The stages of each rank, and the micro-batches.
SCHEDULES = {
    "Schedule1F1B": ([[0], [1]], 4),
    "ScheduleGPipe": ([[0], [1]], 20),
    "ScheduleInterleaved1F1B": ([[0, 2], [1, 3]], 4),
    "ScheduleInterleavedZeroBubble": ([[0, 2], [1, 3]], 4),
    "ScheduleZBVZeroBubble": ([[0, 3], [1, 2]], 4),
}
# The schedule, the stage at fault, and its floor.
FAULTS = [
    ("Schedule1F1B", 0, -1),
    ("Schedule1F1B", 1, 0),
    ("ScheduleGPipe", 0, 0),
    ("ScheduleInterleaved1F1B", 1, -1),
    ("ScheduleInterleavedZeroBubble", 2, -1),
    ("ScheduleZBVZeroBubble", 1, -1),
]
_flat = functools.partial(fsdp.FullyShardedDataParallel, device_id=torch.device("cpu"))
_mesh = functools.cache(lambda: dist.init_device_mesh("cpu", (2,)))
SHARDERS = {
    "fsdp": lambda module: fsdp.fully_shard(module, mesh=_mesh()),
    "flat": _flat,
    "flat with views": functools.partial(_flat, use_orig_params=True),
}


class Stage(nn.Module):
    def __init__(self, number):
        super().__init__()
        self.number = number
        self.up, self.down = nn.Linear(FEATURES, 8), nn.Linear(8, FEATURES)

    def forward(self, x, floors):
        floor = floors[:, self.number, None]
        return self.down(((self.up(x).square() + 1) * floor).sqrt())  # fault


def pipeline(name, stage=None, floor=1, steps=BAD_STEP):
    """One row of one micro-batch gets that floor. The forward fails below zero, the backward at zero."""
    (placement, chunks), rank = SCHEDULES[name], dist.get_rank()
    count, rows = sum(map(len, placement)), 2 * chunks
    blocks = nn.ModuleList(Stage(number) for number in placement[rank])
    stages = [pipelining.PipelineStage(each, each.number, count, torch.device("cpu")) for each in blocks]
    schedule = getattr(pipelining, name)(stages if stages[1:] else stages[0], chunks, loss_fn=F.mse_loss)
    optimizer = torch.optim.SGD(blocks.parameters(), 0.02)
    for step in range(1, steps + 1):
        torch.manual_seed(step)
        x, floors = torch.randn(rows, FEATURES), torch.ones(rows, count)
        if step == BAD_STEP and stage is not None:
            floors[-3, stage] = floor
        optimizer.zero_grad()
        schedule.step(*[x] * (rank == 0), floors=floors, target=x if count - 1 in placement[rank] else None)
        optimizer.step()
    return list(blocks.parameters())


def sharded(how, place, shortages, is_faulty):
    """Rank 1 runs out of memory in the middle of so many replays."""
    left = [shortages * dist.get_rank()]

    def allocate(*_):
        if left[0] and torch._C._len_torch_dispatch_stack():
            left[0] -= 1
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")

    def layer(x):
        out = (x.abs() - floor[0]).sqrt()  # fault
        allocate() if place == "forward" else out.register_hook(allocate)
        return out

    def loss_of(step, x, y):
        floor[0] = 9 if is_faulty and (step, dist.get_rank()) == (2, 1) else -1
        return F.cross_entropy(model(x), y)

    floor, model = [0], mlp(Apply(layer))
    for index in (0, 2):
        model[index] = SHARDERS[how](model[index])
    model = SHARDERS[how](model)
    return train(model, loss_of, torch.optim.SGD(model.parameters(), 0.1), 2 if is_faulty else 3)


def replicated():
    """Under HSDP each rank has these gradients whole, and their norm must not count the replica."""
    mesh = dist.init_device_mesh("cpu", (2, 1), mesh_dim_names=("replicas", "shards"))
    losses = train(model := fsdp.fully_shard(mlp(), mesh=mesh), steps=2)
    whole = torch.cat([each.grad.full_tensor().flatten() for each in model.parameters()]).norm()
    assert math.isclose(reader.gradient_norm(model.parameters()), whole, rel_tol=1e-5)
    return losses


def jobs():
    """Each with its arguments, the rank that is to name the origin, and the line there."""
    line = marked_line(Stage.forward)
    yield from ((pipeline, (name,), None, 0) for name in ("Schedule1F1B", "ScheduleZBVZeroBubble"))
    yield replicated, (), None, 0
    for name, stage, floor in FAULTS:
        yield pipeline, (name, stage, floor), int(stage in SCHEDULES[name][0][1]), line
    for how, (place, shortages) in itertools.product(SHARDERS, [("forward", 9), ("backward", 1)]):
        yield sharded, (how, place, shortages, False), None, 0
        yield sharded, (how, place, shortages, True), 1, marked_line(sharded)


def _values(job, args):
    torch.manual_seed(0)
    return [getattr(each, "_local_tensor", each).tolist() for each in job(*args)]


def _rank(number, store, only):
    os.environ["STEPSCOPE_HISTORY_SIZE"] = "0"
    dist.init_process_group("gloo", f"file://{store}", datetime.timedelta(seconds=PATIENCE), 2, number)
    for job, args, rank, line in (each for each in jobs() if only in f"{each[0].__name__}{each[1]}"):
        alone = _values(job, args) if rank is None else None
        with closed_port() as address, tempfile.TemporaryDirectory() as folder:
            dump = {"dump": folder, "dump_steps": "2"} if alone else {}
            with stepscope.attach(address=address, **dump) as attachment:
                watched = _values(job, args)
        alarms = [each for each in attachment.findings if each.level != "note"]
        found = [[each.line, each.secondhand, "ran out of memory" in each.detail] for each in alarms]
        is_partial = job is sharded and args[2] > 1
        told = {"job": f"{job.__name__}{args}", "rank": dist.get_rank(), "found": found}
        told |= {"origin": [rank, line, is_partial], "is_same": alone in (None, watched)}
        print(f"{json.dumps({**told, 'said': [*map(str, alarms)]})}\n", end="", flush=True)
    dist.destroy_process_group()


def main(only):
    """It forks, so that PyTorch is imported once."""
    torch.set_num_threads(1)
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    importlib.import_module("torch._dynamo")  # as the first optimizer would
    fork = functools.partial(torch.multiprocessing.start_processes, start_method="fork")
    with tempfile.TemporaryDirectory() as folder:
        fork(_rank, (f"{folder}/store", only), 2)
    for name in (each for each in full.JOBS if only in each):
        fork(lambda _, name: full.main(name), (name,))


if __name__ == "__main__":
    main("".join(sys.argv[1:]))
