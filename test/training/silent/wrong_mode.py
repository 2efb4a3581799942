import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader

from training.parts import BATCH, CLASSES, FEATURES, WIDTH, batch, fault, fit, mlp, samples, train


def _model():
    return mlp(nn.BatchNorm1d(WIDTH), nn.ReLU(), nn.Dropout(0.3))


def _epochs(model, after):
    optimizer, loader = torch.optim.SGD(model.parameters(), 0.1), DataLoader(samples(48), BATCH)
    for _ in range(3):
        fit(model, loader, optimizer)
        after(model, *batch())
    return list(model.state_dict().values())


@fault("wrong_mode", 7, "trained in eval mode", "BatchNorm")
def left_in_eval():
    @torch.inference_mode()
    def validate(model, x, y):
        model.eval()  # fault
        model(x)

    _epochs(_model(), validate)


@fault("wrong_mode", 7, "trained in eval mode", "dropout")
def functional_dropout_and_a_validation_with_gradients():
    class Net(nn.Linear):
        def forward(self, x):
            return super().forward(F.dropout(x, 0.2, self.training))

    def validate(model, x, y):
        model.train(False)  # fault
        F.cross_entropy(model(x), y).item()

    _epochs(Net(FEATURES, CLASSES), validate)


@fault("wrong_mode", 7, "evaluated in training mode")
def accuracy_in_training_mode():
    @torch.no_grad()
    def validate(model, x, y):
        _, guesses = torch.max(model(x).data, 1)  # fault
        (guesses == y).sum().item()

    _epochs(_model(), validate)


@fault("wrong_mode", 7, "evaluated in training mode")
def loss_module_in_training_mode():
    @torch.no_grad()
    def validate(model, x, y):
        nn.CrossEntropyLoss()(model(x), y)  # fault

    _epochs(torch.compile(_model(), backend="eager"), validate)


def statistics_recalibrated():
    return _epochs(_model(), lambda model, x, y: torch.optim.swa_utils.update_bn([x, x + 1], model))


def monte_carlo_dropout():
    @torch.no_grad()
    def validate(model, x, y):
        [F.cross_entropy(model(x), y) for _ in range(4)]
        model(x.repeat(4, 1)).view(4, BATCH, -1).mean(0).argmax(1).eq(y)

    return _epochs(mlp(nn.Dropout()), validate)


def batch_norm_frozen_after_each_validation():
    @torch.no_grad()
    def validate(model, x, y):
        model.eval()(x)
        model.train()[1].eval()

    return _epochs(_model(), validate)


def targets_from_the_model_itself():
    def loss_of(step, x, y):
        with torch.no_grad():
            target = model(x + 0.1)
            (target.argmax(1) == y).float().mean()
        return F.mse_loss(model(x), target)

    return train(model := _model(), loss_of)
