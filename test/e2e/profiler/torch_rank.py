"""usage: torch_rank.py FOLDER RENDEZVOUS RANK. One of two profiled ranks; the second has slow data."""

import os
import sys
import time

import torch

folder, rendezvous, rank = sys.argv[1], sys.argv[2], int(sys.argv[3])


class Samples(torch.utils.data.Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, _):
        time.sleep(rank)
        return torch.rand(8)


os.environ["GLOO_SOCKET_IFNAME"] = "lo"
torch.distributed.init_process_group("gloo", init_method=f"file://{rendezvous}", rank=rank, world_size=2)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 1))
with torch.profiler.profile(
    activities=[torch.profiler.ProfilerActivity.CPU],
    schedule=torch.profiler.schedule(wait=1, warmup=1, active=2, repeat=1),
    on_trace_ready=torch.profiler.tensorboard_trace_handler(folder),
) as profiler:
    for batch in torch.utils.data.DataLoader(Samples()):
        model(batch).sum().backward()
        profiler.step()
torch.distributed.barrier()
torch.distributed.destroy_process_group()
