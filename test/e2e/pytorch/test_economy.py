"""What the client leaves out to be quick, and that it still finds the faults there."""

import inspect

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.distributions import Categorical

import stepscope
from stepscope.pytorch.observe import reader, rollouts
from stepscope.pytorch.observe.call_log import OPTIONAL_ENTRIES
from stepscope.pytorch.observe.call_logger import current
from stepscope.pytorch.observe.state import ModuleState, Parts
from training.parts import FEATURES, WIDTH, Apply, batch, marked_line, mlp, train

pytestmark = pytest.mark.client

ACTIONS, UPDATES = 32, 14


@pytest.fixture(autouse=True)
def _on_a_machine_of_any_speed(monkeypatch):
    monkeypatch.setattr(rollouts, "_SLOWEST_SECONDS", 60)


def is_logged():
    return bool(torch.overrides._get_current_function_mode_stack())


def play(act, policy=None, flat_at=0, tail=0, after_update=lambda: None):
    """Returns the weights, and for each update whether each action was logged."""
    policy, logged = policy or mlp(), []
    optimizer = torch.optim.Adam(policy.parameters())
    for update in range(1, UPDATES + 1):
        states, actions = torch.randn(ACTIONS, FEATURES), []
        logged.append([])
        for state in states:
            with torch.no_grad():
                actions.append(act(policy(state)))
            logged[-1].append(is_logged())
        with torch.no_grad():
            returns = torch.randn(ACTIONS) * (update != flat_at)
            for _ in range(tail):  # as an estimate of advantages does
                returns = 0.99 * returns
            returns = returns / returns.std()  # fault
        optimizer.zero_grad()
        (-Categorical(logits=policy(states)).log_prob(torch.stack(actions)) * returns).mean().backward()
        optimizer.step()
        after_update()
    return [each.tolist() for each in policy.parameters()], logged


def sample(logits):
    return Categorical(logits=logits).sample()


@pytest.mark.parametrize("device_mode", [False, True])
def test_a_rollout_is_logged_only_at_first_and_at_its_end(device_mode, seeded, nowhere):
    alone, _ = seeded(lambda: play(sample))
    with stepscope.attach(address=nowhere) as attachment:
        if device_mode:
            with torch.device("cpu"):
                assert seeded(lambda: play(sample))[0] == alone
        else:
            weights, logged = seeded(lambda: play(sample))
            assert weights == alone
            assert (logged[0], logged[-1]) == ([True] * ACTIONS, [False] * (ACTIONS - 1) + [True])
        assert is_logged()
    assert (attachment.findings, is_logged()) == ((), False)


def test_a_rollout_that_is_not_logged_still_counts_as_progress(seeded, nowhere):
    counts = []

    def act(logits):
        counts.append(attachment._watcher._hooks.loop.count_calls())
        return sample(logits)

    with stepscope.attach(address=nowhere) as attachment:
        seeded(lambda: play(act))
    assert len(set(counts[-ACTIONS:])) == ACTIONS


def test_watching_goes_on_after_an_error_in_a_rollout(seeded, nowhere):
    policy = mlp()

    def act(logits):
        with pytest.raises(RuntimeError, match="shapes"):
            policy(logits)
        return sample(logits)

    with stepscope.attach(address=nowhere) as attachment:
        _, logged = seeded(lambda: play(act, policy, flat_at=UPDATES))
    assert not logged[-1][0]
    assert [(each.kind, each.line) for each in attachment.findings] == [("nan", marked_line(play))]


def test_the_deviation_of_a_distribution_is_logged_though_its_validation_is_not(nowhere):
    def job():
        model = mlp()

        def loss_of(step, x, _):
            chances = model(x).sigmoid() * (step < 9)
            return torch.distributions.Bernoulli(chances).stddev.mean()  # fault

        train(model, loss_of, steps=9)

    with stepscope.attach(address=nowhere) as attachment:
        job()
    assert "backward of sqrt" in attachment.findings[0].headline
    assert attachment.findings[0].line == marked_line(job)


@pytest.mark.parametrize(("actions", "level"), [(0, "warning"), (300, "note")])
def test_a_wild_return_of_a_rollout_is_only_a_note(actions, level, seeded, nowhere):
    def job():
        def loss_of(step, x, _):
            with torch.no_grad():
                for _ in range(actions * (step == 1)):
                    sample(model(x))
            returns = x[:, :1].clone()
            returns[3] += 500 * (step == 12)
            return F.mse_loss(model(x)[:, :1], returns)

        train(model := mlp(), loss_of)

    with stepscope.attach(address=nowhere) as attachment:
        seeded(job)
    assert [(each.kind, each.level) for each in attachment.findings] == [("loss_spike", level)]


def test_a_long_tail_is_logged_only_at_its_end(seeded, nowhere):
    counts = []
    alone, _ = seeded(lambda: play(sample, tail=1000))
    with stepscope.attach(address=nowhere):
        weights, _ = seeded(
            lambda: play(sample, tail=1000, after_update=lambda: counts.append(current.logger.log.serial))
        )
    assert weights == alone
    assert OPTIONAL_ENTRIES < counts[-1] - counts[-2] < 400


@pytest.mark.parametrize("tail", [0, 200, 1000])
def test_what_is_made_of_a_rollout_is_still_blamed(tail, seeded, nowhere):
    with stepscope.attach(address=nowhere) as attachment:
        seeded(lambda: play(sample, flat_at=UPDATES, tail=tail))
    (finding,) = attachment.findings
    assert (finding.kind, finding.step, finding.line) == ("nan", UPDATES, marked_line(play))


