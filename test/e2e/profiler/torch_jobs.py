"""usage: torch_jobs.py FOLDER. Records ordinary jobs, each into a run of its own."""

import sys
import time
from pathlib import Path

import accelerate
import lightning
import torch
import transformers
from torch.profiler import profile, schedule, tensorboard_trace_handler
from torch.utils.data import DataLoader

folder = Path(sys.argv[1])
torch.set_num_threads(1)


def recording(run, active=3, **options):
    handler = tensorboard_trace_handler(str(folder / run))
    return profile(
        schedule=schedule(wait=1, warmup=1, active=active, repeat=1), on_trace_ready=handler, **options
    )


def network():
    return torch.nn.Sequential(torch.nn.Linear(128, 128), torch.nn.ReLU(), torch.nn.Linear(128, 1))


def loader(batches):
    return DataLoader([torch.rand(8192, 128)] * batches, batch_size=None)


def train(model, batches, profiler, after_update=lambda: None):
    optimizer = torch.optim.Adam(model.parameters())
    with profiler:
        for batch in batches:
            optimizer.zero_grad()
            model(batch).sum().backward()
            optimizer.step()
            after_update()
            profiler.step()


def sleepy_batches():
    for _ in range(6):
        time.sleep(0.2)
        yield torch.rand(8, 128)


kept = []


def keep():
    kept.append(torch.ones(1024, 1024))


class Lit(lightning.LightningModule):
    def __init__(self, profiler=None):
        super().__init__()
        self.network, self.own_profiler = network(), profiler

    def training_step(self, batch, _):
        return self.network(batch).sum()

    def on_train_batch_end(self, *_):
        if self.own_profiler:
            self.own_profiler.step()

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())


def fit(model, **options):
    quiet = dict.fromkeys(
        ["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False
    )
    lightning.Trainer(max_epochs=1, accelerator="cpu", **quiet, **options).fit(model, loader(7))


def run_trainer(profiler):
    class Stepping(transformers.TrainerCallback):
        def on_step_end(self, *_, **__):
            profiler.step()

    config = transformers.GPT2Config(n_layer=1, n_embd=32, n_head=2, vocab_size=100, n_positions=16)
    options = transformers.TrainingArguments(
        "output", max_steps=6, gradient_accumulation_steps=2, report_to=[], save_strategy="no", use_cpu=True
    )
    samples = [dict.fromkeys(["input_ids", "labels"], torch.arange(16))] * 96
    model = transformers.GPT2LMHeadModel(config)
    transformers.Trainer(model, options, train_dataset=samples, callbacks=[Stepping()]).train()


train(network(), loader(5), recording("runs-out", active=5))
train(network(), sleepy_batches(), recording("generator", with_stack=True))
train(network(), [torch.rand(8, 128)] * 7, recording("leak", 4, profile_memory=True, with_stack=True), keep)
train(torch.compile(network(), backend="aot_eager"), loader(6), recording("compiled"))
with recording("closure") as own:
    fit(Lit(own))
fit(Lit(), profiler="pytorch", default_root_dir=folder / "lightning")
with recording("trainer") as own:
    run_trainer(own)

handler = tensorboard_trace_handler(str(folder / "stub"))
train(network(), loader(5), profile(schedule=schedule(wait=0, warmup=1, active=3), on_trace_ready=handler))
with accelerate.Accelerator(cpu=True).profile(
    accelerate.ProfileKwargs(output_trace_dir=folder / "accelerate")
):
    network()(torch.rand(8, 128))
for run, profiler in ("tutorial", profile()), ("legacy", torch.autograd.profiler_legacy.profile()):
    with profiler:
        network()(torch.rand(8, 128))
    (folder / run).mkdir()
    profiler.export_chrome_trace(str(folder / run / "trace.json"))
