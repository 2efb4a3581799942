"""Detectors on plain numbers, with no framework and no server."""

import math

import pytest

from harness.readings import Job
from stepscope import Finding, Level, detectors
from stepscope.finding_log import HEALTHY_STRETCH, MAX_FINDINGS, FindingLog, Policy
from stepscope.readings import (
    Clipping,
    Comparison,
    Dropped,
    Epoch,
    Evaluation,
    Leftovers,
    Load,
    Metric,
    Mode,
    Outlier,
    Probe,
    Replica,
    Retention,
    Schedule,
    Training,
)


@pytest.mark.parametrize(
    ("norms", "applied", "expected"),
    [
        ([1, 2, 1, 50, 1], None, []),
        ([1, 2, 1, 1e4, 1], None, [("warning", 4, 1)]),
        ([1, 2, 1, 1e4, 1e4, 1], 1.0, []),
        ([1, 2, 1, 1e4, 1e4, 1e4], 1.0, [("warning", 4, 1)]),
        ([1, 1, 30, 300, 3000], None, [("warning", 3, 1)]),
        ([1e-9, 1e-9, 1.0, 5.0], None, []),
    ],
)
def test_exploding(norms, applied, expected):
    job = Job("exploding")
    for norm in norms:
        job.step(norm, applied)
    assert job.end() == expected


@pytest.mark.parametrize(
    ("norms", "expected"),
    [
        ([1, math.nan, math.nan, math.nan], [("error", 2, 3)]),
        ([1, math.nan, 1, 1], [("warning", 2, 1)]),
        ([math.inf, 1, 1, 1, math.nan], [("warning", 1, 1), ("error", 5, 1)]),
    ],
)
def test_a_nan_stands_until_the_job_recovers(norms, expected):
    job = Job("nan", "inf")
    for norm in norms:
        job.step(norm)
    assert job.end() == expected


@pytest.mark.parametrize(("factor", "expected"), [(0.5, []), (1, [("warning", 1, 12)])])
def test_skips_are_routine_while_the_loss_scale_falls(factor, expected):
    job = Job("nan", "inf")
    for skip in range(12):
        job.step(math.inf, is_skipped=True, scale=2.0**24 * factor**skip)
    job.step(1.0)
    assert job.end() == expected


@pytest.mark.parametrize(("zeros", "expected"), [(3, []), (20, [("note", 2, 1)])])
def test_a_zero_gradient_with_no_known_cause_is_only_a_note(zeros, expected):
    job = Job("zero_gradient")
    for norm in [1.0] + [0.0] * zeros:
        job.step(norm)
    assert job.end() == expected


def test_a_fault_is_counted_and_told_afresh_after_a_healthy_stretch():
    log = FindingLog(Policy(), detectors.kinds())
    for step in (1, 2, 50, 51 + HEALTHY_STRETCH):
        log.add(Finding("nan", Level.WARNING, step, "w", ""))
    assert [(each.step, each.count) for each in log.findings] == [(1, 3), (51 + HEALTHY_STRETCH, 1)]


def test_many_warnings_leave_room_for_an_error():
    log = FindingLog(Policy(), detectors.kinds())
    for number in range(3 * MAX_FINDINGS):
        log.add(Finding("exploding", Level.WARNING, number, f"w{number}", ""))
    log.add(Finding("nan", Level.ERROR, 999, "w", ""))
    assert [each.kind for each in log.findings] == ["exploding"] * MAX_FINDINGS + ["nan"]
    assert sum(each.count for each in log.findings) == 3 * MAX_FINDINGS + 1


def test_a_symptom_is_folded_into_its_cause_whichever_comes_first():
    for order in (1, -1):
        log = FindingLog(Policy(), detectors.kinds())
        cause = Finding("stale_gradient", Level.WARNING, 2, "w", "")
        symptom = Finding("exploding", Level.WARNING, 40, "w", "", causes=("stale_gradient",))
        for finding in [cause, symptom][::order]:
            log.add(finding)
        assert (cause.level, symptom.level, symptom.evidence) == ("warning", "note", {"follows": cause.kind})


