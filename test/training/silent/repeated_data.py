import random

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset, DistributedSampler, IterableDataset

from training.parts import BATCH, Apply, fault, fit, mlp, samples


class _Noisy(Dataset):
    def __init__(self, generator):
        self.samples, self.transforms = samples(32), [Apply(None)]
        self.transforms[0].generator = generator

    def __len__(self):
        return len(self.samples)

    def __getitem__(self, index):
        x, y = self.samples[index]
        return x + (self.transforms[0].generator or np.random).random(), y


def _epochs(loader, before=lambda epoch: None):
    optimizer = torch.optim.SGD((model := mlp()).parameters(), 0.1)
    for epoch in range(3):
        before(epoch)
        fit(model, loader, optimizer)
    return list(model.parameters())


def _workers(data, **more):
    return DataLoader(data, 4, num_workers=2, multiprocessing_context="fork", **more)


@fault("repeated_data", 4, "workers draw the same", "the data set's generator")
def generator_copied_into_the_workers():
    _epochs(_workers(_Noisy(np.random.default_rng(0)), shuffle=True))


@fault("repeated_data", 12, "Every epoch draws the same", "NumPy")
def workers_seeded_by_their_ids():
    _epochs(_workers(_Noisy(None), worker_init_fn=np.random.seed))


@fault("repeated_data", 4, "workers give the same batches")
def stream_that_is_not_split():
    class Stream(IterableDataset):
        def __iter__(self):
            return iter(data)

    data = samples(16)
    _epochs(_workers(Stream()))


@fault("repeated_data", 12, "same order", "epoch is still 0")
def no_set_epoch():
    _epochs(DataLoader(data := samples(), BATCH, sampler=DistributedSampler(data, 1, 0)))  # fault


@fault("repeated_data", 5, "start over")
def seed_set_in_each_epoch():
    (x, y), model = samples().tensors, mlp()
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for _ in range(2):
        torch.manual_seed(7)  # fault
        fit(model, ((x[rows], y[rows]) for rows in torch.randperm(32).split(BATCH)), optimizer)


@fault("repeated_data", 10, "the same batch")
def new_iterator_for_each_step():
    loader = DataLoader(samples(), BATCH)  # fault
    fit(mlp(), (next(iter(loader)) for _ in range(12)))


def workers_that_draw_from_numpy():
    return _epochs(_workers(_Noisy(None)))


def set_epoch_and_a_validation_that_repeats():
    sampler, held_out = DistributedSampler(data := samples(), 1, 0), _workers(_Noisy(random.Random(0)))
    return _epochs(DataLoader(data, BATCH, sampler=sampler), lambda n: (sampler.set_epoch(n), list(held_out)))


def no_shuffling_and_a_seed_in_each_epoch():
    return _epochs(DataLoader(samples(), BATCH), lambda _: torch.manual_seed(0))


def full_batch():
    return [each for _ in range(2) for each in _epochs(DataLoader(samples(), 64, shuffle=True))]
