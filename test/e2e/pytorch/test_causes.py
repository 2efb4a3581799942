"""A finding names the cause that the values show, at its line, and says what to do about it."""

import contextlib

import pytest

import stepscope
from training import explained
from training.parts import jobs_of

pytestmark = pytest.mark.client


@pytest.mark.parametrize("job", jobs_of(explained), ids=lambda job: job.__name__)
def test_cause_and_advice(job, seeded, nowhere, capsys):
    truth = job.truth
    ending = (
        pytest.raises((RuntimeError, IndexError, ValueError)) if truth.raises else contextlib.nullcontext()
    )
    with ending, stepscope.attach(address=nowhere) as attachment:
        seeded(job)
    first = next(finding for finding in attachment.findings if finding.level == truth.level)
    assert (first.kind, first.step, first.line) == (truth.kind, truth.step, truth.line or first.line), str(
        first
    )
    assert [
        word for word in truth.words if word not in f"{first.headline} {first.detail} {first.advice}"
    ] == []
    assert "error of its own" not in capsys.readouterr().err