@pytest.mark.parametrize(
    ("act", "middle"),
    [(lambda logits: logits.mean().mul(0).long(), nn.Tanh()), (sample, nn.Dropout())],
    ids=["a score", "dropout"],
)
def test_an_evaluation_is_no_rollout(act, middle, seeded, nowhere):
    with stepscope.attach(address=nowhere):
        _, logged = seeded(lambda: play(act, mlp(middle)))
    assert all(map(all, logged))


def test_a_weight_of_a_large_model_that_stops_late_is_noticed(seeded, nowhere):
    def job():
        model = mlp(*(nn.Linear(WIDTH, WIDTH) for _ in range(40)))

        def loss_of(step, x, y):
            if step == 36:
                model[20].bias.register_post_accumulate_grad_hook(lambda bias: setattr(bias, "grad", None))
            return F.cross_entropy(model(x), y)

        train(model, loss_of, steps=70)

    with stepscope.attach(address=nowhere) as attachment:
        seeded(job)
    (finding,) = [each for each in attachment.findings if each.kind == "unchanged_weight"]
    assert finding.evidence["weights"] == ["20.bias"]
    assert 36 <= finding.step <= 36 + 2 * reader.SAMPLE_ALL_EVERY


def thaw(model, _):
    model[2].requires_grad_(True)


def replace(model, optimizer):
    model[2].weight = nn.Parameter(model[2].weight.detach())
    optimizer.add_param_group({"params": [model[2].weight]})


def replace_unannounced(model, optimizer):
    model[2]._parameters["weight"] = nn.Parameter(model[2].weight.detach())


@pytest.mark.parametrize("change", [thaw, replace, replace_unannounced])
def test_a_weight_that_joins_late_is_read_at_once(change, nowhere):
    model = mlp()
    model[2].requires_grad_(False)
    optimizer = torch.optim.SGD(model.parameters(), 0.01)

    def loss_of(step, x, y):
        if step == 12:
            change(model, optimizer)
            model[2].weight.register_hook(lambda gradient: gradient * torch.nan)
        return F.cross_entropy(model(x), y)

    with stepscope.attach(address=nowhere) as attachment:
        train(model, loss_of, optimizer)
        outbox = attachment._watcher._hooks.loop.monitor.sender.outbox
        assert repr(outbox._latest["grad_norm/2.weight"]) == "nan"


@pytest.mark.parametrize("start", [40, 300])
def test_a_leak_that_begins_late_is_noticed(start, seeded, nowhere):
    def job():
        model, kept = mlp(), []

        def loss_of(step, *_):
            loss = F.cross_entropy(model(batch()[0]), batch()[1])
            kept.extend([loss] * (step > start))
            return loss

        train(model, loss_of, steps=start + 160)

    with stepscope.attach(address=nowhere) as attachment:
        seeded(job)
    assert "memory_growth" in [each.kind for each in attachment.findings]


@pytest.mark.parametrize("dtypes", [[torch.float32], [torch.float16], [torch.float32, torch.float64]])
def test_norms_keep_their_order_however_they_are_grouped(dtypes):
    shapes = [(), (0,), (3,), (2, 3, 2, 2), (50, 50)] * 20 + [(7,)]
    tensors = [
        torch.full(shape, 300.0 + at, dtype=dtypes[at % len(dtypes)]) for at, shape in enumerate(shapes)
    ]
    tensors[3] = tensors[3].to(memory_format=torch.channels_last)
    expected = [each.double().norm().item() for each in tensors]
    absent, *norms = reader.norms_of([None, *tensors])
    assert (absent, norms) == (None, pytest.approx(expected, rel=1e-4))


class Custom(nn.Module):
    def forward(self, x):
        return x


@pytest.mark.parametrize(
    "change",
    [
        lambda layer: setattr(layer, "count", 2),
        lambda layer: setattr(layer, "added", 1),
        lambda layer: vars(layer).update(renamed=vars(layer).pop("count")),
        lambda layer: layer.seen.append(2),
        lambda layer: layer.register_buffer("total", torch.zeros(())),
        lambda layer: layer.eval(),
    ],
    ids=["set", "added", "renamed", "appended", "buffer", "mode"],
)
def test_the_attributes_of_each_call_come_back(change):
    def attributes():
        names = ("count", "added", "renamed", "seen", "total", "training")
        return repr([[getattr(layer, name, None) for name in names] for layer in layers])

    layers = [Custom(), Custom(), Custom()]
    layers[1].count, layers[1].seen, layers[2].count = 1, [1], 3
    parts = Parts([Custom(), *layers])  # the first has gone by the time of the call
    first = ModuleState(parts), attributes()
    change(layers[1])
    second = ModuleState(parts), attributes()
    assert first[1] != second[1]
    for state, expected in (first, second):
        state.apply()
        assert attributes() == expected


def test_an_inner_layer_runs_no_deeper_than_alone_and_its_compiled_form_is_used(nowhere):
    def depths():
        found = []
        inner = Apply(lambda x: found.append(len(inspect.stack(0))) or x)
        nn.Sequential(inner, nn.Sequential(inner))(torch.ones(1))
        inner._compiled_call_impl = lambda x: x + 1
        return found[1] - found[0], nn.Sequential(inner)(torch.ones(1)).item()

    alone = depths()
    with stepscope.attach(address=nowhere):
        assert depths() == alone
    assert alone[1] == 2
