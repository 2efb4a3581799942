import torch
import torch.nn.functional as F

from training.language import causal, next_token_loss, teach
from training.parts import fault


@fault("label_shift", 2, "not shifted")
def not_at_all():
    model = causal()
    teach(model, lambda text: F.cross_entropy(model(text).mT, text))  # fault


@fault("label_shift", 2, "not shifted")
def both_sides_cut_alike():
    def loss_of(text):
        return -model(text)[:, 1:].log_softmax(-1).gather(-1, text[:, 1:, None]).mean()  # fault

    teach(model := causal(), loss_of)


@fault("label_shift", 2, "shifted twice")
def in_the_data_and_again_in_the_loss():
    def loss_of(text):
        inputs, labels = text[:, :-1], text[:, 1:]
        return next_token_loss(model(inputs)[:, :-1], labels[:, 1:])  # fault

    teach(model := causal(), loss_of)


@fault("label_shift", 2, "shifted twice")
def in_a_checkpointed_model():
    def loss_of(text):
        logits = torch.utils.checkpoint.checkpoint(model, text[:, :-2], use_reentrant=False)
        return next_token_loss(logits, text[:, 2:])  # fault

    teach(model := causal(), loss_of)


def next_token_and_the_one_after():
    def loss_of(text):
        logits = model(text)
        return next_token_loss(logits[:, :-2], text[:, 2:]) + next_token_loss(logits[:, :-1], text[:, 1:])

    return teach(model := causal(), loss_of)


def mostly_padding():
    def loss_of(text):
        text = F.pad(text, (0, 40))
        return next_token_loss(model(text[:, :-1]), text[:, 1:])

    return teach(model := causal(), loss_of)
