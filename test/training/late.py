"""Trainers whose one bad record comes at step 300. `fix` stands for the edit that copes with it."""

import torch
import torch.nn.functional as F

from training.parts import FEATURES, mlp

BAD_STEP = 300


def hugging_face_trainer(folder, fix, bad_step=BAD_STEP):
    """The record has no label that counts, and is shorter than the others."""
    import transformers

    class Model(transformers.LlamaForCausalLM):
        def forward(self, input_ids, labels):
            logits, counts = super().forward(input_ids).logits[:, :-1], labels[:, 1:] >= 0
            losses = F.cross_entropy(logits.mT, labels[:, 1:].clamp(min=0), reduction="none")
            return {"loss": (losses * counts).sum() / counts.sum().clamp(min=int(fix))}

    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    data = [{"input_ids": tokens, "labels": tokens} for tokens in torch.randint(3, 32, (bad_step + 5, 8))]
    data[bad_step - 1] = {"input_ids": torch.arange(5), "labels": torch.full([5], -100)}
    arguments = transformers.TrainingArguments(
        folder,
        per_device_train_batch_size=1,
        num_train_epochs=1,
        use_cpu=True,
        save_strategy="no",
        report_to=[],
        disable_tqdm=True,
    )
    model = Model(transformers.LlamaConfig(vocab_size=32, **sizes))
    trainer = transformers.Trainer(model, arguments, train_dataset=data)
    trainer._get_train_sampler = lambda *_: torch.utils.data.SequentialSampler(data)
    trainer.train()
    return list(model.parameters())


def lightning_trainer(folder, fix, bad_step=BAD_STEP):
    """The record's features are all equal. It is in the first of a step's two micro-batches."""
    import lightning

    class Classifier(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.body = mlp(torch.nn.BatchNorm1d(12), torch.nn.Dropout(0.1))

        def training_step(self, data, index):
            x, y = data
            loss = F.cross_entropy(self.body(x / x.std(1, keepdim=True).clamp(min=1e-3 * fix)), y)
            self.log("loss", loss)
            return loss

        def validation_step(self, data, index):
            self.log("score", self.body(data[0]).mean())

        def configure_optimizers(self):
            return torch.optim.AdamW(self.parameters())

    x = torch.randn(8 * (bad_step + 5), FEATURES)
    x[8 * (bad_step - 1)] = 1
    loader, model = (
        torch.utils.data.DataLoader(torch.utils.data.TensorDataset(x, x[:, :3].argmax(1)), 4),
        Classifier(),
    )
    quiet = {
        "logger": False,
        "enable_checkpointing": False,
        "enable_progress_bar": False,
        "limit_val_batches": 2,
    }
    options = {"max_epochs": 1, "accumulate_grad_batches": 2, "gradient_clip_val": 1, "accelerator": "cpu"}
    lightning.Trainer(default_root_dir=folder, **options, **quiet).fit(model, loader, loader)
    return list(model.state_dict().values())
