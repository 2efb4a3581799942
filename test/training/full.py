"""Jobs with a tenth more memory than they need. A limit on addresses stands for a full device."""

import ctypes
import json
import re
import resource
from pathlib import Path

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

import stepscope
from harness.jobs import closed_port
from training.parts import marked_line

WIDTH, LAYERS, BAD_STEP = 512, 32, 3  # 32 MiB of weights
_MMAP_THRESHOLD = -3


class Tower(nn.Module):
    def __init__(self, is_checkpointed):
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(WIDTH, WIDTH, bias=False) for _ in range(LAYERS))
        self.is_checkpointed = is_checkpointed

    def forward(self, x, spread, gate):
        x = (x.requires_grad_() * self.layers[0].weight[0] * gate).square().sqrt()  # fault
        for layer in self.layers:
            x = checkpoint(layer, x, use_reentrant=True) if self.is_checkpointed else layer(x)
            x = (x.repeat(spread, 1) + 1).tanh().view(spread, -1, WIDTH).mean(0)
        return x.mean()


# Whether it is checkpointed, and how much larger than its input each layer's activation is.
JOBS = {"large gradients": (False, 1), "as large activations": (False, 256), "reentrant": (True, 1)}


def _bytes(name):
    return 1024 * int(re.search(rf"{name}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def main(name):
    """In a process of its own."""
    ctypes.CDLL(None).mallopt(_MMAP_THRESHOLD, 1 << 16)  # so that what is freed goes back at once
    is_checkpointed, spread = JOBS[name]
    model = Tower(is_checkpointed)
    optimizer = torch.optim.SGD(model.parameters(), 1e-3)
    weights = sum(each.nbytes for each in model.parameters())
    with closed_port() as address, stepscope.attach(address=address) as attachment:
        for step in range(1, BAD_STEP + 1):
            optimizer.zero_grad()
            if step == BAD_STEP:  # the gradients take the activations' place, bit by bit
                limit = _bytes("VmSize") + weights + int(0.1 * 2 * weights)
                resource.setrlimit(resource.RLIMIT_AS, (limit, resource.RLIM_INFINITY))
            model(torch.randn(2, WIDTH), spread, float(step != BAD_STEP)).backward()
            optimizer.step()
    errors = [each for each in attachment.findings if each.level == "error"]
    found = [[each.line, each.secondhand, "run again" in each.detail] for each in errors]
    told = {"job": name, "rank": 0, "found": found, "origin": [0, marked_line(Tower.forward), False]}
    print(f"{json.dumps({**told, 'is_same': True, 'said': [*map(str, errors)]})}\n", end="", flush=True)
