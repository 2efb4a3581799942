"""Each kind of silent fault is named in several spellings, and its look-alikes are left alone."""

import importlib
import pkgutil

import pytest
import torch

import stepscope
from training import silent
from training.parts import jobs_of

pytestmark = [pytest.mark.client, pytest.mark.filterwarnings("ignore:.*(fork|worker)")]

MODULES = [
    importlib.import_module(f"{silent.__name__}.{each.name}")
    for each in pkgutil.iter_modules(silent.__path__)
]
JOBS = [job for module in MODULES for job in jobs_of(module)]


def name_of(job):
    return f"{job.__module__.rpartition('.')[2]}.{job.__name__}"


@pytest.mark.parametrize("job", [job for job in JOBS if hasattr(job, "truth")], ids=name_of)
def test_the_cause_is_named_and_nothing_else(job, seeded, nowhere, capsys):
    with stepscope.attach(address=nowhere) as attachment:
        seeded(job)
    alarms, truth = [finding for finding in attachment.findings if finding.level != "note"], job.truth
    assert [(each.kind, each.level, each.step) for each in alarms] == [(truth.kind, truth.level, truth.step)]
    (finding,) = alarms
    assert [word for word in truth.words if word not in f"{finding.name} {finding.message}"] == [], str(
        finding
    )
    assert finding.line and finding.advice
    assert not truth.line or truth.line in (finding.line, *(place["line"] for place in finding.related))
    assert "error of its own" not in capsys.readouterr().err


@pytest.mark.parametrize("job", [job for job in JOBS if not hasattr(job, "truth")], ids=name_of)
def test_a_look_alike_is_left_alone(job, seeded, nowhere, capsys):
    plain = seeded(job)
    with stepscope.attach(address=nowhere) as attachment:
        watched = seeded(job)
    assert all(torch.equal(*pair) for pair in zip(plain, watched, strict=True))
    assert capsys.readouterr().err.splitlines()[1:] == [], "only the absent server is spoken of"
    assert {str(finding.level) for finding in attachment.findings} <= {"note"}
