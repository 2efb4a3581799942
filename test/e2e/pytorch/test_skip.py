"""A job that skips its bad batches ends up exactly as one that never had them."""

import concurrent.futures
import dataclasses
import functools

import pytest
import torch

import stepscope
from harness.attached import attached
from harness.jobs import Driver, address_of
from harness.sabotage import sabotage
from stepscope.attachment import Attachment
from stepscope.settings import Settings
from training import guarded, late, spoiled
from training.parts import mlp, train

pytestmark = pytest.mark.client

STEPS = range(1, 12)
LOOPS = {
    "plain": {},
    "fused": {"make_optimizers": lambda weights: [torch.optim.Adam(weights, 0.01, fused=True)]},
    "two optimizers for one pass": {
        "make_optimizers": lambda weights: [
            torch.optim.SGD(weights[:2], 0.1, 0.9),
            torch.optim.Adam(weights[2:]),
        ]
    },
    "accumulation": {"micro_batches": 3},
    "closure": {"has_closure": True},
}


def skipping(server, job, **policy):
    settings = Settings.resolve("job", address_of(server), on_hit="skip")
    settings = dataclasses.replace(settings, policy=dataclasses.replace(settings.policy, **policy))
    with Attachment(settings, None, is_late=False) as attachment:
        try:
            result = job()
        except stepscope.Terminated:
            result = "ended"
    return result, [each for each in attachment.findings if each.level != "note"]


def without(bad_steps, **loop):
    return spoiled.fit((), [step for step in STEPS if step not in bad_steps], **loop)


@pytest.mark.parametrize("loop", LOOPS.values(), ids=LOOPS)
def test_unattended(loop, server, capsys):
    state, (finding,) = skipping(server, lambda: spoiled.fit((3, 4, 8, 11), STEPS, **loop))
    torch.testing.assert_close(state, without((3, 4, 8, 11), **loop), rtol=0, atol=0)
    assert (finding.level, finding.kind, finding.step, finding.count) == ("warning", "nan", 3, 4)
    assert "div" in finding.headline and finding.detail.endswith("The update was skipped.")
    assert capsys.readouterr().err.count("skipped the update of step") == 3


@pytest.mark.parametrize(
    ("job", "library"), [(late.hugging_face_trainer, "transformers"), (late.lightning_trainer, "lightning")]
)
def test_under_a_trainer(job, library, server, tmp_path):
    pytest.importorskip(library)
    state, findings = skipping(server, lambda: job(str(tmp_path), fix=False, bad_step=3))
    assert all(each.isfinite().all() for each in state)
    assert [(each.level, each.step, each.count) for each in findings] == [("warning", 3, 1)]


def test_a_run_of_skips_ends_the_job(server, capsys):
    assert skipping(server, lambda: spoiled.fit((2, 3, 4, 6, 7, 8), STEPS), max_skips=3)[0] != "ended"
    result, (finding,) = skipping(server, lambda: spoiled.fit((2, 3, 4, 5), STEPS), max_skips=3)
    assert (result, finding.level, finding.count) == ("ended", "error", 4)
    assert "the job was stopped at step 5" in capsys.readouterr().err


def test_running_statistics_start_afresh_if_the_first_step_is_bad(server):
    state, _ = skipping(server, lambda: spoiled.fit((1,), STEPS))
    torch.testing.assert_close(state[0]["norm.running_var"], without((1,))[0]["norm.running_var"])


def test_no_error_of_ours_while_skipping_reaches_the_job(server, monkeypatch):
    """test_guard.py cannot take this job, which does not do what it would do alone."""
    monkeypatch.delenv("STEPSCOPE_TRACEBACK")
    monkeypatch.setenv("STEPSCOPE_HISTORY_SIZE", "0")

    def run(victim=None):
        with sabotage(victim) as calls:
            assert len(skipping(server, lambda: spoiled.fit((2,), range(1, 4)))[0]) == 2
        return calls

    victims = [name for name in run() if name.startswith(("pytorch/skipping.py", "pytorch/buffers.py"))]
    assert len(victims) > 12
    for victim in victims:
        assert victim in run(victim)


def spoiled_by_the_optimizer():
    model = mlp().half()
    train(model, lambda step, x, y: 0 * model(x.half()).float().mean(), torch.optim.Adam(model.parameters()))


@pytest.mark.parametrize("job", [guarded.recovering, spoiled_by_the_optimizer])
def test_what_skipping_cannot_mend_ends_the_job(job, server):
    result, findings = skipping(server, job)
    assert result == "ended" and findings[-1].level == "error"


def test_an_exception_shows_its_frames_and_cannot_be_skipped(server):
    def job():
        with pytest.raises(SystemExit):
            guarded.raising()

    with attached(server, job, wait=False) as paused:
        inner, outer = paused.get("/variables")["frames"][:2]
        assert (inner["function"], inner["replayed"], outer["function"]) == ("<lambda>", False, "train")
        assert {"name": "step", "value": "2"} in inner["variables"]
        refusal = server.request("POST", f"/api/v1/sessions/{paused.driver.id}/run", {"skip": True})
        assert "an exception is ending the job" in refusal.json["error_msg"]


def test_each_bad_step_pauses_a_person_who_skips(server):
    def job():
        with stepscope.attach("job", address=address_of(server), on_hit="pause"):
            return spoiled.fit((3, 4), STEPS)

    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        future = pool.submit(job)
        driver = Driver(server, lambda: not future.done() or future.result())
        run = functools.partial(server.post, f"/api/v1/sessions/{driver.id}/run")
        try:
            assert driver.stopped()["step"] == 3
            run({"skip": True})
            assert driver.stopped()["step"] == 4
            run({"skip": True, "steps": 2})
            assert driver.stopped()["step"] == 6
            run({"skip": True})  # a sound update can be skipped too
            state = future.result()
        finally:
            server.stop()
    expected = without((3, 4, 6))
    torch.testing.assert_close(state[1], expected[1], rtol=0, atol=0)
    torch.testing.assert_close(state[0]["first.weight"], expected[0]["first.weight"], rtol=0, atol=0)
    assert state[0]["norm.running_var"].isfinite().all()
