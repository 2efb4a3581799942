import math

import numpy as np
import pytest

from stepscope.debugger.conditions import Condition, Subject, Watchpoint, check, evaluate
from stepscope.graph.arrays import Array, Statistics

INF, NAN = math.inf, math.nan


def verdict(condition, values, previous=None, dtype="float64", **params):
    previous = None if previous is None else np.array(previous, dtype)
    return evaluate(Watchpoint(1, condition, params), Subject(np.array(values, dtype), previous))


@pytest.mark.parametrize(
    ("condition", "values", "name", "limit", "held", "actual"),
    [
        (Condition.TOO_LARGE, [1, -7, 3], "max_gt", 3, False, 3),
        (Condition.TOO_LARGE, [1, -7, 3], "min_gt", -8, True, -7),
        (Condition.TOO_LARGE, [1, -7, 3], "mean_gt", -2, True, -1),
        (Condition.TOO_LARGE, [1.5e308, 1.5e308], "abs_mean_gt", 1e308, True, 1.5e308),
        (Condition.TOO_SMALL, [2, -4], "abs_mean_lt", 3, False, 3),
        (Condition.ALL_ZERO, [0, -0.0, 1, 1], "zero_percentage_ge", 50, True, 50),
        (Condition.RANGE, [-2, 5], "max_min_lt", 8, True, 7),
        (Condition.INITIALIZATION, [0.25, 4], "min_lt", 0.5, True, 0.25),
    ],
)
def test_measures(condition, values, name, limit, held, actual):
    got = verdict(condition, values, **{name: limit})
    assert (got.hit, got.error_code, got.measures) == (held, 0, {name: (held, actual)})


def test_limits_stay_double():
    assert verdict(Condition.TOO_LARGE, [0.1], dtype="float32", max_gt=0.1).hit


def test_a_range_may_be_open_and_a_parameter_absent():
    got = verdict(
        Condition.RANGE, [1, 2, 3, 4], range_start_inclusive=2, range_percentage_gt=70, max_min_gt=None
    )
    assert got.measures == {"range_percentage_gt": (True, 75)}


@pytest.mark.parametrize(("values", "code"), [([NAN, 1], 1), ([-INF, 1], 2), ([NAN, INF], 3)])
def test_values_that_are_not_finite_are_an_error_except_to_overflow(values, code):
    got = verdict(Condition.TOO_LARGE, values, max_gt=0)
    assert (got.hit, got.error_code, got.measures) == (False, code, {})
    got = verdict(Condition.OVERFLOW, values)
    assert (got.hit, got.error_code) == (True, 0)


def test_changes():
    got = verdict(Condition.CHANGE_TOO_LARGE, [3, 1], [2, 2], abs_mean_update_ratio_gt=0.4)
    assert got.measures == {"abs_mean_update_ratio_gt": (True, 1 / (2 + 1e-9))}
    assert verdict(Condition.NOT_CHANGED, [1.000001], [1]).hit
    assert not verdict(Condition.NOT_CHANGED, [1.000001], [1], rtol=0).hit
    assert not verdict(Condition.NOT_CHANGED, [1, 1], [1]).hit
    assert verdict(Condition.NOT_CHANGED, [1]).error_code == 4


def test_each_watched_copy_of_a_parameter_is_hit():
    watchpoint = Watchpoint(1, Condition.OVERFLOW, {}, parameters={"w": ["a/w", "b/w"]})
    assert [hit.node for hit in check([watchpoint], "w", 0, Subject(np.array([NAN])))] == ["a/w", "b/w"]
    assert not list(check([watchpoint], "other", 0, Subject(np.array([NAN]))))


@pytest.mark.parametrize("dtype", ["float16", "float32", "int8", "uint64", "bool"])
def test_statistics_of_many_pieces_agree_with_numpy(dtype):
    values = np.random.default_rng(1).integers(0 if dtype == "uint64" else -3, 4, 600_001).astype(dtype)
    if values.dtype.kind == "f":
        values[[5, 300_000, 600_000]] = NAN, INF, -INF
    finite = values[np.isfinite(values)].astype(float)
    got = Statistics.of(values)
    assert (got.min_value, got.max_value) == (finite.min(), finite.max())
    assert got.avg_value == pytest.approx(finite.mean())
    assert (got.neg_zero_count, got.zero_count) == ((finite < 0).sum(), (finite == 0).sum())
    assert got.nan_count == got.pos_inf_count == got.neg_inf_count == (values.dtype.kind == "f")


def test_arrays_travel_little_endian_and_row_major():
    assert Array.of(np.array([[1, 2], [3, 4]], ">i2").T).content().tobytes() == b"\1\0\3\0\2\0\4\0"
    assert Array.of(np.array([1 + 2j], "complex64")).values.tolist() == [[1, 2]]
    assert Array(np.array([1.5], "float32"), "bfloat16").content().tobytes() == b"\xc0\x3f"
