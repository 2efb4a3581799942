"""Real Flax and optax under a Job: watched steps, named pytrees, and the debugger."""

import functools

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx
from flax.training.dynamic_scale import DynamicScale

import stepscope
from harness.jax_parts import assert_identical, batches, loss_of, new_state, the_fault, told, train_step
from harness.jobs import address_of, beside
from harness.paused import Paused

STEP = jax.jit(train_step)
GRADIENTS = jax.jit(jax.value_and_grad(loss_of))
START = new_state()


def test_linen_trains_to_the_same_bits(job):
    start, step = new_state(optax.adamw(0.01)), jax.jit(train_step, donate_argnums=0)

    def train(step):
        state = jax.tree.map(jnp.array, start)
        for x, y in batches(30):
            state, metrics = step(state, x, y)
        return state, metrics

    assert_identical(train(job.watch(step)), train(step))
    job.close()
    assert not job.findings


class Logarithm(nn.Module):
    @nn.compact
    def __call__(self, x):
        return nn.Dense(1)(x)[:, 0] * jnp.log(x[:, 0] + 9)  # fault


class Outer(nn.Module):
    @nn.compact
    def __call__(self, x):
        return Logarithm(name="head")(x)


def poisoned(count, at):
    return ((x - 99 * (step == at), y) for step, (x, y) in enumerate(batches(count), 1))


def test_a_batch_that_optax_skips_is_a_warning(job):
    state, step = new_state(optax.apply_if_finite(optax.sgd(0.01), 3), Outer()), job.watch(STEP)
    for x, y in poisoned(5, at=3):
        state, _ = step(state, x, y)
    the_fault(job, "nan", "warning", 3, "appears in log in Outer.head", "No update followed")


def test_the_overflows_of_a_loss_scaler_are_no_finding(job):
    @job.watch
    @jax.jit
    def step(w, scaler, x):
        scaler, is_finite, loss, slope = scaler.value_and_grad(lambda w: (jnp.float16(w) * x).sum() * 1.0)(w)
        return jnp.where(is_finite, w - 0.01 * slope, w), scaler, loss

    w, scaler = np.ones(2, np.float32), DynamicScale(scale=np.float32(2**20))
    for _ in range(20):
        w, scaler, _ = step(w, scaler, np.ones(2, np.float16))
    job.close()
    assert scaler.scale < 2**16 and w[0] < 1 and not job.findings


def test_running_statistics_that_overflow_are_a_warning(job):
    @job.watch
    @jax.jit
    def step(state, x):
        def loss(w):
            variance = x.var(0)  # fault
            return (w * x).sum(), {"var": 0.9 * state["stats"]["var"] + 0.1 * variance}

        slope, stats = jax.grad(loss, has_aux=True)(state["w"])
        return {"w": state["w"] - jnp.sign(slope), "stats": stats}

    ones = np.ones(2, np.float32)
    step({"w": ones, "stats": {"var": ones}}, np.float32([[1, 1e30], [2, 0]]))
    the_fault(job, "inf", "warning", 1, "It reaches stats.var")


def test_the_debugger_shows_a_watched_step(server):
    def train():
        with stepscope.Job("net", address=address_of(server), on_hit="pause") as job:
            state, step = new_state(optax.inject_hyperparams(optax.sgd)(0.01), Outer()), job.watch(STEP)
            for x, y in poisoned(3, at=3):
                state, _ = step(state, x, y)
                job.step(mean=x.mean())

    with beside(server, train) as (driver, future):
        assert driver.stopped()["step"] == 3
        (finding,), paused = driver.findings(), Paused(server, driver)
        assert (finding["level"], finding["name"].split("-")[0]) == ("error", "Default/Outer/head/log")
        assert np.isnan(paused.array(tensor=finding["name"])).all()
        assert np.isfinite(paused.array(tensor="Dense_0.kernel")).all()
        assert paused.array(tensor="Inputs/x").max() < -90
        assert {"loss", "learning_rate", "mean"} <= set(
            str(driver.get("/recorder")).replace("'", " ").split()
        )
        driver.go()
        future.result()


def test_a_watchpoint_on_a_watched_step(server):
    def train():
        with stepscope.Job("net", address=address_of(server), on_hit="pause", wait=True) as job:
            state, step = START, job.watch(STEP)
            for x, y in poisoned(3, at=3):
                state, _ = step(state, x, y)

    with beside(server, train) as (driver, future):
        driver.stopped()
        driver.watch("tensor_too_large", ["Default/MLP/Dense_1"], abs_mean_gt=20)
        assert driver.step(-1)["step"] == 3
        assert driver.hits()[0]["node_name"].startswith("Default/MLP/Dense_1/dot_general")
        driver.go()
        future.result()


