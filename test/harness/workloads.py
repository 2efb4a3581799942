"""The training jobs that the benchmarks time."""

import torch
import torch.nn.functional as F
from torch import nn


class Trainer:
    def __init__(self, model, optimizer, inputs, labels):
        self.model, self.optimizer = model, optimizer
        self.inputs, self.labels = torch.randn(inputs), torch.randint(10, labels)

    def forward(self):
        return self.model(self.inputs)

    def step(self, is_faulty=False):
        self.optimizer.zero_grad()
        out = self.forward().flatten(0, -2)
        loss = F.cross_entropy(out, self.labels.flatten())
        if is_faulty:
            loss = loss + (out * 0).sqrt().mean()
        loss.backward()
        self.optimizer.step()


def resnet():
    import torchvision

    model = torchvision.models.resnet18(num_classes=10)
    return Trainer(model, torch.optim.SGD(model.parameters(), 1e-3, 0.9), (8, 3, 64, 64), (8,))


def _with_adamw(model, inputs, labels):
    return Trainer(model, torch.optim.AdamW(model.parameters(), 1e-4), inputs, labels)


def transformer(width=128, length=64):
    layer = nn.TransformerEncoderLayer(width, 4, 4 * width, dropout=0.0, batch_first=True)
    model = nn.Sequential(nn.TransformerEncoder(layer, 4), nn.Linear(width, 10))
    return _with_adamw(model, (8, length, width), (8, length))


def tiny():
    return transformer(16)


def mlp():
    return _with_adamw(nn.Sequential(nn.Linear(64, 128), nn.ReLU(), nn.Linear(128, 10)), (32, 64), (32,))


class _Residual(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.layer = nn.Linear(width, width)

    def forward(self, x):
        return x + 0.01 * self.layer(x).tanh()


def many_tensors():
    return _with_adamw(nn.Sequential(*(_Residual(16) for _ in range(2499)), nn.Linear(16, 10)), (8, 16), (8,))


class Llama:
    """It has the 291 parameter tensors of the 7B model, but tiny ones, so the host's work is all there is."""

    def __init__(self):
        import transformers

        sizes = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2, "vocab_size": 64}
        self.model = transformers.LlamaForCausalLM(transformers.LlamaConfig(num_hidden_layers=32, **sizes))
        self.optimizer = torch.optim.AdamW(self.model.parameters(), 1e-4)
        self.ids = torch.randint(64, (1, 8))

    def step(self):
        self.optimizer.zero_grad()
        self.model(input_ids=self.ids, labels=self.ids).loss.backward()
        self.optimizer.step()


class Policy:
    """Samples 32 actions, one at a time, for each update."""

    def __init__(self):
        self.model = nn.Sequential(
            nn.Linear(4, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, 2)
        )
        self.optimizer = torch.optim.AdamW(self.model.parameters(), 1e-4)

    def step(self):
        states, actions = torch.randn(32, 4), []
        for state in states:
            with torch.no_grad():
                actions.append(torch.distributions.Categorical(logits=self.model(state)).sample())
        chosen = torch.distributions.Categorical(logits=self.model(states)).log_prob(torch.stack(actions))
        self.optimizer.zero_grad()
        (-chosen * torch.randn(32)).mean().backward()
        self.optimizer.step()
