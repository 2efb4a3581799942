"""What jobs on accelerators meet. Without one, a test sets up on the CPU what PyTorch does there."""

import collections
import contextlib
import json
import math
import sys

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.autograd.graph import GradientEdge, get_gradient_edge, saved_tensors_hooks

import stepscope
from harness.attached import attached
from harness.runs import process_group
from harness.server import PATIENCE
from stepscope.pytorch import devices
from stepscope.pytorch.observe import reader
from training.parts import BATCH, DEVICE, FEATURES, WIDTH, Apply, batch, marked_line, mlp, train

pytestmark = pytest.mark.client

ASSERTION = "CUDA error: device-side assert triggered\nCUDA kernel errors might be asynchronously reported"


@pytest.fixture
def watch(seeded, nowhere, capsys):
    def run(job, raises=(), **options):
        with contextlib.suppress(*raises), stepscope.attach(address=nowhere, **options) as attachment:
            seeded(job)
        assert "error of its own" not in capsys.readouterr().err
        return [finding for finding in attachment.findings if finding.level != "note"]

    return run


def is_replaying():
    return torch._C._len_torch_dispatch_stack() > 0


@pytest.mark.host_only
@pytest.mark.skipif(torch.__version__ < "2.16", reason="the schedules and FSDP's reset are newer")
def test_pipelines_and_full_devices(tmp_path):
    with process_group([sys.executable, "-m", "training.spread"], tmp_path) as process:
        out, err = process.communicate(timeout=4 * PATIENCE)
    assert (process.returncode, "error of its own" in err) == (0, False), err[-3000:]
    told = [json.loads(line) for line in out.splitlines()]
    assert len(told) > 30
    for each in told:
        (rank, line, is_partial), found = each["origin"], each["found"]
        assert each["is_same"], each
        if rank == each["rank"]:
            assert found == [[line, False, is_partial]], each
        else:
            assert all(rank is not None and is_secondhand for _, is_secondhand, _ in found), each


@pytest.mark.parametrize("edge_of", [get_gradient_edge, lambda out: GradientEdge(out.grad_fn, out.output_nr)])
def test_a_backward_pass_that_begins_at_an_edge(edge_of, watch):
    def job():
        optimizer = torch.optim.SGD((model := mlp(Apply(torch.sqrt))).parameters(), 0.1)
        edge = edge_of(model(batch()[0]))
        torch.autograd.backward([edge], [torch.ones(BATCH, 3)])
        optimizer.step()

    (finding,) = watch(job)
    assert (finding.headline, "run again" in finding.detail.lower()) == (
        "NaN first appears in sqrt in 1",
        False,
    ), str(finding)


# Memory


@pytest.mark.skipif(torch.__version__ < "2.8", reason="it does not tell which hooks are in force")
def test_a_replay_offloads_as_the_job_did(watch):
    packed = collections.Counter()

    def loss_of(step, x, y):
        with saved_tensors_hooks(lambda it: packed.update([is_replaying()]) or it.detach(), lambda it: it):
            return model(x).mean()

    model = mlp(Apply(torch.sqrt))
    (finding,) = watch(lambda: train(model, loss_of, steps=1))
    assert "sqrt" in finding.headline
    assert packed[True] == 2 * packed[False] > 0  # one replay explains the step, and one saves it


@pytest.mark.parametrize("is_backward", [False, True])
def test_a_replay_that_runs_out_of_memory_blames_what_it_saw(is_backward, watch):
    def allocate(_):
        if is_replaying():
            raise torch.OutOfMemoryError("CUDA out of memory.")

    def layer(x):
        x.register_hook(allocate)
        out = ((x * 0 if is_backward else x).sqrt() * 2).tanh()  # fault
        return out if is_backward else allocate(out) or out

    (finding,) = watch(lambda: train(mlp(Apply(layer)), steps=1))
    assert (finding.line, "backward" in finding.headline) == (marked_line(layer), is_backward)
    assert finding.detail.endswith("could not be run again to its end: it ran out of memory.")


