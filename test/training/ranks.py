"""For torchrun: rank 1 alone meets a bad record at step 4. The argument is ddp, fsdp or flat."""

import sys

import torch
import torch.distributed as dist
from torch import nn

from training.parts import BATCH, FEATURES, mlp

BAD_STEP, RATE = 4, 0.1


def distribute(model, how):
    if how == "ddp":
        return nn.parallel.DistributedDataParallel(model)
    from torch.distributed import fsdp

    if how == "flat":
        return fsdp.FullyShardedDataParallel(model, device_id=torch.device("cpu"), use_orig_params=True)
    mesh = dist.init_device_mesh("cpu", (dist.get_world_size(),))
    fsdp.fully_shard(model[0], mesh=mesh)
    return fsdp.fully_shard(model, mesh=mesh)


def reference():
    """Each rank's loss in the first steps, from one process that averages the gradients itself."""
    torch.manual_seed(0)
    model, losses = mlp(), []
    weights = [weight.detach() for weight in model.parameters()]
    for step in range(1, BAD_STEP):
        both = [torch.func.grad_and_value(loss_at)(weights, model, rank, step) for rank in (0, 1)]
        losses.append([float(loss) for _, loss in both])
        weights = [w - RATE * (a + b) / 2 for w, a, b in zip(weights, both[0][0], both[1][0])]
    return losses


def loss_at(weights, model, rank, step):
    named = dict(zip(dict(model.named_parameters()), weights))
    return torch.func.functional_call(model, named, inputs(rank, step)).norm(dim=1).mean()


def inputs(rank, step):
    return torch.arange(BATCH * FEATURES).mul(rank + step / 7).sin().view(BATCH, FEATURES)


def main(how):
    dist.init_process_group("gloo")
    rank, expected = dist.get_rank(), reference()
    torch.manual_seed(0)
    model = distribute(mlp(), how)
    optimizer = torch.optim.SGD(model.parameters(), RATE)
    for step in range(1, 7):
        weights = torch.ones(BATCH, 1)
        weights[2] = (rank, step) != (1, BAD_STEP)
        optimizer.zero_grad()
        loss = (model(inputs(rank, step)) * weights).square().sum(1).sqrt().mean()  # fault
        loss.backward()
        optimizer.step()
        is_right = step < BAD_STEP and abs(loss.item() - expected[step - 1][rank]) < 1e-5
        print(f"rank {rank} step {step}{' the same as alone' * is_right}\n", end="", flush=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    main(sys.argv[1])
