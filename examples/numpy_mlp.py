"""A small NumPy network that learns three spirals, until a bug in it makes a NaN.

Run it beside `stepscope serve`, or through `./dev demo`.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

import stepscope

Matrix = NDArray[np.float32]
CLASSES, WIDTH, BATCH = 3, 24, 32


def spirals(random: np.random.Generator) -> tuple[Matrix, Matrix]:
    labels = random.integers(CLASSES, size=BATCH)
    radius = random.uniform(0.1, 1.0, BATCH)
    angle = labels * 2 * np.pi / CLASSES + 3 * radius + random.normal(0, 0.15, BATCH)
    points = np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1)
    return points.astype(np.float32), np.eye(CLASSES, dtype=np.float32)[labels]


def gradients(
    job: stepscope.Job, weights: dict[str, Matrix], x: Matrix, y: Matrix, epsilon: float
) -> tuple[dict[str, float], list[Matrix]]:
    w1, b1, w2, b2 = (job.parameter(name, value) for name, value in weights.items())
    job.tensor("data/points", x)
    job.tensor("data/labels", y)

    linear = job.tensor("hidden/linear", x @ w1 + b1, x, w1, b1)
    active = job.tensor("hidden/relu", np.maximum(linear, 0), linear)
    centred = job.tensor("norm/centre", active - active.mean(axis=0), active)
    spread = job.tensor("norm/std", centred.std(axis=0) + epsilon, centred)
    normal = job.tensor("norm/divide", centred / spread, centred, spread)
    logits = job.tensor("head/linear", normal @ w2 + b2, normal, w2, b2)
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    odds = job.tensor("head/softmax", powers / powers.sum(axis=1, keepdims=True), logits)
    loss = job.tensor("loss/cross_entropy", -np.log((odds * y).sum(axis=1)).mean(), odds, y)

    d_logits = job.tensor("Gradients/head/softmax", (odds - y) / BATCH, odds, y)
    d_normal = job.tensor("Gradients/head/linear", d_logits @ w2.T, d_logits, w2)
    d_centred = d_normal - d_normal.mean(axis=0) - normal * (d_normal * normal).mean(axis=0)
    d_active = job.tensor("Gradients/norm/divide", d_centred / spread, d_normal, normal, spread)
    d_linear = job.tensor("Gradients/hidden/relu", d_active * (linear > 0), d_active, linear)
    accuracy = (odds.argmax(axis=1) == y.argmax(axis=1)).mean()
    return {"loss": loss, "accuracy": accuracy}, [
        job.gradient(w1, x.T @ d_linear, x, d_linear),
        job.gradient(b1, d_linear.sum(axis=0), d_linear),
        job.gradient(w2, normal.T @ d_logits, normal, d_logits),
        job.gradient(b2, d_logits.sum(axis=0), d_logits),
    ]


def train(job: stepscope.Job, steps: int, rate: float, epsilon: float) -> Iterator[dict[str, float]]:
    """The bug is an `epsilon` of 0: a unit that is off for a whole batch then has no spread to divide by."""
    random = np.random.default_rng(1)
    weights = {
        "hidden.weight": random.normal(0, 1, (2, WIDTH)).astype(np.float32),
        "hidden.bias": np.full(WIDTH, 0.3, np.float32),
        "head.weight": random.normal(0, 0.1, (WIDTH, CLASSES)).astype(np.float32),
        "head.bias": np.zeros(CLASSES, np.float32),
    }
    with job, np.errstate(all="ignore"):
        for _ in range(steps):
            scores, slopes = gradients(job, weights, *spirals(random), epsilon)
            job.step(scores["loss"], accuracy=scores["accuracy"])
            for weight, slope in zip(weights.values(), slopes):
                weight -= rate * slope
            yield scores


if __name__ == "__main__":
    for step, scores in enumerate(train(stepscope.Job("spirals"), 5000, rate=0.3, epsilon=0), 1):
        if step == 1 or step % 40 == 0:
            print(f"step {step:4}  loss {scores['loss']:.3f}", flush=True)