def test_a_job_that_runs_out_of_memory_is_told_what_holds_it(watch):
    kept = []

    def layer(x):
        kept.append(torch.empty(1 << 14, 1 << 14, dtype=torch.int8))
        return x + torch.empty(1 << 58)[0] if len(kept) == 4 else x  # fault

    (finding,) = watch(lambda: train(mlp(Apply(layer))), [RuntimeError])
    assert finding.headline.startswith(f"Memory has run out on {DEVICE}")
    assert (finding.line, len(kept)) == (marked_line(layer), 4), "it is not replayed"
    assert finding.evidence["bytes"]["other tensors"] >= 1 << 30
    assert finding.evidence["bytes"]["optimizer state"] > 0
    assert "4 of int8 [16384, 16384] take the most" in finding.detail
    assert "sizes that this call asks for" in finding.advice


@pytest.mark.skipif(torch.__version__ < "2.16", reason="it does not show what a graph has saved")
def test_activations_are_counted(watch):
    def layer(x):
        wide = x.repeat(1 << 17, 1).tanh().sum()
        raise torch.OutOfMemoryError(f"CUDA out of memory. Tried to allocate 2.00 MiB. {wide.shape}")

    (finding,) = watch(lambda: train(mlp(Apply(layer))), [RuntimeError])
    assert finding.evidence["bytes"]["activations saved for a backward pass"] >= 48 << 20


# Errors of the device


@pytest.mark.parametrize(
    ("text", "is_full", "is_broken"),
    [
        (f"RuntimeError: {ASSERTION}", False, True),
        ("AcceleratorError: CUDA error: an illegal memory access was encountered", False, True),
        ("RuntimeError: CUDA error: CUBLAS_STATUS_EXECUTION_FAILED when calling `cublasSgemm`", False, True),
        ("RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate`", True, False),
        ("AcceleratorError: CUDA error: out of memory", True, False),
        ("RuntimeError: MPS backend out of memory (MPS allocated: 17.00 GB)", True, False),
        ("RuntimeError: cuDNN error: CUDNN_STATUS_NOT_SUPPORTED.", False, False),
        ("ValueError: the buffer is out of memory slots", False, False),
    ],
)
def test_errors_are_told_apart(text, is_full, is_broken):
    assert (devices.is_full(text), devices.is_broken(text)) == (is_full, is_broken)


def test_no_replay_follows_a_failed_kernel(watch):
    calls = []

    def layer(x):
        calls.append(1)
        raise RuntimeError(ASSERTION)  # fault

    (finding,) = watch(lambda: train(mlp(Apply(layer))), [RuntimeError])
    assert (finding.line, len(calls)) == (marked_line(layer), 1)
    assert "CUDA_LAUNCH_BLOCKING=1" in finding.advice


def test_a_failed_kernel_that_our_own_read_meets_is_the_jobs(watch, monkeypatch):
    def read(*_):
        raise RuntimeError(ASSERTION)

    monkeypatch.delenv("STEPSCOPE_TRACEBACK")
    monkeypatch.setattr(reader, "read", read)
    (finding,) = watch(lambda: train(mlp()))
    assert (finding.kind, finding.level, finding.step) == ("exception", "error", 1)
    assert (finding.code, "device-side assert" in finding.detail) == ("loss.backward()", True)


# Tables that an operator keeps for its backward


@pytest.fixture
def efficient_attention():
    """On the CPU it gets a kernel that pads its logsumexp as kernel_forward.h does."""

    def forward(query, key, value, *_, **__):
        padded = query.new_full((*query.shape[:2], 32), math.inf)
        padded[..., : query.shape[2]] = (scores := query @ key.mT).logsumexp(-1)
        return scores.softmax(-1) @ value, padded, torch.tensor(0), torch.tensor(0)

    def backward(slope, *_, **__):
        return slope.clone(), slope.clone(), slope.clone(), None

    library = torch.library.Library("aten", "IMPL")
    if DEVICE == "cpu":
        library.impl("_scaled_dot_product_efficient_attention", forward, "CPU")
        library.impl("_scaled_dot_product_efficient_attention_backward", backward, "CPU")

    def attend(x):
        heads = x.repeat(1, 2)[None, None]
        out = torch.ops.aten._scaled_dot_product_efficient_attention(heads, heads, heads, None, True)[0]
        return out[0, 0, :, :WIDTH]

    yield attend
    library._destroy()


