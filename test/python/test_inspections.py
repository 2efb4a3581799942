"""The detectors that read a traced forward pass, on passes that are written down by hand."""

import numpy as np
import pytest

from harness.readings import Forward, Job

TEXT = np.random.default_rng(0).integers(50, size=(4, 12))
ALL = range(50)


def levels_of(kind, forward, loss=1.0):
    job = Job(kind)
    job.step(loss=loss)
    job.tell(forward.inspection())
    job.step()
    return [level for level, _, _ in job.end()]


@pytest.mark.parametrize(
    ("predicted", "target", "then", "count"),
    [
        ((8, 1), (8,), "pow", 1),
        ((8,), (8, 1), "abs", 1),
        ((8, 1), (8, 1), "pow", 0),
        ((8, 1), (5,), "pow", 0),
        ((1, 8), (8,), "pow", 0),
        ((8, 1), (8,), "where", 0),
    ],
)
def test_broadcast(predicted, target, then, count):
    forward, shape = Forward(), np.broadcast_shapes(predicted, target)
    out = forward.layer(forward.data(np.ones((8, 3))), predicted)
    error = forward.call("sub", [out, forward.data(np.ones(target))], shape)
    forward.call("mean", [forward.call(then, [error], shape)], ())
    assert len(levels_of("broadcast", forward)) == count


@pytest.mark.parametrize(
    ("words", "count"),
    [
        ("softmax cross_entropy", 1),
        ("sigmoid squeeze binary_cross_entropy_with_logits", 1),
        ("softmax nll_loss", 1),
        ("log_softmax cross_entropy", 0),
        ("softmax log nll_loss", 0),
        ("sigmoid mul binary_cross_entropy_with_logits", 0),
        ("sigmoid binary_cross_entropy", 0),
    ],
)
def test_double_activation(words, count):
    forward = Forward()
    value = forward.layer(forward.data(np.ones((8, 3))), (8, 3))
    for word in words.split():
        value = forward.call(word, [value], (8, 3))
    assert len(levels_of("double_activation", forward)) == count


@pytest.mark.parametrize(
    ("word", "width", "reached", "count"),
    [
        ("softmax", 3, range(8), 1),
        ("softmax", 3, [4], 0),
        ("softmax", 8, range(8), 0),
        ("matmul", 3, range(8), 0),
    ],
)
def test_batch_mixing(word, width, reached, count):
    forward = Forward()
    hidden = forward.layer(forward.data(np.ones((8, 3))), (8, width))
    forward.loss("nll_loss", out := forward.call(word, [hidden], (8, width)), np.zeros(8, int))
    forward.supports = {hidden: [reached, range(width)], out: [[4], range(width)]}
    assert len(levels_of("batch_mixing", forward)) == count


def language_model(shift, sees):
    """Position 4 is the one that is tried."""
    forward = Forward()
    embedded = forward.layer(forward.data(TEXT[:, :10]), (4, 10, 7), "embedding")
    logits = forward.layer(forward.call("attention", [embedded], (4, 10, 7)), (4, 10, 50))
    labels = TEXT[:, shift : shift + 10].ravel()
    forward.loss("cross_entropy", forward.call("view", [logits], (40, 50)), labels)
    forward.supports = {embedded: [[3], range(sees), range(7)], logits: [[3], [4], ALL]}
    return forward


@pytest.mark.parametrize(
    ("shift", "sees", "leaks", "shifts"),
    [(1, 5, 0, 0), (1, 6, 1, 0), (1, 10, 1, 0), (0, 5, 0, 1), (0, 10, 0, 0), (2, 5, 0, 1)],
)
def test_future_leak_and_label_shift(shift, sees, leaks, shifts):
    assert len(levels_of("future_leak", language_model(shift, sees))) == leaks
    assert len(levels_of("label_shift", language_model(shift, sees))) == shifts


@pytest.mark.parametrize(
    ("lengths", "shares", "expected"),
    [
        ((4, 12), (0.5, 0.5), ["warning"]),
        ((10, 12), (0.5, 0.5), ["note"]),
        ((4, 12), (0.25, 0.75), []),
        ((9, 9), (0.5, 0.5), []),
    ],
)
def test_uneven_accumulation(lengths, shares, expected):
    job = Job("uneven_accumulation")
    for length, share in zip(lengths, shares):
        (forward := Forward()).share = share
        logits = forward.layer(forward.data(TEXT[0, :length]), (length, 50), "embedding")
        forward.loss("cross_entropy", logits, TEXT[1, :length])
        job.tell(forward.inspection())
    job.step()
    assert [level for level, _, _ in job.end()] == expected


@pytest.mark.parametrize(
    ("largest", "then", "loss", "expected"),
    [
        (255, "relu", 40, ["warning"]),
        (255, "tanh", 1, ["warning"]),
        (255, "relu", 1, ["note"]),
        (255, "batch_norm", 40, []),
        (3, "tanh", 40, []),
        (1e-3, "relu", 1, ["note"]),
    ],
)
def test_input_scale(largest, then, loss, expected):
    forward = Forward()
    hidden = forward.layer(forward.data(np.full((8, 3), float(largest))), (8, 3), span=(-largest, largest))
    forward.loss(
        "cross_entropy", forward.layer(forward.call(then, [hidden], (8, 3)), (8, 3)), np.zeros(8, int)
    )
    assert levels_of("input_scale", forward, loss) == expected


@pytest.mark.parametrize(
    ("loss_of", "change", "count"),
    [
        (lambda _: 1.38, 0.5, 1),
        (lambda _: 1.38, 0.001, 0),
        (lambda _: 0.9, 0.5, 0),
        (lambda step: 1.38 if step < 200 else 0.1, 0.5, 0),
    ],
)
def test_no_progress(loss_of, change, count):
    job, forward = Job("no_progress"), Forward()
    job.probe.change = lambda *_, **__: change
    forward.loss("cross_entropy", forward.layer(forward.data(np.ones((8, 3))), (8, 4)), np.arange(8) % 4)
    for step in range(1, 301):
        job.step(loss=loss_of(step))
        if step == 1:
            job.tell(forward.inspection())
    assert len(job.end()) == count
