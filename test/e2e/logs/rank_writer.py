"""Under torchrun: every rank logs into one folder, and rank 1 goes NaN."""

import math
import sys

import torch.distributed
from torch.utils.tensorboard import SummaryWriter

torch.distributed.init_process_group("gloo")
rank = torch.distributed.get_rank()
with SummaryWriter(sys.argv[1]) as writer:
    for step in range(20):
        writer.add_scalar("loss", math.nan if rank == 1 and step >= 15 else rank, step)
        torch.distributed.barrier()
torch.distributed.destroy_process_group()