def with_ctc(x):
    return x + F.ctc_loss(x.log_softmax(1), torch.tensor([1, 2, 3]), [BATCH], [3])


@pytest.mark.parametrize("is_attention", [True, False], ids=["attention", "ctc"])
def test_scratch_is_neither_hit_nor_blamed(is_attention, efficient_attention, server, watch):
    layer = efficient_attention if is_attention else with_ctc
    with attached(server, lambda: train(mlp(Apply(layer)), steps=4)) as job:
        job.driver.watch("tensor_overflow")
        assert (job.driver.step(3)["step"], job.driver.hits()) == (3, [])
    (finding,) = watch(lambda: train(mlp(Apply(lambda x: (layer(x) * 0).sqrt())), steps=1))
    assert finding.headline == "Inf first appears in the backward of sqrt in 1"


# Generators


class PhiloxGenerator:
    """CUDAGeneratorImpl.cpp: setting the state asks cuDNN for a new seed, and swapping it does not."""

    def __init__(self, index, state=None):
        self.device, self.state, self.owes_seed = torch.device("cuda", index), state or [0], False

    def draw(self):
        self.state[0] += 1
        return self.state[0]

    def get_state(self):
        return torch.tensor(self.state, dtype=torch.uint8)

    def set_state(self, state):
        self.state[0], self.owes_seed = int(state), True

    def clone_state(self):
        return PhiloxGenerator(self.device.index, [*self.state])

    def graphsafe_get_state(self):
        return PhiloxGenerator(self.device.index, self.state)

    def graphsafe_set_state(self, other):
        self.state = other.state


@pytest.mark.host_only
def test_every_devices_generator_is_rewound_and_none_is_reseeded(watch, monkeypatch):
    generators = [PhiloxGenerator(0), PhiloxGenerator(1)]
    module = type("cuda", (), {"default_generators": generators})
    monkeypatch.setattr("stepscope.pytorch.private.accelerators", lambda: [module])
    (finding,) = watch(lambda: train(mlp(Apply(lambda x: x / (generators[1].draw() - 3))), steps=3))
    assert (finding.step, finding.headline) == (3, "Inf first appears in div in 1")
    assert [(each.state[0], each.owes_seed) for each in generators] == [(0, False), (3, False)]


def test_a_replay_leaves_an_rnns_dropout_as_it_was(seeded, watch, tmp_path):
    results = []

    def job():
        model = nn.LSTM(FEATURES, 4, 2, dropout=0.5)
        results.append(train(model, lambda step, x, y: model(x)[0].square().mean(), steps=4)[:4])

    seeded(job)
    assert watch(job, dump=tmp_path, dump_steps="2") == []
    torch.testing.assert_close(*results)


@pytest.mark.parametrize("kind", ["mps", "xla", "hpu", "privateuseone"])
def test_autocast_of_any_device_is_replayed(kind, watch):
    seen = []

    def layer(x):
        seen.append(torch.is_autocast_enabled(kind))
        return x.sqrt()

    def loss_of(step, x, y):
        torch.set_autocast_enabled(kind, True)
        out = model(x)
        torch.set_autocast_enabled(kind, False)
        return out.mean()

    model = mlp(Apply(layer))
    watch(lambda: train(model, loss_of, steps=1))
    assert (seen, torch.is_autocast_enabled(kind)) == ([True] * 3, False)


def test_the_norm_of_a_sparse_gradient_adds_up_repeated_rows():
    table = nn.Embedding(4, 2, sparse=True)
    table(torch.zeros(100, dtype=torch.int64)).sum().backward()
    assert reader.gradient_norm([table.weight]) == pytest.approx(100 * math.sqrt(2))
    assert not table.weight.grad.is_coalesced(), "the job's own is left as it was"
