"""Detectors on plain numbers, with no framework and no server."""

import math

import pytest

from stepscope import Finding, Level, detectors
from stepscope.detectors.exploding import Exploding
from stepscope.detectors.nonfinite import NonFinite
from stepscope.detectors.zero_gradient import ZeroGradient
from stepscope.finding_log import HEALTHY_STRETCH, MAX_FINDINGS, FindingLog, Policy
from stepscope.readings import Backward, Probe, Skip, Update, Weight


class Job:
    """One weight, whose gradient's norm is given for each step."""

    def __init__(self, detector):
        self.log = FindingLog(Policy(), detectors.kinds())
        self.detector, self.weight, self.steps = detector(self.log), Weight("w", (4, 4)), 0

    def step(self, norm, applied=None, is_skipped=False, scale=None):
        self.steps, self.weight.norm, probe = self.steps + 1, norm, Probe()
        probe.gradient_norm = lambda _: norm if applied is None else applied
        harmed = [] if math.isfinite(norm) else [self.weight]
        backward = Backward(self.steps, 1.0, [self.weight], probe, harmed, scale, may_overflow=bool(scale))
        self.detector.on_backward(backward)
        if is_skipped:
            self.detector.on_skip(Skip(backward, was_updated=False))
        else:
            self.detector.on_update(Update(self.steps, backward, [self.weight], is_finite=not harmed))

    def end(self):
        self.detector.on_end()
        return [(str(each.level), each.step, each.count) for each in self.log.findings]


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
    job = Job(Exploding)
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
    job = Job(NonFinite)
    for norm in norms:
        job.step(norm)
    assert job.end() == expected


@pytest.mark.parametrize(("factor", "expected"), [(0.5, []), (1, [("warning", 1, 12)])])
def test_skips_are_routine_while_the_loss_scale_falls(factor, expected):
    job = Job(NonFinite)
    for skip in range(12):
        job.step(math.inf, is_skipped=True, scale=2.0**24 * factor**skip)
    job.step(1.0)
    assert job.end() == expected


@pytest.mark.parametrize(("zeros", "expected"), [(3, []), (20, [("note", 2, 1)])])
def test_a_zero_gradient_with_no_known_cause_is_only_a_note(zeros, expected):
    job = Job(ZeroGradient)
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
