"""For torchrun: on rank 1 of an FSDP job with a NaN, each of the client's functions raises in turn."""

import itertools

import torch
import torch.distributed as dist

from harness.jobs import closed_port
from harness.sabotage import sabotage
from stepscope.attachment import Attachment
from stepscope.pytorch.explain import ranks
from stepscope.settings import Settings
from training.parts import mlp, train
from training.ranks import distribute


def job():
    torch.manual_seed(0)
    model = distribute(mlp(), "fsdp")
    is_bad = dist.get_rank() == 1
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    results = train(
        model, lambda step, x, y: (model(x).abs() - 9 * (is_bad and step == 2)).sqrt().mean(), optimizer, 3
    )
    return repr([getattr(each, "_local_tensor", each).tolist() for each in results])


def watched(settings, run, victim=None):
    ranks._generations = itertools.count(run)  # as if each run had new processes
    with sabotage(victim) as calls, Attachment(settings, None, is_late=False):
        return calls, job()


def choose(functions):
    """Ranks can wait for each other only in a replay. Elsewhere, one function stands for its file."""
    firsts = {name.partition(":")[0]: name for name in sorted(functions, reverse=True)}
    files = ("loop", "passes", "updates", "endings", "saving", "watcher")
    replaying = ("pytorch/explain/", *(f"pytorch/{name}.py" for name in files))
    return sorted({*firsts.values(), *(name for name in functions if name.startswith(replaying))})


def main():
    dist.init_process_group("gloo")
    ranks._PATIENCE_SECONDS = 0.5  # for a rank that never began to watch
    with closed_port() as address:
        settings, alone = Settings.resolve(address=address), job()
        shared = [choose(watched(settings, 0)[0])]
        dist.broadcast_object_list(shared, 1)
        for run, victim in enumerate(shared[0], 1):
            _, seen = watched(settings, run, victim if dist.get_rank() == 1 else None)
            print(f"{'same' if seen == alone else 'changed'} {victim}\n", end="", flush=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
