import torch
import torch.nn.functional as F
from torch import nn

from training.language import SIZE, LanguageModel, teach
from training.parts import BATCH, CLASSES, FEATURES, WIDTH, fault, mlp, train

TIME = 5


def _classify(layer, pool):
    """`pool` takes the layer and a [batch, time, width] tensor."""
    model = nn.ModuleList([nn.Linear(FEATURES, WIDTH), layer, nn.LazyLinear(CLASSES)])

    def loss_of(step, x, y):
        series = x[:, None] + torch.randn(BATCH, TIME, FEATURES)
        return F.cross_entropy(model[2](pool(layer, model[0](series))), y)

    return train(model, loss_of, steps=3)


@fault("batch_mixing", 2, "lstm")
def lstm_without_batch_first():
    _classify(nn.LSTM(WIDTH, WIDTH), lambda layer, h: layer(h)[0][:, -1])  # fault


@fault("batch_mixing", 2, "attention", f"depends on {BATCH - 1} other samples")
def transformer_without_batch_first():
    _classify(nn.TransformerEncoderLayer(WIDTH, 2, WIDTH), lambda layer, h: layer(h).mean(1))  # fault


@fault("batch_mixing", 2, "softmax")
def attention_pooling_over_the_batch():
    _classify(nn.Linear(WIDTH, 1), lambda layer, h: (layer(h).softmax(0) * h).sum(1))  # fault


@fault("batch_mixing", 2, "reshape")
def reshape_in_the_place_of_a_transpose():
    _classify(nn.GRU(WIDTH, WIDTH), lambda layer, h: layer(h.transpose(0, 1))[0].reshape(BATCH, -1))  # fault


@fault("batch_mixing", 2, "gru")
def language_model_without_batch_first():
    teach(LanguageModel(lambda layer, h: layer(h)[0], nn.GRU(SIZE, SIZE)))  # fault


@fault("batch_mixing", 2, "log_softmax")
def after_convolutions_and_batch_norm():
    model = nn.Sequential(nn.Conv2d(1, 4, 2), nn.BatchNorm2d(4), nn.Flatten(), nn.LazyLinear(CLASSES))
    train(model, lambda step, x, y: F.nll_loss(model(x.view(-1, 1, 2, 3)).log_softmax(0), y))  # fault


def time_first_on_purpose():
    def pool(layer, h):
        return layer(h.transpose(0, 1))[1].transpose(0, 1).reshape(BATCH, -1)

    return _classify(nn.GRU(WIDTH, WIDTH, bidirectional=True), pool)


def frames_merged_with_the_batch():
    def pool(layer, h):
        return layer(h.reshape(-1, WIDTH)).view(BATCH, TIME, -1).softmax(1).flatten(1)

    return _classify(nn.Sequential(nn.Linear(WIDTH, BATCH), nn.BatchNorm1d(BATCH)), pool)


def tagger_with_one_sentence_at_a_time():
    model = nn.ModuleList([nn.LSTM(FEATURES, WIDTH), nn.Linear(WIDTH, CLASSES)])
    return train(
        model, lambda step, x, y: F.cross_entropy(model[1](model[0](x[:, None])[0].view(BATCH, -1)), y)
    )


def forecast_with_time_first():
    model = nn.ModuleList([nn.Linear(1, WIDTH), nn.GRU(WIDTH, 1)])
    return train(model, lambda step, x, y: F.mse_loss(model[1](model[0](x[..., None]))[0], x[..., None]))


def contrastive_loss():
    def loss_of(step, x, y):
        pairs = F.normalize(model(x)) @ F.normalize(model(x + 0.1)).T
        return -pairs.log_softmax(0).diag().mean() + F.cross_entropy(pairs, torch.arange(BATCH))

    return train(model := mlp(), loss_of)


def autoencoder_of_tokens_with_time_first():
    def loss_of(step, x, y):
        tokens = torch.randint(30, (12, 5))
        hidden = model[1](model[0](tokens))[0][:3].repeat(4, 1, 1)
        return F.cross_entropy(model[2](hidden).flatten(0, 1), tokens.flatten())

    model = nn.ModuleList([nn.Embedding(30, WIDTH), nn.GRU(WIDTH, WIDTH), nn.Linear(WIDTH, 30)])
    return train(model, loss_of)
