import torch
import torch.nn.functional as F
from torch import nn

from training.parts import BATCH, fault, mlp, train


@fault("double_activation", 2, "log_softmax", "softmax")
def cross_entropy_by_hand():
    def loss_of(step, x, y):
        odds = model(x).softmax(-1)  # fault
        return -odds.log_softmax(1)[torch.arange(BATCH), y].mean()

    train(model := mlp(), loss_of)


@fault("double_activation", 2, "cross_entropy", "softmax")
def inside_a_compiled_model():
    train(torch.compile(nn.Sequential(mlp(), nn.Softmax(1)), backend="aot_eager"))


@fault("double_activation", 2, "with_logits", "sigmoid")
def sigmoid_then_a_loss_with_logits():
    def loss_of(step, x, y):
        odds = torch.sigmoid(model(x))  # fault
        return F.binary_cross_entropy_with_logits(odds[:, 0].float(), (y > 0).float())

    train(model := mlp(), loss_of)


@fault("double_activation", 2, "logsumexp")
def probabilities_as_a_distributions_logits():
    def loss_of(step, x, y):
        policy = torch.distributions.Categorical(logits=F.softmax(model(x), 1))  # fault
        return -(policy.log_prob(y) * x[:, 0]).mean()

    train(model := mlp(), loss_of)


def soft_targets():
    model, teacher = mlp(), mlp()
    return train(model, lambda step, x, y: F.cross_entropy(model(x), teacher(x).softmax(1).detach()))


def gates_further_up_and_log_probabilities():
    return train(nn.Sequential(mlp(nn.Softmax(1), nn.Softmax(1)), nn.LogSoftmax(1)), steps=3)
