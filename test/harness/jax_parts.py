"""What the tests of JAX share."""

import flax.linen as nn
import jax
import numpy as np
import optax
from flax.training.train_state import TrainState


def told(job):
    return [finding for finding in job.findings if finding.level != "note"]


def the_fault(job, kind, level, step, *words):
    """The job's only error or warning, which must blame a line that is marked as the fault."""
    assert len(told(job)) == 1, "\n".join(map(str, job.findings))
    (finding,) = told(job)
    assert (finding.kind, finding.level, finding.step) == (kind, level, step), str(finding)
    assert finding.code.endswith("# fault"), str(finding)
    assert all(word in str(finding) for word in words), str(finding)
    return finding


def assert_identical(first, second):
    assert jax.tree.structure(first) == jax.tree.structure(second)
    for one, other in zip(jax.tree.leaves(first), jax.tree.leaves(second)):
        assert np.asarray(one).tobytes() == np.asarray(other).tobytes()


def batches(count):
    random = np.random.default_rng(0)
    for _ in range(count):
        x = random.normal(size=(8, 4)).astype(np.float32)
        yield x, x.sum(1) / 2


class MLP(nn.Module):
    @nn.compact
    def __call__(self, x):
        return nn.Dense(1)(nn.tanh(nn.Dense(4)(x)))[:, 0]


def new_state(optimizer=None, model=None):
    model = model or MLP()
    random = np.random.default_rng(1)
    shapes = jax.eval_shape(model.init, jax.random.key(0), np.ones((8, 4), np.float32))["params"]
    params = jax.tree.map(lambda it: jax.device_put(random.normal(0, 0.5, it.shape).astype(it.dtype)), shapes)
    return TrainState.create(apply_fn=model.apply, params=params, tx=optimizer or optax.sgd(0.05))


def loss_of(params, state, x, y):
    return ((state.apply_fn({"params": params}, x) - y) ** 2).mean()


def train_step(state, x, y):
    loss, grads = jax.value_and_grad(loss_of)(state.params, state, x, y)
    return state.apply_gradients(grads=grads), {"loss": loss}
