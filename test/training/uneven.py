"""For torchrun: each rank has data until a file named "leave RANK" appears."""

from pathlib import Path

import torch
import torch.distributed as dist
from torch.distributed.algorithms import Join

from training.parts import mlp, train

if __name__ == "__main__":
    dist.init_process_group("gloo")
    model = torch.nn.parallel.DistributedDataParallel(mlp())
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    with Join([model]):
        while not Path(f"leave {dist.get_rank()}").exists():
            train(model, optimizer=optimizer, steps=1)
    dist.destroy_process_group()
