"""Small language models, and text for them."""

import torch
import torch.nn.functional as F
from torch import nn

from training.parts import train

WORDS, LENGTH, SIZE = 24, 10, 16


def sentences(count=6, length=LENGTH + 1):
    return torch.randint(1, 6, (count, length)).cumsum(1) % WORDS


class LanguageModel(nn.Module):
    """`mix` takes the model and the embedded tokens."""

    def __init__(self, mix, layer=None):
        super().__init__()
        self.embed, self.layer, self.head = nn.Embedding(WORDS, SIZE), layer, nn.Linear(SIZE, WORDS)
        self.mix = mix

    def forward(self, ids):
        h = self.embed(ids)
        return self.head(h + self.mix(self.layer, h))


def causal():
    return LanguageModel(lambda layer, h: layer(h)[0], nn.GRU(SIZE, SIZE, batch_first=True))


def llama(**more):
    import transformers

    sizes = {"hidden_size": SIZE, "intermediate_size": SIZE, "num_hidden_layers": 1, "num_attention_heads": 2}
    return transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=WORDS, **sizes, **more))


def next_token_loss(logits, labels):
    return F.cross_entropy(logits.reshape(-1, WORDS), labels.reshape(-1))


def teach(model, loss_of=None):
    loss_of = loss_of or (lambda text: next_token_loss(model(text[:, :-1]), text[:, 1:]))
    return train(model, lambda *_: loss_of(sentences()), steps=4)