class Network(nnx.Module):
    def __init__(self, rngs):
        self.linear, self.norm = nnx.Linear(4, 4, rngs=rngs), nnx.BatchNorm(4, rngs=rngs)
        self.dropout = nnx.Dropout(0.1, rngs=rngs)
        self.tied = self.linear

    def __call__(self, x):
        scale = jnp.sqrt(x[:, 0] + 9)  # fault
        return self.dropout(self.tied(self.norm(self.linear(x)))).mean(1) * scale


def test_nnx(job):
    traces = []

    @nnx.jit(donate_argnames=("model", "optimizer"))
    def step(model, optimizer, metrics, x, y):
        traces.append(1)
        loss, grads = nnx.value_and_grad(lambda model: ((model(x) - y) ** 2).mean())(model)
        optimizer.update(model, grads)
        metrics.update(values=loss)

    def train(wrap):
        model, metrics = Network(nnx.Rngs(0)), nnx.metrics.Average()
        optimizer = nnx.Optimizer(model, adam, wrt=nnx.Param)
        bound = wrap(functools.partial(step, model, optimizer, metrics))
        for x, y in batches(12):
            bound(x, y)
        return bound, nnx.state((model, optimizer, metrics), nnx.Not(nnx.RngKey))

    adam = optax.adam(0.01)
    watched, state = train(job.watch)
    assert_identical(state, train(lambda it: it)[1])
    assert not job.findings
    watched(*next(poisoned(1, at=1)))
    the_fault(job, "nan", "error", 13, "appears in sqrt")
    assert len(traces) == 1


def watched_loop(job, state, data):
    step = job.watch(STEP)  # fault
    for x, y in data:
        state, _ = step(state, x, y)  # fault


def named_loop(job, state, data):
    update = jax.jit(lambda state, grads: state.apply_gradients(grads=grads))
    for x, y in data:
        loss, grads = GRADIENTS(state.params, state, x, y)
        job.tensor("loss", loss, job.parameter("params", state.params), x, y)  # fault
        job.gradient(state.params, grads, loss)
        job.step(loss)  # fault
        state = update(state, grads)


@pytest.mark.parametrize("loop", [watched_loop, named_loop])
class TestDetectors:
    def test_healthy(self, job, loop):
        loop(job, START, batches(120))
        job.close()
        assert not job.findings

    def test_a_rate_that_is_too_high(self, job, loop):
        loop(job, new_state(optax.sgd(3.0)), batches(6))
        the_fault(job, "learning_rate", "warning", 1, "The learning rate is too high: the loss diverges")

    def test_a_wild_sample(self, job, loop):
        data = list(batches(20))
        data[-1][1][5] = -999
        loop(job, START, data)
        the_fault(job, "loss_spike", "warning", 20, "Sample 5", "-999")

    def test_a_frozen_layer_is_a_note(self, job, loop):
        loop(job, new_state(optax.selective_transform(optax.sgd(0.05), freeze_mask=FROZEN)), batches(12))
        job.close()
        assert not told(job) and "Dense_0.kernel do not learn" in job.findings[0].headline


FROZEN = {"Dense_0": True, "Dense_1": False}


def test_a_result_that_is_thrown_away(job):
    step = job.watch(STEP)  # fault
    for x, y in batches(12):
        step(START, x, y)
    job.close()
    the_fault(job, "unchanged_weight", "warning", 1, "each step is given the same weights")


def test_gradients_that_a_watched_function_returns_are_judged(job):
    gradients = job.watch(GRADIENTS)
    for step, (x, y) in enumerate(batches(7), 1):
        gradients(START.params, START, x, y * (1e6 if step > 4 else 1))  # fault
    the_fault(job, "exploding", "warning", 5, "Dense_1.kernel")


def test_nested_parameters_are_named_one_by_one(job):
    x, y = next(batches(1))
    loss, grads = GRADIENTS(START.params, START, x, y)
    grads["Dense_1"]["bias"] = np.float32([np.nan])
    for name, value in START.params.items():
        job.parameter(name, value)
    job.parameter("rest", {"key": jax.random.key(0), "name": "net", "steps": [1, 2]})
    for name, value in grads.items():
        job.gradient(name, value, loss)  # fault
    with pytest.raises(ValueError, match="the gradient has scale, unlike its parameter"):
        job.gradient("Dense_0", {"scale": x})
    job.step(loss)
    assert the_fault(job, "nan", "error", 1).name == "Gradients/Default/Dense_1/Dense_1.bias.grad"
