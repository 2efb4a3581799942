"""A saved step takes the place of another run's first. test_stop.py has the command around that."""

import dataclasses
import functools
import json
import random
import sys

import pytest
import torch
from torch import nn

from harness.server import ROOT
from stepscope.attachment import Attachment
from stepscope.history.folder import Place
from stepscope.monitor import Terminated
from stepscope.settings import Settings
from training import fixable, late
from training.parts import CLASSES, FEATURES, Apply, jobs_of, mlp, train

pytestmark = pytest.mark.client


class Bench:
    """Runs jobs in this process, each from other random numbers."""

    def __init__(self, folder, address):
        self.folder, self._runs = folder, 0
        self._settings = Settings.resolve("job", address, on_hit="exit")

    def _run(self, job, **settings):
        self._runs += 1
        torch.manual_seed(self._runs), random.seed(self._runs)
        with Attachment(dataclasses.replace(self._settings, **settings), None, is_late=False) as attachment:
            status = attachment._watcher._hooks.loop.monitor.status
            try:
                job()
            except Terminated:
                pass
            except IndexError:
                sys.excepthook(*sys.exc_info())
        assert "gap" not in status.fields
        return [each for each in attachment.findings if each.level == "error"], status

    def fail(self, job, size=1 << 30):
        errors, _ = self._run(job, history=Place(str(self.folder / "history"), size))
        (self.saved,) = self.folder.glob("history/*/step/reproduction")
        return errors[0]

    @property
    def record(self):
        return json.loads((self.saved / "rank_0/step.json").read_text())

    def reproduce(self, job):
        errors, status = self._run(job, history=Place("", 0), reproduce=str(self.saved))
        self.steps, self.told = status.steps, status.fields["reproduction"]
        self.remarks = " ".join(self.told["remarks"])
        return errors


@pytest.fixture
def bench(tmp_path, server):
    return Bench(tmp_path, f"127.0.0.1:{server.debugger_port}")


def check_fault_and_fix(bench, job, step):
    original = bench.fail(functools.partial(job, fix=False))
    assert original.step == step
    again = bench.reproduce(functools.partial(job, fix=False))
    assert again, bench.remarks
    if job is fixable.written_into_the_batch_at_that_step:  # by a line that a first step does not run
        assert "input" in again[0].headline and "hold NaN" in bench.remarks
    else:  # the detail quotes the values
        assert original.message.startswith(again[0].message), "only the original knows the sample's index"
        assert again[0].line == original.line
    assert bench.reproduce(functools.partial(job, fix=True)) == []
    assert bench.told["has_begun"] and not bench.told["is_in_doubt"], bench.remarks


@pytest.mark.parametrize("job", jobs_of(fixable), ids=lambda job: job.__name__)
def test_the_fault_comes_back_and_its_fix_is_accepted(job, bench):
    check_fault_and_fix(bench, job, fixable.BAD_STEP)
    assert bench.steps == {
        fixable.after_a_trial_call_of_the_model: 2,
        fixable.mended_by_dropping_the_batch: 3,
    }.get(job, 1)


@pytest.mark.parametrize(
    ("job", "library"), [(late.hugging_face_trainer, "transformers"), (late.lightning_trainer, "lightning")]
)
def test_step_300_of_a_trainer(job, library, bench):
    pytest.importorskip(library)
    check_fault_and_fix(bench, functools.partial(job, str(bench.folder)), late.BAD_STEP)
    assert bench.steps == 1


def rooted(model):
    return train(model, lambda step, x, y: (model(x).abs() - 99.0 * (step == 3)).sqrt().mean())


def test_a_changed_model_gets_the_weights_that_fit(bench):
    bench.fail(lambda: rooted(mlp()))
    wider = nn.Sequential(nn.Linear(FEATURES, 12), nn.LayerNorm(12), nn.Linear(12, CLASSES + 1))
    assert bench.reproduce(lambda: rooted(wider))
    assert "1.weight and 1.bias are new; 2.weight and 2.bias are of another shape" in bench.remarks
    bench.reproduce(lambda: train(nn.Linear(FEATURES, CLASSES)))
    assert "none of the saved weights fit" in bench.remarks and bench.told["is_in_doubt"]


def test_weights_that_do_not_fit_the_history(bench, tmp_path):
    def job():
        rooted(nn.Sequential(nn.Linear(FEATURES, 40_000), nn.Linear(40_000, CLASSES)))

    bench.fail(job, size=4 << 20)
    assert bench.reproduce(job) and bench.told["is_in_doubt"]
    assert "The weights take 1.53 MiB and did not fit" in bench.remarks
    advised = int(bench.remarks.partition("--history-size ")[2].partition("M")[0])
    bench.folder = tmp_path / "larger"
    bench.fail(job, size=advised << 20)
    assert bench.record["gaps"] == []


@pytest.mark.parametrize("is_same", [True, False])
def test_frozen_weights_that_do_not_fit_are_compared(is_same, bench):
    def job(seed):
        base = nn.Linear(FEATURES, 50_000).requires_grad_(False)
        for each in base.parameters():
            each.uniform_(generator=torch.Generator().manual_seed(seed))
        rooted(nn.Sequential(base, Apply(lambda x: x[:, :FEATURES].tanh()), mlp()))

    bench.fail(lambda: job(1), size=4 << 20)
    assert bench.reproduce(lambda: job(1 if is_same else 2))
    assert (
        ("today's differ: 0.weight and 0.bias" in bench.remarks) == bench.told["is_in_doubt"] == (not is_same)
    )


def test_weights_that_an_earlier_update_spoiled_are_an_obstacle(bench):
    def job():
        model = mlp().half()
        train(
            model, lambda step, x, y: 0 * model(x.half()).float().mean(), torch.optim.Adam(model.parameters())
        )

    bench.fail(job)
    assert "the fault came before it" in bench.record["obstacle"]


@pytest.mark.parametrize(
    "stored", sorted(ROOT.glob("test/stored/*/reproduction")), ids=lambda it: it.parent.name
)
def test_what_a_release_stored(stored, bench):
    bench.saved = stored
    (error,) = bench.reproduce(lambda: fixable.in_the_model(False))
    assert "Inf (the first at [3, 0])" in error.detail and not bench.told["is_in_doubt"]


def test_shards_need_as_many_ranks(bench):
    bench.fail(lambda: rooted(mlp()))
    (bench.saved / "rank_0/step.json").write_text(
        json.dumps({**bench.record, "is_sharded": True, "world_size": 2})
    )
    bench.reproduce(lambda: rooted(mlp()))
    assert "sharded over 2 ranks" in bench.remarks and bench.told["is_in_doubt"]


def test_what_is_saved_is_plain_data_for_its_owner(bench):
    bench.fail(lambda: fixable.in_the_model(False))
    modes = {path.name: path.stat().st_mode & 0o777 for path in (bench.saved / "rank_0").iterdir()}
    assert modes == {"step.json": 0o600, "tensors.bin": 0o600}
    json.loads((bench.saved / "rank_0/step.json").read_text(), parse_constant=pytest.fail)
