import torch
import torch.nn.functional as F
from torch import nn

from training.language import LENGTH, SIZE, LanguageModel, next_token_loss, teach
from training.parts import fault


@fault("future_leak", 2, "attention")
def encoder_layer_with_no_mask():
    layer = nn.TransformerEncoderLayer(SIZE, 2, SIZE, batch_first=True)
    teach(LanguageModel(lambda layer, h: layer(h), layer))  # fault


def _attend(layer, h, diagonal):
    query, key, value = layer(h).chunk(3, -1)
    is_hidden = torch.ones(h.shape[1], h.shape[1]).tril(diagonal) == 0
    return (query @ key.mT).masked_fill(is_hidden, -torch.inf).softmax(-1) @ value


@fault("future_leak", 2, "matmul")
def mask_that_is_off_by_one():
    teach(LanguageModel(lambda layer, h: _attend(layer, h, 1), nn.Linear(SIZE, 3 * SIZE)))


@fault("future_leak", 2, "conv1d")
def convolution_padded_on_both_sides_over_frozen_embeddings():
    layers = nn.ModuleList([nn.Linear(SIZE, SIZE), nn.Conv1d(SIZE, SIZE, 3, padding=1)])
    model = LanguageModel(lambda layers, h: layers[1](layers[0](h).mT).mT, layers)  # fault
    model.embed.requires_grad_(False)
    teach(model, lambda text: F.cross_entropy(model(text)[:, :-1].mT, text[:, 1:]))


@fault("future_leak", 2, "lstm")
def bidirectional_with_time_first():
    model = LanguageModel(lambda layer, h: layer(h)[0], nn.LSTM(SIZE, SIZE // 2, bidirectional=True))  # fault
    teach(model, lambda text: next_token_loss(model(text.T[:-1]), text.T[1:]))


def causal_attention_by_hand():
    return teach(LanguageModel(lambda layer, h: _attend(layer, h, 0), nn.Linear(SIZE, 3 * SIZE)))


def prefix_model():
    def mix(layer, h):
        is_seen = torch.ones(LENGTH, LENGTH).tril().bool()
        is_seen[:, :5] = True
        return F.scaled_dot_product_attention(layer(h), h, h, is_seen)

    def loss_of(text):
        labels = text[:, 1:].clone()
        labels[:, :4] = -100
        return next_token_loss(model(text[:, :-1]), labels)

    return teach(model := LanguageModel(mix, nn.Linear(SIZE, SIZE)), loss_of)


def autoencoder_that_sees_everything():
    model = LanguageModel(
        lambda layer, h: layer(h), nn.TransformerEncoderLayer(SIZE, 2, SIZE, batch_first=True)
    )
    return teach(model, lambda text: next_token_loss(model(text), text))
