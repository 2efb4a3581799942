"""Whatever happens to the server or to the debugger itself, the job trains on."""

import gc
import re
import signal
import sys
import threading
import warnings
import weakref

import pytest
import torch
import torch.nn.functional as F

import stepscope
from harness.jobs import Driver, address_of
from harness.server import until
from stepscope.pytorch.observe import reader
from training import nonfinite
from training.parts import FEATURES, Apply, batch, mlp, train

pytestmark = pytest.mark.client


def test_server_dies_and_comes_back(start_server, seeded, capsys):
    servers = [start_server()]

    def job(meddle):
        model = mlp()
        return train(model, lambda step, x, y: meddle(step) or F.cross_entropy(model(x), y), steps=10)

    def meddle(step):
        if step == 3:
            Driver(servers[0])
            servers[0].kill()
        if step == 6:
            servers.append(start_server("--debugger-port", servers[0].debugger_port))
            Driver(servers[1])

    plain = seeded(lambda: job(lambda step: None))
    with stepscope.attach(address=address_of(servers[0])):
        watched = seeded(lambda: job(meddle))
    assert all(torch.equal(*pair) for pair in zip(plain, watched, strict=True))
    (warning,) = capsys.readouterr().err.splitlines()
    assert warning.startswith("stepscope: lost the server")
    session = Driver(servers[1]).get()
    assert (session["step"], session["ended"]["reason"]) == (10, "done")


def test_an_error_of_ours_costs_one_warning(seeded, nowhere, capsys, monkeypatch):
    monkeypatch.delenv("STEPSCOPE_TRACEBACK")
    monkeypatch.setattr("stepscope.pytorch.observe.reader.read", lambda *_: 1 / 0)
    plain, call = seeded(lambda: train(mlp())), torch.nn.Module.__call__
    with stepscope.attach(address=nowhere):
        watched = seeded(lambda: train(mlp()))
        assert torch.nn.Module.__call__ is call
    assert not torch.overrides._get_current_function_mode_stack()
    assert all(torch.equal(*pair) for pair in zip(plain, watched, strict=True))
    assert capsys.readouterr().err.count("The job trains on, unwatched") == 1


def test_what_the_jobs_signal_handler_raises_inside_our_code_is_the_jobs(nowhere, monkeypatch, capsys):
    def time_out(*_):
        raise TimeoutError

    previous = signal.signal(signal.SIGUSR2, time_out)
    with stepscope.attach(address=nowhere) as attachment:
        with monkeypatch.context() as patch, pytest.raises(TimeoutError):
            patch.setattr(
                "stepscope.pytorch.observe.reader.read", lambda *_: signal.raise_signal(signal.SIGUSR2)
            )
            train(mlp())
        train(model := mlp(), lambda step, x, y: (model(x) - 9).sqrt().mean(), steps=2)
    signal.signal(signal.SIGUSR2, previous)
    assert [finding.headline for finding in attachment.findings] == ["NaN first appears in sqrt"]
    assert "unwatched" not in capsys.readouterr().err


def test_what_was_looked_at_can_still_be_freed(nowhere):
    """FSDP frees a weight by resizing its storage, which PyTorch refuses once NumPy has shared it."""
    model, inputs = mlp(), torch.full((4, FEATURES), torch.nan, dtype=torch.float64)
    with stepscope.attach(address=nowhere) as attachment:
        train(model.double(), lambda *_: model(inputs).mean(), steps=3)
    assert attachment.findings[0].kind == "nan"
    assert all(each.untyped_storage().resizable() for each in (inputs, *model.parameters()))


def test_memory_does_not_grow_and_nothing_is_written(server, tmp_path, monkeypatch):
    monkeypatch.setattr("stepscope.debugger.recorder._MOST_STEPS", 50)  # so that it is full by step 100
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    model, counts, total = mlp(), [], torch.zeros(())
    optimizer = torch.optim.Adam(model.parameters())
    with stepscope.attach(address=address_of(server)):
        for step in range(1, 401):
            optimizer.zero_grad()
            (loss := model(batch()[0]).square().mean()).backward()
            optimizer.step()
            total = (total.detach() if step % 100 == 0 else total) + loss  # a slip that chains the steps
            if step in (100, 400):
                until(lambda step=step: Driver(server).get("/recorder")["last_steps"][-1:] == [step])
                gc.collect()
                counts.append(len(gc.get_objects()))
        inputs, scores = [], []
        with torch.no_grad():
            for _ in range(1500):
                inputs.append(weakref.ref(x := batch()[0]))
                scores.append(model(x))
        assert sum(each() is not None for each in inputs) <= 512
    assert counts[1] - counts[0] < 100
    assert list((tmp_path / "here").iterdir()) == []


def test_neither_activations_nor_a_finished_model_are_kept_alive(nowhere):
    with stepscope.attach(address=nowhere):
        model = mlp()
        out = model(batch()[0]) + 1
        loss, activation = out.sum(), weakref.ref(out)
        del out, loss
        assert activation() is None
        train(model, steps=3)
        weight = weakref.ref(model[0].weight)
        del model
        gc.collect()
        assert weight() is None


