"""A bad input is called what the program calls it, and its row is found in the data set."""

import collections
import contextlib

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, Subset, TensorDataset, default_collate

import stepscope
from training.parts import BATCH, CLASSES, FEATURES, fit, mlp, samples, train

pytestmark = [pytest.mark.client, pytest.mark.host_only]

BAD = 41
Pair = collections.namedtuple("Pair", "pixels label")


@pytest.fixture
def first(seeded, nowhere, monkeypatch):
    monkeypatch.setenv("STEPSCOPE_HISTORY_SIZE", "0")

    def find(job):
        with contextlib.suppress(IndexError), stepscope.attach(address=nowhere) as attachment:
            seeded(job)
        return next(each for each in attachment.findings if each.level != "note")

    return find


def spoiled(value=torch.nan, count=64):
    data = samples(count)
    data.tensors[0][BAD, 4] = value
    return data


class Keyed(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = mlp()

    def forward(self, image):
        return self.body(image["pixels"] if isinstance(image, dict) else image).mean()


def loop(step, items):
    optimizer = torch.optim.SGD((model := Keyed()).parameters(), 0.1)
    for sample in items:
        optimizer.zero_grad()
        step(model, sample).backward()
        optimizer.step()


def nans():
    return torch.from_numpy(np.full((BATCH, FEATURES), np.nan, np.float32))


NAMES = {
    'sample["pixels"]': (
        lambda model, it: model(it["pixels"].view(BATCH, -1) * 2),
        lambda: {"pixels": nans()},
    ),
    "sample.pixels": (lambda model, it: model(it.pixels), lambda: Pair(nans(), 0)),
    "a part of sample[0]": (lambda model, it: model(it[0][2:4].clone() * 2), lambda: [nans()]),
    "image": (lambda model, it: model(image=it.double().float()), nans),
    'image["pixels"]': (lambda model, _: model({"pixels": nans()}), int),
}


@pytest.mark.parametrize("name", NAMES)
def test_an_input_has_the_programs_own_name(name, first):
    step, make = NAMES[name]
    finding = first(lambda: loop(step, (make() for _ in range(1))))
    assert finding.headline.startswith(f"NaN comes in with {name}, an input of "), str(finding)
    label = name.removeprefix("a part of ").translate(str.maketrans("[", ".", '"]'))
    assert finding.name.rpartition("/")[2].partition("-op")[0] == label


LOADERS = {
    "in order": {},
    "shuffled": {"shuffle": True},
    "workers": {"shuffle": True, "num_workers": 2},
    "workers out of order": {"shuffle": True, "num_workers": 2, "in_order": False},
}


@pytest.mark.parametrize("how", LOADERS)
def test_a_bad_row_has_its_index(how, first):
    finding = first(lambda: fit(mlp(), DataLoader(spoiled(), BATCH, **LOADERS[how])))
    assert (finding.evidence["input"], finding.evidence["samples"]) == ("x", [BAD])
    assert f"of the batch is sample {BAD} of the data set." in finding.detail


def test_a_second_pass_of_lasting_workers_after_an_unfinished_one(first):
    def job():
        loader = DataLoader(spoiled(), BATCH, shuffle=True, num_workers=1, persistent_workers=True)
        next(iter(loader))
        fit(mlp(), loader)

    assert first(job).evidence["samples"] == [BAD]


def test_the_batch_that_was_fetched_ahead_is_not_blamed(first, monkeypatch):
    """The copies are too large for the call log to remember where they came from."""
    monkeypatch.setattr("stepscope.pytorch.observe.call_log._OPTIONAL_BYTES", 0)

    def ahead():
        held = None
        for x, y in DataLoader(spoiled(), BATCH, shuffle=True):
            moved = x.to(torch.float64), y
            yield from [held] if held else []
            held = moved
        yield held

    assert first(lambda: fit(mlp().double(), ahead())).evidence["samples"] == [BAD]


def test_a_move_to_another_type_is_not_what_reads_an_input(first):
    loader = DataLoader(spoiled(), BATCH)
    finding = first(lambda: fit(mlp().double(), ((x.double(), y) for x, y in loader)))
    assert finding.headline == "NaN comes in with x, an input of addmm in 0"


def test_a_subset_gives_both_indices(first):
    finding = first(lambda: fit(mlp(), DataLoader(Subset(spoiled(), range(30, 60)), BATCH)))
    assert (
        f"Row 3 of the batch is sample {BAD} of the whole data set (sample 11 of its Subset)."
        in finding.detail
    )


def test_rows_are_not_trusted_after_the_programs_own_collation(first):
    loader = DataLoader(spoiled(), BATCH, collate_fn=lambda items: default_collate(items[::-1]))
    finding = first(lambda: fit(mlp(), loader))
    assert finding.evidence["samples"] == [*range(40, 48)]
    assert "The batch was made of samples 40, 41," in finding.detail


def test_a_finite_row_from_which_an_operator_makes_an_infinity(first):
    loader = DataLoader(spoiled(0.0), BATCH, shuffle=True)
    finding = first(lambda: fit(mlp(nn.ReLU()), ((x.abs().log(), y) for x, y in loader)))
    assert finding.headline == "Inf first appears in log"
    assert f"is sample {BAD} of the data set." in finding.detail


def test_an_id_outside_the_table(first):
    ids = torch.zeros(64, 2, dtype=torch.int64)
    ids[BAD, 1] = 9
    model = nn.Sequential(nn.Embedding(9, CLASSES), nn.Flatten())
    finding = first(lambda: fit(model, DataLoader(TensorDataset(ids, ids[:, 0]), BATCH, shuffle=True)))
    assert f"is sample {BAD} of the data set." in finding.detail


def test_a_spike(first):
    def job():
        loader, model = iter(DataLoader(spoiled(-9999.0), 4)), nn.Linear(FEATURES, 1)
        train(model, lambda *_: model(next(loader)[0]).square().mean() + 1, steps=12)

    finding = first(job)
    assert (finding.kind, finding.evidence["samples"]) == ("loss_spike", [BAD])


def test_a_batch_that_the_job_skips(first):
    def job():
        optimizer = torch.optim.SGD((model := mlp()).parameters(), 0.1)
        for x, y in DataLoader(spoiled(), BATCH):
            F.cross_entropy(model(x), y).backward()
            if model[0].weight.grad.isfinite().all():
                optimizer.step()
            optimizer.zero_grad()

    assert f"is sample {BAD} of the data set." in first(job).detail
