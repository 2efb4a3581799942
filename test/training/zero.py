"""For torchrun: trains with each stage of DeepSpeed's ZeRO, watched and then alone."""

import torch

import stepscope
from training.parts import BATCH, batch, mlp

STAGES, STEPS, MICRO_BATCHES = (1, 2, 3), 12, 2


def train(stage):
    import deepspeed

    deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False  # it would take a minute to compile
    deepspeed.init_distributed("gloo")
    torch.manual_seed(0)
    config = {
        "train_micro_batch_size_per_gpu": BATCH,
        "gradient_accumulation_steps": MICRO_BATCHES,
        "gradient_clipping": 1.0,
        "bf16": {"enabled": True},
        "optimizer": {"type": "AdamW", "params": {"lr": 1e-4, "torch_adam": True}},
        "zero_optimization": {"stage": stage, "stage3_param_persistence_threshold": 0},
    }
    model = mlp(torch.nn.LayerNorm(12))
    engine, *_ = deepspeed.initialize(model=model, model_parameters=model.parameters(), config=config)
    torch.manual_seed(engine.global_rank)
    losses = []
    for x, y in [batch() for _ in range(STEPS * MICRO_BATCHES)]:
        loss = torch.nn.functional.cross_entropy(engine(x.bfloat16()), y)
        engine.backward(loss)
        engine.step()
        losses.append(loss.item())
    return losses


if __name__ == "__main__":
    with stepscope.attach():
        watched = [train(stage) for stage in STAGES]
    for stage, losses in zip(STAGES, watched):
        print(f"stage {stage}{' the same as alone' * (losses == train(stage))}\n", end="", flush=True)