@pytest.mark.parametrize(("step", "levels"), [(30, ("warning", "note")), (3000, ("note", "warning"))])
def test_a_suspect_is_blamed_only_for_what_follows_soon(step, levels):
    log = FindingLog(Policy(), detectors.kinds())
    cause = log.add(Finding("input_scale", Level.NOTE, 1, "w", "", awaits_symptom=True))
    symptom = log.add(Finding("exploding", Level.WARNING, step, "w", "", causes=("input_scale",)))
    assert (cause.level, symptom.level) == levels


@pytest.mark.parametrize(
    ("passes", "expected"),
    [([True], [("warning", 2, 1)]), ([False], []), ([False, True, True], []), ([True, False], [])],
)
def test_stale_gradient(passes, expected):
    """For each backward pass of a step, whether it finds an old gradient."""
    job = Job("stale_gradient")
    for step in range(1, 7):
        for is_there in passes if step > 1 else ():
            job.tell(Leftovers(step, {job.weight: 1.0} if is_there else {}, ()))
        job.step()
    assert job.end() == expected


@pytest.mark.parametrize(
    ("modes", "was_evaluated", "expected"),
    [
        ("TTEEEE", True, [("warning", 3, 1)]),
        ("TTEEEE", False, [("note", 3, 1)]),
        ("EEEEEE", True, [("note", 1, 1)]),
        ("TEETEE", True, []),
    ],
)
def test_training_in_eval_mode(modes, was_evaluated, expected):
    job, mode = Job("wrong_mode"), Mode("Net", ["dropout"], was_evaluated=was_evaluated)
    for step, letter in enumerate(modes, 1):
        mode.is_training = letter == "T"
        job.tell(Training(step, [mode], ()))
    assert job.end() == expected


@pytest.mark.parametrize(
    ("steps", "repeats", "scored_at", "count"),
    [([50], False, (), 1), ([50], True, (), 0), ([50], False, None, 0), (range(2, 50), False, (), 0)],
)
def test_evaluation_in_training_mode(steps, repeats, scored_at, count):
    job, mode = Job("wrong_mode"), Mode("Net", ["dropout"])
    job.tell(Training(1, [mode], ()))
    for step in steps:
        job.tell(Evaluation(step, mode, 4, repeats, (), scored_at))
    assert len(job.end()) == count


@pytest.mark.parametrize(
    ("calls", "count"),
    [
        ([(1.0, False, 1)], 1),
        ([(1.0, True, 1)], 0),
        ([(1.0, True, 1), (1.0, False, 1)], 0),
        ([(math.inf, False, 1)], 0),
        ([(1.0, True, 65536)], 1),
        ([(65536.0, True, 65536)], 0),
    ],
)
def test_clipping(calls, count):
    job = Job("clipping")
    for step in range(1, 6):
        for call in calls:
            job.tell(Clipping(step, *call, ()))
        job.step()
    assert len(job.end()) == count


