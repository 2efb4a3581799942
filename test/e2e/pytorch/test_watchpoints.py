"""What a watchpoint covers in a PyTorch job, when it stops the job, and how seldom it replays a step."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint

from harness.attached import attached
from harness.server import until
from stepscope.pytorch.explain.screen import Screening

pytestmark = pytest.mark.client

STEPS, WIDTH, LENGTH = 7, 8, 5


class Net(nn.Module):
    """It has what a healthy model has: a -inf mask, a zero bias, a zero state and tied weights."""

    def __init__(self, twist):
        super().__init__()
        self.embed, self.norm = nn.Embedding(WIDTH, WIDTH), nn.LayerNorm(WIDTH)
        self.lstm, self.head = nn.LSTM(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.head.weight, self.twist = self.embed.weight, twist
        self.register_buffer("mask", torch.full((LENGTH, LENGTH), -torch.inf).triu(1))

    def forward(self, ids, step):
        x = self.lstm(self.norm(self.embed(ids)))[0]
        x = (x @ x.T + self.mask).softmax(-1) @ x
        return self.head((x := self.twist(x * 1.5 * 1.5 * 1.5 * 1.5 * 1.5, step)).tanh() + 0.1 * x.detach())


class Training:
    def __init__(self, twist=lambda x, step: x, scale=None):
        torch.manual_seed(0)
        self.model, self.forwards = Net(twist), []
        self._scaler = torch.amp.GradScaler("cpu", scale or 1, enabled=bool(scale))

    def __call__(self):
        optimizer = torch.optim.SGD(self.model.parameters(), 0.01)
        forwards, generator = self.forwards, torch.Generator().manual_seed(1)
        self.model.register_forward_pre_hook(lambda _, inputs: forwards.append(inputs[1]))
        for step in range(1, STEPS + 1):
            ids = torch.randint(WIDTH, (LENGTH,), generator=generator)
            optimizer.zero_grad()
            self._scaler.scale(F.cross_entropy(self.model(ids, step), ids)).backward()
            self._scaler.step(optimizer)
            self._scaler.update()


def leaves(job, **query):
    return sorted(node["name"].rpartition("/")[2] for node in job.get("/nodes", limit=1000, **query)["nodes"])


def hits(job):
    return sorted(hit["node_name"].rpartition("/")[2] for hit in job.driver.hits())


def test_categories_are_the_parameters_and_their_gradients(server):
    training = Training()
    names = sorted(name for name, _ in training.model.named_parameters())
    with attached(server, training) as job:
        assert leaves(job, category="weight", distinct="true") == names and "lstm.weight_ih_l0" in names
        assert leaves(job, category="gradient") == [f"{name}.grad" for name in names]
        assert leaves(job, category="gradient", scope="Default/head") == [
            "embed.weight.grad",
            "head.bias.grad",
        ]
        assert not any("[" in node["name"] for node in job.get("/nodes", limit=1000)["nodes"])

        job.driver.watch("gradient_too_large", max_gt=-1)
        job.step()
        assert hits(job) == [f"{name}.grad" for name in names]


@pytest.mark.parametrize(
    ("condition", "node", "expected"),
    [
        ("gradient_too_large", "Default/norm", ["norm.bias.grad", "norm.weight.grad"]),
        ("gradient_too_large", "Default/norm/norm.bias", ["norm.bias.grad"]),
        ("weight_too_large", "Default/norm", ["norm.bias", "norm.weight"]),
    ],
)
def test_a_layer_stands_for_its_gradients_or_weights(server, condition, node, expected):
    with attached(server, Training()) as job:
        job.driver.watch(condition, [node], max_gt=-1)
        job.step()
        assert hits(job) == expected
        (coverage,) = job.get("/watchpoints", node=node, graph="kernel_graph_0")["watchpoints"]
        assert (coverage["at_node"], [each["name"] for each in coverage["named"]]) == ("all", [node])


def test_the_suggested_watchpoints_let_a_healthy_job_run(server):
    with attached(server, Training()) as job:
        assert len(server.post(f"/api/v1/sessions/{job.driver.id}/recommended-watchpoints", {})["ids"]) == 2
        assert (job.step(STEPS)["step"], hits(job)) == (STEPS, [])


def test_a_run_until_nan_passes_masks_and_leaves_no_watchpoint(server):
    def root_of_zero(x, step):
        return x + (x * 0 + (step != 5)).sqrt()

    with attached(server, Training(root_of_zero)) as job:
        condition = {"id": "tensor_overflow_unmasked"}
        server.post(
            f"/api/v1/sessions/{job.driver.id}/watchpoints", {"condition": condition, "temporary": True}
        )
        session = job.step(-1)
        assert (session["step"], session["watchpoints"]) == (5, [])
        assert job.driver.hits()[0]["node_name"].startswith("Gradients/Default/sqrt-op")
        assert not list(server.workspace.glob("watchpoints/*"))

        job.driver.watch("tensor_overflow")  # as tfdbg's has_inf_or_nan
        job.step()
        assert any(name.startswith("mask-op") for name in hits(job))


def spike(x, step):
    return x * (1e4 if step == 5 else 1)


def new_branch(x, step):
    return x + (x * 1e4).sin() if step == 5 else x


def written_in_parts(x, step):
    halves = torch.empty_like(x)
    halves[:2], halves[2:] = x[:2] + 600 * (step == 5), x[2:] - 600 * (step == 5)
    return halves


def outside_input(x, step):
    return x + torch.tensor([1e4 if step == 5 else 0.0]).clamp(max=0)


def saturate(x, step):
    return x + 100 * (step == 5)


CASES = {
    "a module": (spike, "tensor_too_large", ["Default/head"], {"max_gt": 500}),
    "a gradient": (saturate, "gradient_vanishing", ["Default/norm"], {"abs_mean_lt": 1e-12}),
    "the backward pass": (
        saturate,
        "tensor_all_zero",
        "^Gradients/Default/norm/.*-op",
        {"zero_percentage_ge": 100},
    ),
    "activations": (
        saturate,
        "activation_range",
        [],
        {"range_percentage_gt": 99, "range_start_inclusive": 0.999, "range_end_inclusive": 1},
    ),
    "all": (spike, "tensor_too_large", [], {"max_gt": 500}),
    "a new branch": (new_branch, "tensor_too_large", [], {"max_gt": 500}),
    "an input": (outside_input, "tensor_too_large", [], {"max_gt": 500}),
    "a tensor written in parts": (written_in_parts, "tensor_range", [], {"max_min_gt": 1000}),
}


def first_hits(server, case, scale=None):
    twist, condition, nodes, params = CASES[case]
    training = Training(twist, scale)
    training.model.mask.zero_()
    with attached(server, training) as job:
        if isinstance(nodes, str):
            nodes = [node["name"] for node in job.get("/nodes", name_regex=nodes)["nodes"]]
        job.driver.watch(condition, nodes, **params)
        step = job.step(STEPS)["step"]
        found = [(hit["node_name"], hit["slot"], hit["watchpoint"]) for hit in job.driver.hits()]
        job.driver.post("delete-watchpoint")
    return step, found, training


@pytest.mark.parametrize("case", CASES)
def test_only_a_step_that_may_have_a_hit_is_replayed(server, monkeypatch, case):
    step, found, screened = first_hits(server, case)
    assert step == 5 and found
    if case != "a tensor written in parts":
        assert [screened.forwards.count(each) for each in (2, 3, 4)] == [1, 1, 1]

    server.request("DELETE", "/api/v1/sessions/1", watchpoints="true")
    monkeypatch.setattr(Screening, "has_cleared", lambda *_: False)
    *same, replayed = first_hits(server, case)
    assert same == [step, found] and replayed.forwards.count(3) == 2


def test_a_gradient_is_screened_without_the_loss_scale(server):
    training = Training(lambda x, step: x * (1 if step == 5 else 1e-6), scale=2.0**20)
    with attached(server, training) as job:
        job.driver.watch("gradient_too_large", ["Default/norm"], max_gt=1e-3)
        assert (job.step(STEPS)["step"], training.forwards.count(3)) == (5, 1)


def recomputed(x, step):
    return checkpoint(lambda x: x.sin().cos(), x, use_reentrant=False)


@pytest.mark.parametrize(("twist", "runs"), [(spike, 1), (recomputed, 2)])
def test_a_watchpoint_on_all_operators_changes_no_weight(server, twist, runs):
    alone, watched = Training(twist), Training(twist)
    alone()
    with attached(server, watched) as job:
        job.driver.watch("tensor_overflow_unmasked")
        job.step(STEPS)
        job.driver.go()
        until(lambda: job.get()["ended"])
    assert watched.forwards.count(3) == runs
    assert all(map(torch.equal, alone.model.parameters(), watched.model.parameters()))
    assert not torch._C._len_torch_dispatch_stack() and not hasattr(nn.Module._call_impl, "__wrapped__")
