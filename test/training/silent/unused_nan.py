import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from training.parts import CLASSES, WIDTH, batch, fault, mlp, train


def _validating(validate, model=None):
    optimizer = torch.optim.SGD((model := model or mlp()).parameters(), 0.1)
    for _ in range(3):
        train(model.train(), optimizer=optimizer, steps=4)
        with torch.no_grad():
            validate(model.eval(), *batch())
    return list(model.parameters())


@fault("nan", 5, "evaluation's loss", level="warning")
def bad_record_in_the_validation_data():
    def validate(model, x, y):
        for shift in (0, torch.nan, 0):
            F.cross_entropy(model(x + shift), y).item()  # fault

    _validating(validate)


@fault("nan", 5, "evaluation's score", level="warning")
def precision_of_a_class_that_is_never_predicted():
    def validate(model, x, y):
        is_chosen = model(x).argmax(1) == CLASSES
        f"{(is_chosen & (y == CLASSES)).sum() / is_chosen.sum():.3f}"  # fault

    _validating(validate)


@fault("nan", 5, "1.running_", level="warning")
def statistics_that_overflowed():
    def validate(model, x, y):
        model[1].running_mean.fill_(torch.inf)
        float(model(x).mean())

    _validating(validate, mlp(nn.BatchNorm1d(WIDTH)))  # fault


def _dropping(is_bad, check):
    optimizer = torch.optim.SGD((model := mlp()).parameters(), 0.1)
    for number in range(1, 81):
        loss = (model(batch()[0]).abs() + 1 - 9.0 * is_bad(number)).sqrt().mean()
        if not check(loss):
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
    return list(model.parameters())


@fault("nan", 4, "drops batches", "sqrt", "20 of 80", level="warning")
def every_fourth_loss_dropped():
    _dropping(lambda number: number % 4 == 0, lambda loss: torch.isnan(loss).any())


@fault("nan", 3, "drops batches", level="warning")
def dropped_by_its_item():
    _dropping(lambda number: number % 3 == 0, lambda loss: np.isnan(loss.detach().item()))


def one_rare_batch_dropped():
    return _dropping(lambda number: number == 9, lambda loss: loss != loss)


def score_of_one_absent_class_among_others():
    def validate(model, x, y):
        guesses = model(x).argmax(1)
        for label in (0, 1, 2, CLASSES):
            (((guesses == label) & (y == label)).sum() / ((guesses == label) | (y == label)).sum()).item()

    return _validating(validate)


def term_that_is_left_out_when_it_has_no_labels():
    def loss_of(step, x, y):
        extra = F.cross_entropy(out := model(x), torch.full_like(y, -100))
        return F.cross_entropy(out, y) + (0 if extra.isnan() else extra)

    return train(model := mlp(), loss_of)
