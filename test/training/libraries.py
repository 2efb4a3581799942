"""Jobs written with other libraries, as their manuals show. With `is_faulty`, a NaN comes at step 3."""

import torch
import torch.nn.functional as F
from torch import nn

from training.parts import BATCH, CLASSES, FEATURES, mlp, train


def hugging_face_trainer(folder, is_faulty):
    import transformers

    class Trainer(transformers.Trainer):
        def compute_loss(self, model, inputs, **more):
            loss = super().compute_loss(model, inputs, **more)
            return (loss - 100 * (is_faulty and self.state.global_step == 2)).sqrt()  # fault

    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=32, **sizes))
    data = [{"input_ids": tokens, "labels": tokens} for tokens in torch.randint(3, 32, (48, 8))]
    arguments = transformers.TrainingArguments(
        folder,
        per_device_train_batch_size=2,
        gradient_accumulation_steps=2,
        gradient_checkpointing=True,
        num_train_epochs=1,
        use_cpu=True,
        bf16=True,
        save_strategy="no",
        report_to=[],
        disable_tqdm=True,
    )
    Trainer(model, arguments, train_dataset=data).train()
    return list(model.parameters())


def lightning_trainer(folder, is_faulty):
    import lightning

    class Classifier(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.body, self.head = mlp(), nn.Linear(CLASSES, CLASSES)

        def training_step(self, data, index):
            odds = self.head(self.body(data[0])).softmax(1) - float(is_faulty and self.global_step == 2)
            loss = F.nll_loss(odds.sqrt(), data[1])  # fault
            self.log("loss", loss)
            return loss

        def validation_step(self, data, index):
            self.log("score", self.body(data[0]).mean())

        def configure_optimizers(self):
            return torch.optim.Adam(self.parameters())

    data = torch.utils.data.TensorDataset(torch.randn(96, FEATURES), torch.randint(CLASSES, (96,)))
    loader, model = torch.utils.data.DataLoader(data, BATCH), Classifier()
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    options = {"max_epochs": 2, "accumulate_grad_batches": 2, "gradient_clip_val": 1, "accelerator": "cpu"}
    lightning.Trainer(default_root_dir=folder, **options, **quiet).fit(model, loader, loader)
    return list(model.parameters())


def torchvision_model(folder, is_faulty):
    import torchvision

    def loss_of(step, x, y):
        odds = model(torch.randn(BATCH, 3, 32, 32)).softmax(1) - float(is_faulty and step == 3)
        return F.nll_loss(odds.sqrt(), y)  # fault

    model = torchvision.models.mobilenet_v3_small(num_classes=CLASSES, width_mult=0.25)
    return train(model, loss_of, steps=3 if is_faulty else 11)
