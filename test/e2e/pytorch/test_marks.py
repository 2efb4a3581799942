"""A job cannot tell that it is watched, not even while a finding is being explained."""

import collections
import concurrent.futures
import logging
import random
import threading
import weakref

import pytest
import torch
import torch.nn.functional as F
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import FlopCounterMode

import stepscope
from harness.jobs import Driver, address_of
from harness.server import until
from training import stalled
from training.parts import Apply, batch, jobs_of, mlp, train

pytestmark = pytest.mark.client


def ruin(model, steps=3):
    """A NaN at step 2, which is replayed."""
    return train(model, lambda step, x, y: (model(x).abs() - 9.0 * (step == 2)).sqrt().mean(), steps=steps)


def test_the_dictionary_of_locals_stays_whole(nowhere):
    def job():
        model, rate = mlp(), 0.1
        config = locals()
        train(model, steps=2)
        return config["rate"] == rate

    with stepscope.attach(address=nowhere):
        assert job()


def test_other_threads_keep_their_output_and_their_random_numbers(nowhere, capsys):
    draws = []

    def other():
        print("from another thread")
        draws.append((torch.rand(()).item(), random.random()))

    def layer(x):
        print("from forward")
        pool.submit(other).result()
        return F.dropout(x)

    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()  # a thread that the forward pass started would be a part of it
        with stepscope.attach(address=nowhere) as attachment:
            ruin(mlp(Apply(layer)))
    assert [finding.headline for finding in attachment.findings] == ["NaN first appears in sqrt"]
    printed = collections.Counter(capsys.readouterr().out.splitlines())
    assert printed == {"from forward": 3, "from another thread": 5}  # once to explain, and once to save
    assert [len(set(column)) for column in zip(*draws)] == [5, 5], "a number was drawn twice"


class _Counting:
    def count(self, func, types, args=(), kwargs=None):
        self.calls[getattr(func, "__name__", "")] += 1
        return func(*args, **(kwargs or {}))


class Functions(_Counting, TorchFunctionMode):
    __torch_function__ = _Counting.count


class Operators(_Counting, TorchDispatchMode):
    __torch_dispatch__ = _Counting.count


@pytest.mark.parametrize("job", [lambda: ruin(mlp()), stalled.stray_detach], ids=["replayed", "traced"])
@pytest.mark.parametrize("observer", [Functions, Operators, FlopCounterMode, torch.profiler.profile])
@pytest.mark.filterwarnings("ignore")
def test_the_jobs_own_observers_see_nothing_of_ours(observer, job, seeded, nowhere):
    def observed():
        mode = observer(display=False) if observer is FlopCounterMode else observer()
        mode.calls = collections.Counter()
        with mode:
            seeded(job)
        if observer is torch.profiler.profile:
            return {event.key: event.count for event in mode.key_averages() if event.key.startswith("aten::")}
        return mode.get_total_flops() if observer is FlopCounterMode else mode.calls

    observed()  # the first use imports things
    plain = observed()
    with stepscope.attach(address=nowhere) as attachment:
        assert observed() == plain
    assert len(attachment.findings) == 1


def test_a_teachers_outputs_are_not_kept_alive(nowhere):
    teacher, student = mlp(), mlp()
    with stepscope.attach(address=nowhere):
        for _ in range(3):
            x = batch()[0]
            with torch.no_grad():
                logits = teacher(x)
                labels = logits.argmax(1)
            kept = weakref.ref(logits)
            del logits
            loss = F.cross_entropy(student(x), labels)
            assert kept() is None
            loss.backward()


@pytest.mark.parametrize(
    "job", [job for job in jobs_of(stalled) if job.truth.level != "error"], ids=lambda job: job.__name__
)
def test_a_warning_is_explained_with_no_second_forward_pass(job, seeded, nowhere, monkeypatch):
    def counted(*args):
        calls.append(1)
        return forward(*args)

    calls, forward = [], torch.nn.Linear.forward
    monkeypatch.setattr(torch.nn.Linear, "forward", counted)
    seeded(job)
    alone, state = len(calls), torch.get_rng_state()
    with stepscope.attach(address=nowhere) as attachment:
        seeded(job)
    has_error = any(finding.level == "error" for finding in attachment.findings)
    assert len(calls) == 2 * alone or has_error
    assert torch.equal(torch.get_rng_state(), state)


def test_no_thread_and_no_log_record_of_ours_shows(server, caplog):
    threads = threading.enumerate()
    with caplog.at_level(logging.DEBUG), stepscope.attach(address=address_of(server)):
        train(mlp())
        until(lambda: Driver(server).get()["step"] == 12)
        assert threading.enumerate() == threads
    assert [record.name for record in caplog.records if not record.name.startswith("torch")] == []
