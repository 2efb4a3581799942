"""A log folder that looks like a real project's: a sweep, one run with everything, and an explainer's job."""

import numpy as np

from harness.logs import ExplainLog, LineageLog, SummaryLog, TensorBoardLog, picture

TRIALS = {
    "base": (0.01, 32, "SGD"),
    "adam": (0.001, 32, "Adam"),
    "adam-large": (0.003, 256, "Adam"),
    "momentum": (0.03, 64, "Momentum"),
    "slow": (0.0001, 128, "SGD"),
    "wide": (1.0, 64, "SGD"),
}
PIPELINE = {
    "op_type": "Batch",
    "batch_size": 32,
    "drop_remainder": True,
    "children": [
        {
            "op_type": "Map",
            "num_parallel_workers": 4,
            "operations": [
                {"tensor_op_name": "Resize", "interpolation": "linear"},
                {"tensor_op_name": "Rescale", "rescale": 1 / 255, "shift": 0.0},
                {"tensor_op_name": "HWC2CHW"},
            ],
            "children": [{"op_type": "MnistDataset", "dataset_dir": "data/<b>train</b>", "shuffle": True}],
        }
    ],
}


def write_sweep(logdir, steps=2000):
    """Each trial's loss falls with noise. That of `wide` is NaN from step 501."""
    random, at = np.random.default_rng(0), np.arange(steps)
    for name, (rate, batch_size, optimizer) in TRIALS.items():
        trend = 0.1 + 2.2 / (1 + at * np.sqrt(rate) / 8)
        loss = trend * random.lognormal(0, 0.6 / np.sqrt(batch_size), steps)
        if name == "wide":
            loss[440:500] *= np.linspace(1, 6, 60)
            loss[500:] = np.nan
        log = TensorBoardLog(logdir / name).hparams(
            lr=rate, batch_size=batch_size, optimizer=optimizer, seed=1
        )
        log.curves({"loss": loss, "grad_norm": np.sqrt(loss) * random.lognormal(0, 0.1, steps)})
        log.scalars("accuracy", {step: np.exp(-trend[step - 1]) for step in range(100, steps + 1, 100)})
        log.scalars("lr", {step: rate * 0.5 ** (step // 500) for step in range(1, steps, 20)})


def _blob(x, y, radius, size=64):
    rows, columns = np.mgrid[:size, :size]
    return np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / radius**2)


def _photo(x, y):
    return np.array([40, 90, 70]) + _blob(x, y, 12)[..., None] * [210, 110, 20]


def write_everything(folder):
    """The tensor has one NaN, at [1, 21, 37]."""
    random, log = np.random.default_rng(1), SummaryLog(folder)
    log.curves({"loss": 2 / np.sqrt(np.arange(1, 301))})
    for step in range(10, 301, 10):
        log.histogram("fc1.weight", step, random.normal(step / 600, 0.2 + step / 900, 5000))
        log.histogram("fc1.bias", step, random.normal(0, 1, 5000) + random.choice([-1, 1], 5000) * step / 120)
    for step in 100, 200, 300:
        weight = np.sin(np.arange(2 * 40 * 60).reshape(2, 40, 60) / 9) * step / 100
        weight[1, 21, 37] = np.nan
        log.tensor("fc1.weight", step, weight).image("input", step, _photo(step / 6, 30))
    log.chain(
        (f"Default/fc{layer}-Dense", kind) for layer in (1, 2) for kind in ("MatMul", "BiasAdd", "ReLU")
    )
    x, y = np.meshgrid(np.linspace(-1, 1, 30), np.linspace(-1, 1, 30))
    surface = x, y, 0.1 + (x - 0.4) ** 2 + 2 * (y - 0.3 * np.sin(3 * x)) ** 2
    path = [-0.8, -0.5, -0.1, 0.4], [-0.8, -0.35, -0.1, 0.28], [2.7, 0.92, 0.35, 0.1]
    log.landscape("landscape_1_4", surface, path, [1, 2, 3, 4]).landscape(
        "landscape_final", surface, path, []
    )
    LineageLog(folder).pipeline(**PIPELINE).train(learning_rate=0.01, loss=0.115).evaluation(accuracy=0.98)
    TensorBoardLog(folder).text("notes", 1, "first").text(
        "notes", 2, "<img src=x onerror=alert(1)> **second**"
    )


def write_explanations(folder):
    """Fifteen samples. Each third one is a dog that is taken for a cat."""
    log = ExplainLog(folder).labels(["cat", "dog"], ["Gradient", "GradCAM"], ["Localization", "Faithfulness"])
    for number in range(15):
        x, y, truth = 14 + 2 * number, 45 - 2 * number, int(number % 3 == 0)
        spreads = {"Gradient": 7, "GradCAM": 18}
        maps = {
            (name, label): picture(255 * _blob(x, y, spread))
            for name, spread in spreads.items()
            for label in (0, 1)
        }
        confidences = {0: 0.6 + number / 50} | ({1: 0.2} if truth else {})
        layers = [(0.9, [[x - 14, y - 14, 28, 28]]), (0.7, [[x - 7, y - 7, 14, 14]])]
        log.sample(number, picture(_photo(x, y), "JPEG"), truth, confidences, maps, layers)
    for explainer, scores in {"Gradient": [0.4, 0.2], "GradCAM": [0.9, 0.7]}.items():
        log.score(explainer, "Localization", scores).score(explainer, "Faithfulness", np.sqrt(scores))
