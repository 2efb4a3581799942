import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader

from training.parts import BATCH, FEATURES, batch, fault, mlp, samples


@fault("stale_gradient", 2, "never cleared", "SGD")
def cleared_only_once_in_each_epoch():
    optimizer = torch.optim.SGD((model := mlp()).parameters(), 0.01)
    for _ in range(2):
        optimizer.zero_grad()
        for x, y in DataLoader(samples(), BATCH):
            F.cross_entropy(model(x), y).backward()
            optimizer.step()  # fault


def _gan(clears_generator):
    generator, critic = nn.Linear(2, FEATURES), mlp()
    for_generator, for_critic = (torch.optim.Adam(each.parameters()) for each in (generator, critic))
    for _ in range(8):
        fake = generator(torch.randn(BATCH, 2))
        for_critic.zero_grad(set_to_none=False)
        (critic(fake.detach()).mean() - critic(batch()[0]).mean()).backward()
        for_critic.step()
        if clears_generator:
            generator.zero_grad()
        (-critic(fake).mean()).backward()
        for_generator.step()
    return list(generator.parameters())


@fault("stale_gradient", 2, "never cleared", "generator")
def one_optimizer_of_two():
    _gan(clears_generator=False)


@fault("stale_gradient", 2, "never cleared")
def updates_by_hand():
    model = mlp()
    for x, y in DataLoader(samples(), BATCH):
        F.cross_entropy(model(x), y).backward()  # fault
        with torch.no_grad():
            for weight in model.parameters():
                weight -= 0.01 * weight.grad


@fault("stale_gradient", 2, "temperature")
def parameter_outside_the_model_that_is_cleared():
    model, temperature = mlp(), nn.Parameter(torch.ones(()))
    optimizer = torch.optim.Adam([*model.parameters(), temperature])
    for x, y in DataLoader(samples(), BATCH):
        model.zero_grad()
        F.cross_entropy(model(x) / temperature, y).backward()
        optimizer.step()  # fault


def gan_that_clears_each_side_in_its_turn():
    return _gan(clears_generator=True)


def sharpness_aware_steps_cleared_through_data():
    optimizer = torch.optim.SGD((model := mlp()).parameters(), 0.1)
    for x, y in DataLoader(samples(), BATCH):
        for is_second in (False, True):
            F.cross_entropy(model(x), y).backward()
            if is_second:
                optimizer.step()
            for weight in model.parameters():
                weight.grad.data.zero_()
    return list(model.parameters())
