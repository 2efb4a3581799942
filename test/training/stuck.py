"""Jobs that hang, crash or lag, and some that only look so. The arguments are a job's name and its ranks."""

import ctypes
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from datetime import timedelta
from pathlib import Path

import torch
import torch.distributed as dist
import torch.multiprocessing
from torch import nn
from torch.utils.data import DataLoader

LONG = 36  # seconds, which is past the time after which a rank that is blocked is a warning


def ddp():
    return nn.parallel.DistributedDataParallel(nn.Linear(4, 1))


def steps(model, count=1000, batches=None):
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    for step, batch in zip(range(1, count + 1), batches or iter(lambda: torch.randn(8, 4), None)):
        model(batch).pow(2).mean().backward()
        optimizer.step()
        optimizer.zero_grad()
        yield step


def spin(seconds):
    """A tenth of a core, to spare the other tests."""
    for _ in range(seconds * 10):
        began = time.thread_time()
        while time.thread_time() < began + 0.012:
            pass
        time.sleep(0.088)


class Samples:
    def __init__(self, act):
        self.act = act

    def __len__(self):
        return 8000

    def __getitem__(self, index):
        self.act(index)
        return torch.randn(4)


# Deadlocks


def logs_on_one_rank(rank):
    metrics = dist.new_group(timeout=timedelta(seconds=25))
    for step in steps(ddp()):
        if step == 20 and rank == 0:
            dist.all_reduce(torch.ones(1), group=metrics)  # fault


def crosses_groups(rank):
    """While ranks 2 and 3 train on."""
    first, second, others = dist.new_group([0, 1]), dist.new_group([0, 1]), dist.new_group([2, 3])
    for step in steps(nn.Linear(4, 1), 10**6):
        if rank > 1:
            dist.barrier(others)
            time.sleep(0.05)
        elif step == 5:
            dist.barrier([first, second][rank])  # fault


def gathers_shards_on_one_rank(rank):
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard

    model, waiting_room = fully_shard(nn.Linear(4, 4), mesh=init_device_mesh("cpu", (4,))), dist.new_group()
    for step in steps(model):
        if step == 3 and rank == 3:
            model(torch.randn(8, 4))  # fault
        dist.barrier(waiting_room)


def receives_first(rank):
    """Before any step."""
    dist.recv(torch.ones(1), 1 - rank)  # fault


# Stalls


def waits_for_a_queue(rank):
    for step in steps(ddp()):
        if step == 4 and rank == 1:
            queue.Queue().get()  # fault


def is_stopped(rank):
    for step in steps(ddp(), 30):
        time.sleep(0.02)
        if step == 20 and rank == 1:
            subprocess.Popen(f"sleep {LONG + 6}; kill -CONT {os.getpid()}", shell=True)
            os.kill(os.getpid(), signal.SIGSTOP)


def forks_with_a_lock_held(_):
    """At the first batch."""
    lock = threading.Lock()
    lock.acquire()
    samples = Samples(lambda _: lock.acquire())  # fault
    list(
        steps(nn.Linear(4, 1), batches=DataLoader(samples, 8, num_workers=2, multiprocessing_context="fork"))
    )


def is_busy_for_long(rank):
    """In a child, as a compiler is."""
    for step in steps(ddp(), 4):
        if step == 2 and rank == 0:
            (child := torch.multiprocessing.get_context("fork").Process(target=spin, args=[LONG])).start()
            child.join()


def is_busy_in_native_code(rank):
    """Which holds the interpreter, so that the rank falls silent."""
    for step in steps(ddp(), 4):
        if step == 2 and rank == 0:
            sys.setswitchinterval(1000)
            sleep = ctypes.PyDLL(None).usleep
            for _ in range(LONG * 10):
                began = time.thread_time()
                while time.thread_time() < began + 0.012:
                    pass
                sleep(88_000)
            sys.setswitchinterval(0.005)


def serves_after_training(_):
    for _ in steps(nn.Linear(4, 1), 3):
        pass
    time.sleep(LONG)


# Crashes


def segfaults(rank):
    for step in steps(ddp()):
        if step == 7 and rank == dist.get_world_size() - 1:
            ctypes.string_at(0)  # fault


def is_killed(rank):
    for step in steps(ddp()):
        if step == 7 and rank == 1:
            os.kill(os.getpid(), signal.SIGKILL)


def raises(rank):
    for step in steps(ddp()):
        if step == 7 and rank == 1:
            raise KeyError("label")  # fault


def runs_out_of_batches(rank):
    list(steps(ddp(), 9 - 2 * rank))


def aborts(_):
    """On a thread that Python does not know, as a library's watchdog does."""
    libc, thread = ctypes.CDLL(None), ctypes.c_ulong()
    for step in steps(nn.Linear(4, 1)):
        if step == 7:
            libc.pthread_create(ctypes.byref(thread), None, libc.abort, None), time.sleep(LONG)  # fault


def fills_memory(_):
    for step in steps(nn.Linear(4, 1)):
        if step == 7:
            Path(os.environ["MEMORY_GROUP"], "cgroup.procs").write_text(str(os.getpid()))
            torch.ones(1 << 28)


def has_a_worker_that_segfaults(_):
    samples = Samples(lambda index: index == 100 and ctypes.string_at(0))  # fault
    list(
        steps(nn.Linear(4, 1), batches=DataLoader(samples, 8, num_workers=1, multiprocessing_context="fork"))
    )


def prunes_a_trial(_):
    def trial(has_begun):
        for _ in steps(nn.Linear(4, 1), 10**9):
            has_begun.set()

    context = torch.multiprocessing.get_context("fork")
    (child := context.Process(target=trial, args=[has_begun := context.Event()])).start()
    has_begun.wait()
    child.kill()
    child.join()


# Slow steps


def reads_slowly_on_one_rank(rank):
    samples = Samples(lambda _: time.sleep(0.02 * (rank == 2)))  # fault
    list(steps(ddp(), 45, DataLoader(samples, 8)))


def slows_down(_):
    for step in steps(nn.Linear(4, 1), 90):
        time.sleep(0.1 * (step > 35))


def trains_until_told(rank):
    for step in steps(ddp(), 10**9):
        time.sleep(0.01)  # fault
        if step == 5:
            Path(f"training {rank}").touch()


def join(rank, size, store, job):
    dist.init_process_group("gloo", f"file://{store}", timedelta(seconds=120), size, rank)
    torch.manual_seed(rank)
    job(rank)
    dist.destroy_process_group()


if __name__ == "__main__":
    chosen, count = globals()[sys.argv[1]], int(sys.argv[2])
    if "RANK" in os.environ:
        dist.init_process_group("gloo", timeout=timedelta(seconds=120))
        torch.manual_seed(dist.get_rank())
        chosen(dist.get_rank())
        dist.destroy_process_group()
    elif count == 1:
        chosen(0)
    else:
        import torch._dynamo  # which an optimizer imports, and is slow to

        os.environ["GLOO_SOCKET_IFNAME"] = "lo"
        with tempfile.TemporaryDirectory() as folder:
            torch.multiprocessing.start_processes(
                join, (count, f"{folder}/store", chosen), count, start_method="fork"
            )
