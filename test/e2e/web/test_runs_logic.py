"""The arithmetic and the words of the pages of runs, under Node."""

import numpy as np
import pytest

from harness.web_logic import evaluate

pytestmark = pytest.mark.client


def test_a_float32_is_given_with_the_digits_that_numpy_finds():
    values = np.random.default_rng(0).lognormal(0, 5, 500).astype("f4")
    values = values[values != np.round(values)]
    texts = evaluate("core/format", "m.formatExact", [[value] for value in values.tolist()])
    assert [float(text) for text in texts] == [float(str(value)) for value in values]


def test_ticks_of_large_steps_have_a_unit():
    ticks = "(high) => m.linearScale([0, high], [0, 1], 'step').ticks(8).map(({ text }) => text)[1]"
    assert evaluate("views/chart/scale", ticks, [[15e12], [15e9], [3e6], [3e4], [30]]) == [
        "2T",
        "2B",
        "0.5M",
        "5k",
        "5",
    ]


def test_a_mean_is_of_the_curves_that_reach_each_step():
    curves = [{"x": [0, 2, 4], "last": [0, 2, 4]}, {"x": [0, 1, 2], "last": [2, 9, "NaN"]}]
    [mean] = evaluate("views/chart/mean", "(curves) => m.meanOf(curves, [], 100)", [[curves]])
    assert [mean[key] for key in ("x", "last", "min", "max", "fault_x")] == [
        [0, 1, 2, 4],
        [1, 5, 2, 4],
        [0, 1, 2, 4],
        [2, 9, 2, 4],
        [None, None, 2, None],
    ]


def test_only_tables_are_taken_from_markdown():
    texts = ["a | b", "top\n|k|v|\n|-|:-:|\n|a\\|b||\n\nend", "```\n|k|\n|-|\n```"]
    assert evaluate("pages/run/markdown", "m.blocksOf", [[text] for text in texts]) == [
        [texts[0]],
        ["top", [["k", "v"], ["a|b", ""]], "\nend"],
        [texts[2]],
    ]
