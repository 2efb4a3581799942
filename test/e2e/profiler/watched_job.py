"""usage: watched_job.py [RANKS]. It trains until it is told to stop, and obeys files in the current folder.

It then trains as many steps again, with nobody asking for a profile, and checks that the results agree.
"""

import os
import sys
import time
from pathlib import Path

import torch
import torch.distributed as dist
from torch.profiler import profile, record_function, schedule

kept, kept_profilers, recorded = [], [], []


def is_told(word):
    return Path(word).exists()


def has_any_rank(holds):
    vote = torch.tensor(int(holds))
    if dist.is_initialized():
        dist.all_reduce(vote)
    return bool(vote)


def train(is_enough, between_steps):
    torch.manual_seed(dist.get_rank() if dist.is_initialized() else 0)
    model = torch.nn.Sequential(torch.nn.Linear(16, 16), torch.nn.Dropout(), torch.nn.Linear(16, 1))
    optimizer = torch.optim.Adam(model.parameters(), 1e-4)
    model_weight, norms = model[0].weight, []
    model = torch.nn.parallel.DistributedDataParallel(model) if dist.is_initialized() else model
    steps = 0
    while not is_enough(steps):
        with record_function("one turn of the loop"):
            optimizer.zero_grad()
            model(torch.randn(8, 16)).pow(2).mean().backward()
            norms[:] = [*norms[-50:], model_weight.grad.norm()]
            optimizer.step()
            between_steps()
        steps += 1
    return steps, [each.tolist() for each in model.parameters()], torch.rand(()).item()


def is_third_recorded_step():
    recorded[:] = [*recorded, True] if torch.autograd._profiler_enabled() else []
    return len(recorded) == 3


def obey():
    kept[20:] = []
    kept.insert(0, torch.ones(256))
    time.sleep(0.02)
    is_time = is_third_recorded_step()
    if is_time and is_told("profile"):
        with profile(with_stack=True) as own:
            torch.nn.ReLU()(torch.ones(3)).cumsum(0)
        Path("profile").unlink()
        print(
            "own profile:", {each.key: each.count for each in own.key_averages()}["aten::cumsum"], flush=True
        )
    elif is_time and is_told("fork"):
        Path("fork").unlink()
        if not (child := os.fork()):
            os._exit(torch.autograd._profiler_enabled())
        print("child was profiled:", os.waitpid(child, 0)[1] != 0, flush=True)
    if is_told("schedule"):
        Path("schedule").unlink()
        kept_profilers.append(profile(schedule=schedule(wait=10**6, warmup=1, active=1)).__enter__())


def work(rank, ranks):
    if ranks > 1:
        os.environ["GLOO_SOCKET_IFNAME"] = "lo"
        dist.init_process_group(
            "gloo", init_method=Path("store").absolute().as_uri(), rank=rank, world_size=ranks
        )
    first = train(lambda _: has_any_rank(is_told("stop")), obey)
    assert train(lambda steps: steps == first[0], lambda: None) == first
    print("the same", flush=True)
    if ranks > 1:
        dist.destroy_process_group()


if __name__ == "__main__":
    if sys.argv[1:]:
        torch.multiprocessing.start_processes(
            work, (int(sys.argv[1]),), int(sys.argv[1]), start_method="fork"
        )
    else:
        work(0, 1)