def test_job_on_another_thread(seeded, nowhere):
    with stepscope.attach(address=nowhere) as attachment:
        thread = threading.Thread(target=seeded, args=[nonfinite.entropy_of_a_certain_prediction])
        thread.start()
        thread.join()
    assert attachment.findings[0].line == nonfinite.entropy_of_a_certain_prediction.truth.line


def test_loader_with_forked_workers(server, capfd):
    model, data = mlp(), torch.randn(32, FEATURES)
    with stepscope.attach(address=address_of(server)):
        for _ in range(2):  # the second time, there is a connection to inherit
            loader = iter(torch.utils.data.DataLoader(data, 8, num_workers=1, multiprocessing_context="fork"))
            train(model, lambda step, x, y, loader=loader: model(next(loader)).square().mean(), steps=4)
            assert next(loader, None) is None
    assert Driver(server).get()["step"] == 8
    assert capfd.readouterr().err == ""


def test_compiled_code_stays_compiled_and_is_compiled_once(nowhere, tmp_path):
    graphs, calls = [], []

    def backend(graph, inputs):
        graphs.append(graph)
        return lambda *args: calls.append(1) or graph(*args)

    with stepscope.attach(address=nowhere, dump=tmp_path, dump_steps="2"):
        model = torch.compile(mlp(), backend=backend, fullgraph=True)
        criterion = torch.compile(lambda out: out.square().mean(), backend=backend, fullgraph=True)
        train(model, lambda step, x, y: criterion(model(x)), steps=4)
    assert (len(graphs), len(calls)) == (2, 8)


@pytest.mark.parametrize("action", ["default", "once", "module", "always"])
def test_warnings_name_the_same_lines_as_alone(action, nowhere):
    def shown():
        model, one = mlp(), torch.ones(1)
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter(action)
            warnings.filterwarnings("ignore", "var", module=re.escape(__name__))
            for _ in range(3):
                one.std()
                one.std()
                one.var()
                F.mse_loss(torch.ones(2, 1), torch.ones(2))
                F.softmax(one)
                torch.nn.utils.clip_grad_norm_(model[1].parameters(), 1)
                model(batch()[0]).sum().backward()
                optimizer.step()
        return [(each.filename, each.lineno, str(each.message)[:20]) for each in caught]

    alone = shown()
    with stepscope.attach(address=nowhere):
        assert shown() == alone
    assert len({line for file, line, _ in alone if file == __file__}) >= 3


def test_a_healthy_step_reads_the_device_once(nowhere, monkeypatch):
    """Each of these calls would wait for a GPU."""
    monkeypatch.setattr(reader, "_read_memory", lambda *_: None)  # as for a GPU's
    reads = []

    def count(frame, event, function):
        if event == "c_call" and isinstance(getattr(function, "__self__", None), torch.Tensor):
            reads.extend({function.__name__} & {"cpu", "item", "tolist", "__bool__", "__float__", "nonzero"})

    optimizer = torch.optim.SGD((model := mlp()).parameters(), 0.1)
    with stepscope.attach(address=nowhere):
        for _ in range(8):  # the first steps get a closer look
            reads.clear()
            optimizer.zero_grad()
            sys.setprofile(count)
            model(batch()[0]).square().mean().backward()
            optimizer.step()
            sys.setprofile(None)
    assert reads == ["cpu"]


def test_a_collective_is_never_repeated_by_one_rank(nowhere, tmp_path, capsys):
    completed = []

    def pooled(x):
        torch.distributed.all_reduce(x.detach().sum())
        completed.append(1)
        return (x + (10 if len(completed) < 3 else 0)).sqrt()

    torch.distributed.init_process_group("gloo", f"file://{tmp_path}/store", rank=0, world_size=1)
    try:
        with stepscope.attach(address=nowhere) as attachment:
            train(mlp(Apply(pooled)), steps=4)
    finally:
        torch.distributed.destroy_process_group()
    (finding,) = attachment.findings
    assert (finding.step, finding.headline, len(completed)) == (3, "NaN is in the loss", 4)
    assert capsys.readouterr().err.count("cannot trace all of the step (it calls allreduce") == 1


def test_a_step_longer_than_the_call_log_is_still_reported(nowhere, monkeypatch):
    def loss_of(step, x, y):
        out = (model(x).abs() - 5.0 * (step == 2)).sqrt()
        for _ in range(600):
            out = out * 1.0
        return out.mean()

    monkeypatch.setattr("stepscope.pytorch.observe.call_log.MAX_ENTRIES", 50)
    with stepscope.attach(address=nowhere) as attachment:
        train(model := mlp(), loss_of, steps=3)
    assert [(finding.kind, finding.step) for finding in attachment.findings] == [("nan", 2)]
