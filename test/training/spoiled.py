"""Jobs with bad batches, to be skipped. As a script, it takes the arguments RANKS [fsdp]."""

import os
import sys

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import nn

from training.parts import BATCH, CLASSES, FEATURES, WIDTH

BAD_STEP, STEPS = 4, 7
HF_TOKEN = "an-unremarkable-text"


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.norm, self.last = (
            nn.Linear(FEATURES, WIDTH),
            nn.BatchNorm1d(WIDTH),
            nn.Linear(WIDTH, CLASSES),
        )

    def forward(self, x):
        spread = x.std(1, keepdim=True)
        x = (x - x.mean(1, keepdim=True)) / spread
        return self.last(self.norm(self.first(x)).tanh())


def batch_at(step, is_bad, rank=0):
    x = torch.randn(BATCH, FEATURES, generator=torch.Generator().manual_seed(100 * rank + step))
    x[2] *= not is_bad
    return torch.from_numpy(x.numpy()), x[:, :CLASSES].argmax(1)


def _adam(parameters):
    return [torch.optim.AdamW(parameters, 0.01, weight_decay=0.1)]


def fit(bad_steps, steps, make_optimizers=_adam, micro_batches=1, has_closure=False):
    """Returns all of its state."""
    torch.manual_seed(0)
    model = Net()
    optimizers = make_optimizers(list(model.parameters()))
    for step in steps:

        def passes(step=step):
            for part in range(micro_batches):
                x, y = batch_at(step, step in bad_steps and not part, part)
                F.cross_entropy(model(x), y).backward()

        if not has_closure:
            passes()
        for optimizer in optimizers:
            optimizer.step(passes if has_closure else None)
        for parameter in model.parameters():  # which fails if a gradient has become None
            parameter.grad.zero_()
    return [model.state_dict(), *(optimizer.state_dict()["state"] for optimizer in optimizers)]


def main(rank, ranks, is_sharded):
    torch.manual_seed(0)
    model = net = Net()
    if ranks > 1:
        dist.init_process_group(
            "gloo", f"file://{os.getcwd()}/store-{os.getppid()}", rank=rank, world_size=ranks
        )
    if is_sharded:
        from torch.distributed.fsdp import fully_shard

        fully_shard(net, mesh=dist.init_device_mesh("cpu", (ranks,)))
    elif ranks > 1:
        model = nn.parallel.DistributedDataParallel(net)
    (optimizer,) = _adam(model.parameters())
    address = f"https://example.invalid/?as={HF_TOKEN}"  # noqa: F841
    for step in range(1, STEPS + 1):
        x, y = batch_at(step, step == BAD_STEP and rank == ranks - 1, rank)
        optimizer.zero_grad()
        F.cross_entropy(model(x), y).backward()
        optimizer.step()
    parts = [getattr(each, "_local_tensor", each) for each in net.state_dict().values()]
    updates = {int(state["step"]) for state in optimizer.state.values()}
    is_finite = all(each.isfinite().all() for each in parts)
    print(
        f"rank {rank}: {updates} updates, finite {is_finite}, bias {parts[-1].tolist()}\n", end="", flush=True
    )


if __name__ == "__main__":
    torch.set_num_threads(1)
    count, shards = int(sys.argv[1]), "fsdp" in sys.argv
    if count == 1:
        main(0, 1, False)
    else:  # forked, since importing is most of the work
        import torch._dynamo

        torch.multiprocessing.start_processes(main, (count, shards), count, start_method="fork")
