"""The C extension gives what the Python beside it gives, and declines all else."""

import gc
import json
import math
import os
import random
import sys
import weakref

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import Tensor, nn

import stepscope
from harness import workloads
from harness.runs import run
from stepscope import speedups
from stepscope.pytorch import private, source
from stepscope.pytorch.model import Sampler
from stepscope.pytorch.observe import call_log, call_logger, reader
from stepscope.pytorch.observe.call_log import CallLog, Entry, Slot
from stepscope.pytorch.tensors import ATOMS

pytestmark = pytest.mark.client


class Subclass(Tensor):
    pass


# The call log


def inferred(a, _):
    with torch.inference_mode():
        return (a + 1).sum()


def in_autocast(a, b):
    with torch.autocast("cpu", torch.bfloat16):
        return (a @ b).float()


def on_a_device(a, b):
    with torch.device("cpu"):
        return a - b


CALLS = [
    *(torch.add, torch.maximum, Tensor.matmul, F.mse_loss, inferred, in_autocast, on_a_device),
    lambda a, _: a.tanh(),
    lambda a, _: a.detach(),
    lambda a, _: a.T,
    lambda a, _: a.clone().mul_(2),
    lambda a, _: a + torch.randn(4, 4),
    lambda a, _: a.softmax(dim=1),
    lambda a, _: a.sort(1).values,
    lambda a, _: a[np.arange(4)][:, [3, 2, 1, 0]],
    lambda a, _: torch.stack(a.unbind()),
    lambda a, _: a.as_subclass(Subclass).cos().as_subclass(Tensor),
    lambda a, _: a.detach().to_sparse().abs().to_dense(),
    lambda a, b: torch.cat([a, b])[2:6],
    lambda a, b: a.clamp(min=b),
    lambda a, b: torch.where(a > 0, a, b),
]


def describe(value):
    if isinstance(value, (Entry, Slot)):
        return {name: describe(getattr(value, name)) for name in type(value).__slots__}
    if isinstance(value, (list, tuple)):
        return type(value), [*map(describe, value)]
    if isinstance(value, dict):
        return {key: describe(item) for key, item in value.items()}
    if isinstance(value, weakref.ref):
        return "weak", describe(value())
    if isinstance(value, Tensor):
        return type(value), repr(value.detach().to_dense().tolist())
    if isinstance(value, range):
        return len(value)
    return repr(value) if type(value) in ATOMS else getattr(value, "__name__", type(value))


def logs_of_a_random_job(seed, nowhere):
    """The log as it is before each backward pass."""
    choose, logs = random.Random(seed).choice, []
    torch.manual_seed(seed)
    model, teacher, scale = nn.Linear(4, 4), nn.Linear(4, 4), nn.Parameter(torch.ones(4, 4))
    with stepscope.attach(address=nowhere):
        logger, data = call_logger.current.logger, [torch.ones(4, 4)]
        for _ in range(4):
            with torch.no_grad():
                data.append(teacher(choose(data)))
            values = [*data, scale, model(choose(data))]
            for _ in range(150):
                with torch.set_grad_enabled(choose([True, True, False])):
                    result = choose(CALLS)(choose(values), choose(values))
                if result.shape == (4, 4) and (result.grad_fn or not result.requires_grad):
                    values.append(result)
            data.append(choose(values).detach())
            with private.without_function_modes():
                log = logger.log
                logs.append(describe([log._entries, log._load, log.serial]))
            values[len(data)].sum().backward()
    return logs


@pytest.mark.parametrize("seed", range(4))
def test_it_logs_what_python_would(seed, nowhere, monkeypatch):
    outcomes, logs = [], []

    def counted(*call):
        entry = call_log.add_ordinary(*call)
        outcomes.append(entry is not None)
        return entry

    monkeypatch.setitem(source._roles, counted.__code__.co_filename, source._HIDDEN)
    for add in (None, None, counted):  # the first only gets to know the functions
        monkeypatch.setattr(call_logger, "add_ordinary", add)
        logs.append(logs_of_a_random_job(seed, nowhere))
    assert logs[2] == logs[1]
    assert len(outcomes) / 2 < sum(outcomes) < len(outcomes)


def test_an_entry_has_the_lines_that_python_would_choose():
    def inner(depth):
        if depth:
            return json.loads("[1]", parse_int=lambda _: inner(depth - 1))[0]  # through a package's frames
        x, log = torch.ones(2), CallLog()
        return call_log.add_ordinary(log, torch.neg, (x,), {}, -x, 0).site, source.stack(), source._stack()

    for depth in range(5):
        site, chosen, expected = inner(depth)
        assert site == chosen == expected != ()
    assert source.stack is not source._stack


def usual_change(count):
    """From one call to the next. A leak shows in each, unlike a cache that fills or a thread that ends."""
    return np.median(np.diff([count() for _ in range(6)], axis=0), axis=0)


def test_it_keeps_nothing_that_the_log_has_let_go():
    weight, kept = nn.Parameter(torch.ones(2)), []

    def churn():
        log = CallLog()
        for _ in range(300):
            x = torch.ones(2)
            kept[:] = weakref.ref(x), weakref.ref(y := x * weight)
            assert call_log.add_ordinary(log, torch.mul, (x, [weight, 1]), {}, y, 0)
            assert not call_log.add_ordinary(log, torch.mul, (x, y.cos()), {}, y, 0)
            assert reader.read({}, [x], True).scalars == [2]
            assert reader.norms_of([x, None]) == pytest.approx(reader.norms_of([x.double(), None]))
        del log, x, y
        gc.collect()
        return sys.getallocatedblocks(), sys.getrefcount(weight), sys.getrefcount(None), sys.getrefcount(True)

    assert max(abs(usual_change(churn))) < 100
    assert [each() for each in kept] == [None, None]