@pytest.mark.parametrize(
    ("rate_of", "is_per_batch", "steps", "expected"),
    [
        (lambda step: 0.1 ** (step // 7), True, 100, [("warning", 28, 1)]),
        (lambda step: 0.1 ** (step // 7), False, 100, []),
        (lambda step: 1 - step / 100, True, 100, []),
        (lambda step: min(step / 1000, 1), True, 100, []),
    ],
)
def test_a_rate_that_collapses(rate_of, is_per_batch, steps, expected):
    job = Job("learning_rate")
    job.optimizer.schedule = Schedule("StepLR", ())
    for step in range(1, steps + 1):
        job.optimizer.schedule.steps += is_per_batch
        job.step(rate=rate_of(step) * (1 + (step > 1) * 1e-6))
    assert job.end() == expected


@pytest.mark.parametrize(
    ("losses", "change", "expected"),
    [
        ([1, 30, 900, 27000], 5, [("warning", 1, 1)]),
        ([1, 4, 3] + [1] * 20, 5, [("warning", 1, 1)]),
        ([1, 4, 3] + [1] * 20, 0.01, []),
        ([1, 4, 3] + [0.2] * 50, 5, []),
        ([1, 30, 900, 27000] + [0.2] * 20, 5, [("note", 1, 1)]),
    ],
)
def test_a_rate_that_is_too_high(losses, change, expected):
    job = Job("learning_rate")
    job.probe.change = lambda _: change
    for loss in losses:
        job.step(loss=loss)
    assert job.end() == expected


@pytest.mark.parametrize(("loss", "value", "count"), [(50, -9999, 1), (50, 9, 0), (2, -9999, 0)])
def test_loss_spike(loss, value, count):
    job = Job("loss_spike")
    job.probe.outlier = lambda: Outlier(value, (3,), 4.0, "the targets", ())
    for each in [1] * 10 + [loss, 1]:
        job.step(loss=each)
    assert len(job.end()) == count


@pytest.mark.parametrize(
    ("first", "second", "count"),
    [
        ({}, {}, 1),
        ({}, {"order": 8}, 0),
        ({"shuffles": False}, {"shuffles": False}, 0),
        ({"draws": {"it": [5, 5]}}, {"order": 8}, 1),
        ({"draws": {"it": [5, 6]}}, {"order": 8, "draws": {"it": [5, 6]}}, 1),
        ({"draws": {"it": [5, 6]}}, {"order": 8, "draws": {"it": [7, 8]}}, 0),
        ({"batches": [1, 1, 2, 2]}, {"order": 8}, 1),
        ({"batches": [1, 1, 1, 1]}, {"order": 8}, 0),
    ],
)
def test_repeated_data(first, second, count):
    job, epoch = Job("repeated_data"), Epoch(4, 1, 10, True, 7, None, [1, 2, 3, 4], 2, {}, (), ())
    job.tell(epoch._replace(**first))
    job.tell(epoch._replace(**second))
    assert len(job.end()) == count


@pytest.mark.parametrize(
    ("replica", "name", "is_equal", "expected"),
    [
        ({}, "weights", False, ["warning"]),
        ({}, "weights", True, []),
        ({"is_unsynced": True}, "weights", False, ["note"]),
        ({"is_wrapped": False}, "weights", False, []),
        ({}, "outsiders", False, []),
        ({}, "batch", True, ["warning"]),
        ({"is_wrapped": False}, "batch", True, []),
    ],
)
def test_comparisons_of_ranks(replica, name, is_equal, expected):
    job = Job("rank_drift", "repeated_data")
    job.tell(Replica(True, False, False, ["head.weight"], (), (), ())._replace(**replica))
    job.tell(Comparison(name, 9 * is_equal, is_equal, 1, 9, 9, 1))
    assert [level for level, _, _ in job.end()] == expected


@pytest.mark.parametrize(
    ("missing", "offered", "unexpected", "count"),
    [(8, 8, 8, 1), (8, 0, 0, 1), (2, 8, 2, 0), (7, 1, 0, 0), (0, 99, 91, 0)],
)
def test_partial_checkpoint(missing, offered, unexpected, count):
    job, keys = Job("partial_checkpoint"), [f"layer{number}.weight" for number in range(8)]
    job.tell(Load(1, "Net", keys, keys[:missing], offered, ["other"] * unexpected, ()))
    job.step()
    assert len(job.end()) == count


def test_memory_growth_is_one_finding_for_all_that_is_kept():
    job = Job("memory_growth")
    for step, line in ((51, 21), (51, 22), (101, 21)):
        job.tell(Retention(step, step - 1, (("train.py", line),)))
    assert job.end() == [("warning", 1, 1)]
    assert [job.log.findings[0].line, job.log.findings[0].related[0]["line"]] == [21, 22]


@pytest.mark.parametrize(("every", "level"), [(5, "warning"), (90, "note")])
def test_dropped_losses(every, level):
    job = Job("nan")
    for step in range(1, 301):
        if step % every == 0:
            job.tell(Dropped(step, math.nan, (), (), None, None, Probe()))
        job.step()
    assert job.end() == [(level, every, 300 // every)]


@pytest.mark.parametrize(
    ("nans", "is_loss", "level"),
    [([1], True, "warning"), ([4, 4], False, "warning"), ([1, 1], False, "note"), ([4, 0], False, "note")],
)
def test_nan_in_an_evaluation(nans, is_loss, level):
    job = Job("nan")
    for count in nans:
        job.tell(Metric(9, count, 4, is_loss, (), None, Probe()))
    assert [each[0] for each in job.end()] == [level]
