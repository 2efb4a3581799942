"""The debugger's commands on a live PyTorch job, checked against what the job itself computed."""

import io

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

import stepscope
from harness.attached import attached
from training import nonfinite
from training.parts import CLASSES, FEATURES, WIDTH, batch

pytestmark = pytest.mark.client


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Linear(FEATURES, WIDTH), nn.Dropout(0.2), nn.ReLU(inplace=True))
        self.head, self.idle = nn.Linear(WIDTH, CLASSES), nn.Linear(2, 2).requires_grad_(False)

    def forward(self, x, step):
        hidden = self.stem(x)
        out = self.head(hidden.sin() if step == 3 else hidden)
        return out * (300 if step == 5 else 1), hidden


def train(seen, steps=8):
    torch.manual_seed(0)
    model = Net()
    optimizer = torch.optim.SGD(model.parameters(), 1e-3)
    for step in range(1, steps + 1):
        x, y = batch()
        optimizer.zero_grad()
        out, hidden = model(x, step)
        loss = F.cross_entropy(out, y)
        loss.backward()
        tensors = {
            "hidden": hidden,
            "loss": loss,
            "weight": model.head.weight,
            "slope": model.head.weight.grad,
        }
        seen[step] = {name: tensor.detach().clone().numpy() for name, tensor in tensors.items()}
        optimizer.step()


@pytest.fixture
def seen():
    return {}


@pytest.fixture
def job(server, seen):
    with attached(server, lambda: train(seen)) as paused:
        yield paused


def nodes(job, **query):
    return job.get("/nodes", limit=1000, **query)["nodes"]


def test_graph_has_scopes_edges_backward_operators_parameters_and_lines(job):
    (relu,) = nodes(job, category="activation", scope="Default/stem")
    assert relu["name"].startswith("Default/stem/2/relu-op")
    assert relu["source"]["code"] == "hidden = self.stem(x)"
    (backward,) = nodes(job, type_regex="threshold_backward")
    assert backward["name"].startswith("Gradients/Default/stem/2/relu-op")
    assert backward["source"] == relu["source"]
    (head,) = nodes(job, scope="Default/head", type_regex="addmm")
    inputs = {each["name"] for each in job.get("/node", node=head["name"])["inputs"]}
    assert inputs == {relu["name"], "Default/head/head.weight", "Default/head/head.bias"}
    weights = {node["name"].rpartition("/")[2] for node in nodes(job, category="weight")}
    assert weights == {
        f"{layer}.{kind}" for layer in ("stem.0", "head", "idle") for kind in ("weight", "bias")
    }


def test_tensors_are_those_of_the_stopped_step(job, seen):
    (relu,) = nodes(job, category="activation", scope="Default/stem")
    for step in (2, 4):
        assert job.step(2)["step"] == step
        np.testing.assert_array_equal(job.array(tensor=relu["name"]), seen[step]["hidden"])
        np.testing.assert_array_equal(job.array(tensor="head.weight"), seen[step]["weight"])
        np.testing.assert_array_equal(job.array(tensor="head.weight.grad"), seen[step]["slope"])
        np.testing.assert_array_equal(
            job.array(tensor="head.weight", view="previous"), seen[step - 1]["weight"]
        )


def test_values_past_the_budget_are_fetched_by_another_replay(job, seen, monkeypatch):
    monkeypatch.setattr("stepscope.pytorch.explain.step.KEPT_BYTES", 8)
    job.step()
    np.testing.assert_array_equal(job.array(tensor="head.weight.grad"), seen[1]["slope"])
    (relu,) = nodes(job, category="activation", scope="Default/stem")
    np.testing.assert_array_equal(job.array(tensor=relu["name"]), seen[1]["hidden"])


def test_a_new_branch_joins_the_graph(job, seen):
    assert nodes(job, type_regex="^sin$") == []
    job.step(3)
    (sine,) = nodes(job, type_regex="^sin$")
    np.testing.assert_allclose(job.array(tensor=sine["name"]), np.sin(seen[3]["hidden"]), atol=1e-6)
    job.step()
    assert job.refusal("/tensor", tensor=sine["name"])[1] == "NO_VALUE"


def test_stepping_by_node(job):
    order = [node["name"] for node in nodes(job) if node["kind"] == "operator"]
    assert [job.step(level="node", name="")["node_name"] for _ in range(2)] == order[:2]
    (relu,) = nodes(job, category="activation", scope="Default/stem")
    session = job.step(level="node", name=relu["name"])
    assert (session["step"], session["node_name"]) == (1, relu["name"])


def test_watchpoint_on_operators_and_recheck(job):
    job.driver.watch("tensor_too_large", max_gt=30)
    assert job.step(-1)["step"] == 5
    assert job.driver.hits()[0]["node_name"].startswith("Default/mul-op")
    job.driver.post("delete-watchpoint")
    job.driver.watch(
        "activation_range", range_percentage_gt=10, range_start_inclusive=0, range_end_inclusive=0
    )
    job.driver.post("recheck")
    job.driver.stopped()
    assert [hit["node_type"] for hit in job.driver.hits()] == ["relu", "logsoftmax"]