def test_watched_steps_give_up_no_reference_that_they_do_not_own(nowhere):
    """A week of them would otherwise free None, which ends a Python before 3.12."""

    def counts():
        for _ in range(200):
            job.step()
        gc.collect()
        return [sys.getrefcount(each) for each in (None, True, False, (), Tensor, torch.float32)]

    job = workloads.mlp()
    with stepscope.attach(address=nowhere):
        assert min(usual_change(counts)) > -100


def test_an_error_inside_it_leaves_the_job_alone(nowhere, monkeypatch, capsys):
    x = torch.ones(2)
    with stepscope.attach(address=nowhere):
        x.neg()
        monkeypatch.delattr(call_logger.current.logger.log, "_passes")
        assert x.neg().tolist() == [-1, -1]
    assert "(AttributeError" in capsys.readouterr().err


# Reading memory

SIZES = [0, 1, 15, 16, 17, 1023, 1024, 1041, 300_000]


@pytest.mark.parametrize("size", SIZES)
def test_norms_are_those_of_pytorch(size):
    tensor = torch.randn(size + 3, generator=torch.Generator().manual_seed(size))[3:]
    assert reader._norms_in_memory([tensor, None]) == [
        pytest.approx(tensor.double().norm().item(), rel=1e-6),
        None,
    ]


@pytest.mark.parametrize("size", SIZES[1:])
@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf, -1e30])
def test_one_odd_element_shows_wherever_it_is(size, value):
    for place in {0, size // 2, size - 1}:
        tensor = torch.zeros(size)
        tensor[place] = value
        assert reader.norms_of([tensor]) == [pytest.approx(abs(value), nan_ok=True)]


def freed(offset):
    tensor = torch.ones(1 << 20)[offset:]
    tensor.untyped_storage().resize_(0)
    return tensor


UNREADABLE = {
    "double": lambda: torch.ones(4, dtype=torch.float64),
    "half": lambda: torch.ones(4, dtype=torch.float16),
    "sparse": lambda: torch.ones(4).to_sparse(),
    "mkldnn": lambda: torch.ones(4).to_mkldnn(),
    "nested": lambda: torch.nested.nested_tensor([torch.ones(2), torch.ones(3)]),
    "meta": lambda: torch.ones(4, device="meta"),
    "subclass": lambda: torch.ones(4).as_subclass(Subclass),
    "transposed": lambda: torch.ones(2, 3).T,
    "expanded": lambda: torch.ones(1).expand(1 << 30),
    "without memory": lambda: torch._efficientzerotensor(4),
    "freed": lambda: freed(0),
    "freed, with an offset": lambda: freed((1 << 20) - 4),
    "no tensor": lambda: 1.0,
}


@pytest.mark.filterwarnings("ignore:The PyTorch API of nested")
@pytest.mark.parametrize("kind", UNREADABLE)
def test_other_tensors_are_left_to_pytorch(kind):
    tensors = [torch.ones(2), UNREADABLE[kind]()]
    assert (reader._norms_in_memory(tensors), reader._samples_in_memory(tensors)) == (None, None)


def test_both_ways_give_the_same_samples():
    weights = [torch.randn(shape) for shape in [(), (0,), (3,), (100, 37), (4, 3, 5, 5)]]
    weights[-1] = weights[-1].to(memory_format=torch.channels_last)
    given = (
        [torch.tensor(1.5), torch.tensor([2.0, 0.25])],
        [],
        dict(enumerate(Sampler(it).sample for it in weights)),
    )
    assert reader._read_memory(*given) == reader._read_by_operators(*given)
    assert reader._read([torch.tensor(2j).conj().imag], [], {}).scalars == [-2]


# Loading

JOB = """
import sys, torch
model = torch.nn.Linear(2, 2)
optimizer = torch.optim.SGD(model.parameters(), 0.1)
for step in range(9):
    (model(torch.ones(2)) * (step < 8)).abs().sqrt().sum().backward()
    optimizer.step()
    optimizer.zero_grad()
print("stepscope._speedups" in sys.modules)
"""


def test_run_brings_it_and_finds_the_same_without_it(tmp_path):
    outcomes = []
    for is_pure in "01":
        (tmp_path / "job.py").write_text(JOB)
        environment = {**os.environ, "STEPSCOPE_PURE_PYTHON": is_pure}
        outcome = run(tmp_path, [], sys.executable, "job.py", env=environment)
        outcomes.append((outcome.out.strip(), [(each["kind"], each["line"]) for each in outcome.findings]))
    assert outcomes == [("True", [("inf", 6)]), ("False", [("inf", 6)])]


@pytest.mark.parametrize(("name", "value"), [("abiflags", "t"), ("version_info", (3, 9))])
def test_it_is_not_loaded_where_the_stable_abi_does_not_hold(name, value, monkeypatch):
    assert speedups._load() is not None
    with monkeypatch.context() as patch:
        patch.setattr(sys, name, value)
        loaded = speedups._load()
    assert loaded is None
