"""The viewers' arithmetic, run under Node on random input."""

import itertools
import random

import numpy as np
import pytest

from harness.web_logic import evaluate

pytestmark = pytest.mark.client


def pick(array, text):
    try:
        return eval(f"array{text}", {"array": array})
    except (IndexError, ValueError):
        return None


def test_slices_mean_what_they_do_in_numpy():
    chance, array = random.Random(1), np.arange(5 * 3 * 6).reshape(5, 3, 6)

    def item():
        parts = [chance.choice(["", str(chance.randint(-7, 7))]) for _ in range(chance.randint(2, 3))]
        return chance.choice([":".join(parts), ":".join(parts), str(chance.randint(-6, 5)), "..."])

    texts = [f"[{', '.join(item() for _ in range(chance.randint(1, 4)))}]" for _ in range(3000)]
    cases = [[text, array.shape] for text in texts]
    results = evaluate(
        "views/tensor/plane", "(text, shape) => m.formatSlice(m.parseSlice(text, shape), shape)", cases
    )
    assert sum(result is not None for result in results) > 300
    for text, result in zip(texts, results):
        wanted = pick(array, text)
        if wanted is None or wanted.ndim > 2 or not wanted.size:
            assert result is None, text
        else:
            assert np.array_equal(pick(array, result), wanted), (text, result)


@pytest.mark.parametrize("cyclic", [False, True])
def test_layers_never_overlap_and_edges_lead_down(cyclic):
    chance, cases = random.Random(2), []
    for count in range(2, 60, 3):
        sizes = [chance.randint(30, 300) for _ in range(2 * count)]
        pairs = [chance.sample(range(count), 2) for _ in range(chance.randint(0, 2 * count))]
        cases.append(
            [{"sizes": sizes, "edges": [end for pair in pairs for end in (pair if cyclic else sorted(pair))]}]
        )
    function = """(request) => {
        const layers = m.assignLayers(request);
        const { places, width, height } = m.layOutInLayers(request, layers);
        return [[...layers], [...places], [width, height]];
    }"""
    for (request,), (layers, places, whole) in zip(cases, evaluate("views/graph/layers", function, cases)):
        starts = np.reshape(places, (-1, 2))
        ends = starts + np.reshape(request["sizes"], (-1, 2))
        assert (starts >= 0).all() and (ends <= whole).all()
        for a, b in itertools.combinations(range(len(starts)), 2):
            assert (ends[a] <= starts[b]).any() or (ends[b] <= starts[a]).any()
        assert cyclic or all(layers[a] < layers[b] for a, b in np.reshape(request["edges"], (-1, 2)))


@pytest.mark.parametrize("scale", ["linearScale", "logScale"])
def test_ticks_are_in_range_and_tell_apart(scale):
    ranges = [
        [0.1, 1],
        [1e-30, 1e30],
        [0.999999, 1.000001],
        [3, 40],
        [1e-3, 2e-3],
        [1e300, 1.7e308],
        [1e6, 1e6 + 9],
    ]
    if scale == "linearScale":
        ranges += [[-1.7e308, 1.7e308], [-5e-9, 0]]
    function = f"(low, high) => m.{scale}([low, high], [0, 100]).ticks(6)"
    for (low, high), ticks in zip(ranges, evaluate("views/chart/scale", function, ranges)):
        assert 2 <= len({tick["text"] for tick in ticks}) == len(ticks) <= 8, ticks
        assert all(low <= tick["value"] <= high for tick in ticks), ticks
        assert all(float(tick["text"]) == pytest.approx(tick["value"]) for tick in ticks), ticks


def test_names_are_ordered_by_their_numbers():
    ordered = ["block0.2.bias", "block0.10.bias", "lr0.0003", "lr0.001", "lr0.01_b9", "lr0.01_b10", "lr0.25"]
    ordered += ["lr0.3", "lr3.0", "run9", "run10", "v1.9", "v1.10", "v10.9", "v10.10"]
    shuffled = random.Random(3).sample(ordered, len(ordered))
    assert evaluate("core/format", "(names) => names.sort(m.byName)", [[shuffled]]) == [ordered]


def test_only_values_far_from_the_rest_are_off_the_scale():
    falling = (2.3 * np.exp(-np.arange(500) / 10) + 1e-4).tolist()
    diverging = (2.3 * 1.5 ** np.arange(500)).tolist()
    whole = {
        "a loss that falls at once": [falling],
        "one run that learns, of three": [[0.1] * 99, [0.1] * 99, np.linspace(0.1, 1, 99).tolist()],
        "a run on another scale": [falling, falling, [1e6 * value for value in falling]],
        "rare events": [[0] * 99 + [5]],
        "nothing": [[], []],
    }
    cut = [[falling, diverging], [[*falling, 1e9]], [[*falling, -1e9], [], falling]]
    results = evaluate(
        "views/chart/outliers",
        "(c) => m.rangeWithoutOutliers(c) ?? 'whole'",
        [[c] for c in [*whole.values(), *cut]],
    )
    assert dict(zip(whole, results)) == dict.fromkeys(whole, "whole")
    for low, high in results[len(whole) :]:
        assert -3 < low <= min(falling) and max(falling) <= high < 8


def test_marks_keep_apart_and_the_rare_and_the_lonely_have_one():
    chance = random.Random(4)
    crowd = [[1, chance.uniform(0, 200), chance.uniform(0, 200)] for _ in range(2000)]
    rare, lonely = [0, 100, 100], [1, 290, 10]
    function = """(marks) => m
        .spaceOut(marks.map(([sign, x, y]) => ({ value: sign / 0, x, y })), { width: 300, height: 200 }, 14)
        .map(({ value, x, y }) => [Math.sign(value) || 0, x, y])"""
    (kept,) = evaluate("views/tensor/spacing", function, [[[*crowd, rare, lonely]]])
    assert rare in kept and lonely in kept and 10 < len(kept) < 40
    assert all(max(abs(a[1] - b[1]), abs(a[2] - b[2])) >= 14 for a, b in itertools.combinations(kept, 2))