@pytest.mark.parametrize(
    ("condition", "params", "step", "name"),
    [
        ("weight_initialization", {"max_gt": 0.01}, 0, "head.weight"),
        ("weight_too_large", {"max_gt": 0.01}, 1, "head.weight"),
        ("weight_not_changed", {"rtol": 0}, 2, "idle.weight"),
        ("weight_change_too_large", {"abs_mean_update_ratio_gt": 0.02}, 6, "head.weight"),
        ("gradient_too_large", {"max_gt": 10}, 5, "head.weight.grad"),
        ("tensor_all_zero", {"zero_percentage_ge": 100}, None, None),
    ],
)
def test_conditions(job, condition, params, step, name):
    job.driver.watch(condition, ["Default/head"] if step is None else (), **params)
    if step == 0:
        job.driver.post("recheck")
        job.driver.stopped()
    else:
        assert job.step(7)["step"] == (step or 7)
    names = {hit["node_name"].rpartition("/")[2] for hit in job.driver.hits()}
    assert name in names if name else not names


def test_flight_recorder(job, seen):
    job.step(4)
    recorded = job.get("/recorder")
    series = {each["name"]: each["max"] for each in recorded["series"]}
    assert recorded["steps"] == [1, 2, 3, 4]
    assert series["loss"] == pytest.approx([float(seen[step]["loss"]) for step in range(1, 5)])
    norms = [np.linalg.norm(seen[step]["slope"]) for step in range(1, 5)]
    assert series["grad_norm/head.weight"] == pytest.approx(norms, rel=1e-5)


def test_pause_at_a_finding_shows_its_origin(server, seeded):
    with attached(server, lambda: seeded(nonfinite.middle_micro_batch), wait=False) as job:
        (finding,) = job.driver.findings()
        assert (job.get()["step"], finding["step"], finding["kind"]) == (4, 4, "nan")
        assert np.isnan(job.array(tensor=finding["node_name"])).all()
        assert np.isfinite(job.array(tensor="0.weight")).all()
        assert job.step()["step"] == 5


def test_pause_at_an_exception(server, seeded):
    from training.stalled import wrong_view_in_the_first_step

    def failing():
        with pytest.raises(RuntimeError, match="invalid for input"), stepscope.attach():
            seeded(wrong_view_in_the_first_step)

    with attached(server, failing, wait=False) as job:
        (finding,) = job.driver.findings()
        assert finding["headline"] == "RuntimeError in view"
        (linear,) = job.get("/node", node=finding["node_name"])["inputs"]
        assert linear["type"] == "addmm"
        assert job.array(tensor=linear["name"]).shape == (8, WIDTH)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float8_e4m3fn, torch.complex64])
def test_element_types(server, dtype):
    values = torch.tensor([1.5, -2.0, 0.0])

    def one_step():
        weight = nn.Parameter(values.clone())
        weight.to(dtype).to(torch.complex64).abs().sum().backward()

    with attached(server, one_step) as job:
        job.step()
        reply = job.request("/tensor/npy", tensor=nodes(job, type_regex="to_copy")[0]["name"])
        shown = np.load(io.BytesIO(reply.body))
        assert (shown[:, 0] if dtype.is_complex else shown).tolist() == values.tolist()


@pytest.mark.parametrize("job", [nonfinite.inside_a_checkpoint, nonfinite.inside_a_reentrant_checkpoint])
def test_operators_that_a_checkpoint_runs_again_are_marked(server, seeded, job):
    with attached(server, lambda: seeded(job)) as paused:
        names = [node["name"].partition("-")[0] for node in nodes(paused, type_regex="^sqrt$")]
        assert names == ["Default/block/2/sqrt", "Recomputed/Default/block/2/sqrt"]


def test_a_tensor_written_in_parts_is_shown_whole(server):
    def one_step():
        x = torch.ones(2, 3)
        x[1, 2] = 5
        (x * nn.Parameter(torch.ones(3))).sum().backward()

    with attached(server, one_step) as job:
        job.step()
        (product,) = nodes(job, name_regex="^Default/mul")
        read = job.get("/node", node=product["name"])["inputs"][0]
        assert job.array(tensor=read["name"]).tolist() == [[1, 1, 1], [1, 1, 5]]


def test_an_input_is_named_with_the_module_that_read_it(server):
    x = torch.full((2, 3), torch.nan)

    def one_step():
        model = nn.Sequential(nn.Identity(), nn.Linear(3, 3))
        model[0].forward = torch.nan_to_num
        F.mse_loss(model(x), x).backward()
        torch.optim.SGD(model.parameters()).step()

    with attached(server, one_step, wait=False) as job:
        assert job.driver.findings()[0]["headline"] == "NaN comes in with x, an input of mse_loss"
