"""Job.watch names the primitive and the line that made a NaN, whatever JAX has wrapped around them."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import NamedSharding
from jax.sharding import PartitionSpec as P

from harness.jax_parts import assert_identical, the_fault, told

GOOD = np.array([[1, 2], [3, 4]], np.float32)
ZERO, NEGATIVE = GOOD * np.float32([[1], [0]]), GOOD * np.float32([[1], [-1]])
ONES = np.ones((2, 2), np.float32)


def descend(loss):
    def step(w, x):
        value, slope = jax.value_and_grad(loss)(w, x)
        return w - 0.01 * slope, value

    return step


def forward(w, x):
    return jnp.log(w * x).sum()  # fault


def backward(w, x):
    jnp.linalg.norm(w[0])  # JAX keeps this call's traceback for the next one too
    return jnp.linalg.norm((w * x)[1])  # fault


def infinite_slope(w, x):
    return jnp.sqrt(w - 1 + x).sum()  # fault


def hidden_branch(w, x):
    roots = jnp.sqrt(w * x)  # fault
    return jnp.where(x > 0, roots, 0).sum()


def unchosen_nan(w, x):
    safe = jnp.where(x > 0, jnp.log(x), 0)
    return jnp.sqrt(w * x + safe).sum()  # fault


def in_scan(w, x):
    def body(total, row):
        return total + jnp.log(w[0] * row).sum(), total  # fault

    return jax.lax.scan(body, 0.0, x[np.array([0, 0, 0, 1])])[0]


def in_backward_of_scan(w, x):
    def body(total, row):
        return total + jnp.sqrt(w[0] * row).sum(), None  # fault

    return jax.lax.scan(body, 0.0, x, reverse=True)[0]


def in_remat(w, x):
    return jax.checkpoint(lambda w: jnp.sqrt(w * x))(w).sum()  # fault


def in_vmap_and_cond(w, x):
    def root(row):
        return jnp.sqrt(row).sum()  # fault

    return jax.lax.cond(w[0, 0] > 0, lambda: jax.vmap(root)(w * x).sum(), lambda: w.sum())


def in_while(w, x):
    def body(carry):
        return carry[0] + 1, jnp.log(x + 2 - carry[0])  # fault

    return (w * jax.lax.while_loop(lambda carry: carry[0] < 3, body, (0, x))[1]).sum()


@jax.custom_vjp
def scaled(w, x):
    return w * x


def scaled_backward(x, slope):
    return slope * x / x, None


scaled.defvjp(lambda w, x: (w * x, x), scaled_backward)


def in_custom_vjp(w, x):
    return scaled(w, x).sum()  # fault


def masked_row(w, x):
    scores = jnp.where(x > 0, w * x, -jnp.inf)
    return jax.nn.softmax(scores)[:, 0].sum()  # fault


def after_a_mask(w, x):
    weights = jax.nn.softmax(jnp.where(np.tri(2, dtype=bool), w, -jnp.inf))
    return jnp.log(weights @ x + x).sum()  # fault


def index_out_of_range(w, x):
    return jnp.take(w[0], (x[1] < 0) * 5).sum()  # fault


def with_random_numbers(w, x):
    noise = jax.random.uniform(jax.random.fold_in(jax.random.key(0), 1), (2, 2))
    return jnp.log(w * x + noise).sum()  # fault


CASES = [
    (forward, NEGATIVE, "nan", "NaN first appears in log", "2 NaN (the first at [1, 0])"),
    (backward, ZERO, "inf", "in the backward of sqrt", "Its div made", "part of JAX's norm"),
    (hidden_branch, NEGATIVE, "nan", "appears in sqrt", "jnp.where(keep, x, 1)"),
    (unchosen_nan, NEGATIVE, "nan", "appears in sqrt"),
    (in_scan, NEGATIVE, "nan", "appears in log"),
    (in_backward_of_scan, ZERO, "inf", "in the backward of sqrt"),
    (in_remat, ZERO, "inf", "in the backward of sqrt"),
    (in_vmap_and_cond, NEGATIVE, "nan", "appears in sqrt"),
    (in_while, NEGATIVE, "nan", "appears in log"),
    (in_custom_vjp, ZERO, "nan", "appears in div", "in the backward pass"),
    (masked_row, NEGATIVE, "nan", "appears in sub", "The mask covers all of 1 row"),
    (after_a_mask, NEGATIVE, "nan", "appears in log"),
    (index_out_of_range, NEGATIVE, "nan", "appears in gather", "An index is out of range"),
    (with_random_numbers, NEGATIVE, "nan", "appears in log"),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0].__name__)
def test_the_origin_is_named(job, case):
    loss, bad, kind, *words = case
    step = job.watch(jax.jit(descend(lambda w, x: loss(w, x) * w.sum()), donate_argnums=0))
    w, _ = step(jnp.array(ONES), GOOD)
    assert not job.findings
    step(w, bad)
    assert w.is_deleted()
    the_fault(job, kind, "error", 2, *words)


def test_weights_that_only_fall_to_minus_infinity_in_the_first_step(job):
    job.watch(jax.jit(descend(infinite_slope), donate_argnums=0))(jnp.array(ONES), ZERO)
    the_fault(job, "inf", "error", 1, "in the backward of sqrt")


def test_a_nan_in_the_batch_is_blamed_on_its_argument(job):
    job.watch(jax.jit(descend(forward)))(ONES, x=GOOD * np.float32([1, np.nan]))
    the_fault(job, "nan", "error", 1, "already in the argument x")


def test_masks_and_sentinels_in_the_results_are_no_finding(job):
    @job.watch
    @jax.jit
    def step(w, best, mask):
        def loss(w):
            logits = w["kernel"] + w["stored_mask"] + mask
            return -jax.nn.log_softmax(logits)[:, 0].sum(), logits

        (value, logits), slope = jax.value_and_grad(loss, has_aux=True)(w)
        return jax.tree.map(lambda w, g: w - g, w, slope), best + 0, value, logits

    mask = np.float32([[0, -np.inf], [0, 0]])
    *_, logits = step({"kernel": ONES, "stored_mask": mask}, np.float32("inf"), mask)
    assert logits[0, 1] == -np.inf and not job.findings


def test_a_nan_in_an_evaluation_is_a_warning(job):
    evaluate = job.watch(jax.jit(lambda w, x: {"score": forward(w, x)}))
    evaluate(ONES, GOOD), evaluate(ONES, NEGATIVE), evaluate(ONES, NEGATIVE)
    the_fault(job, "nan", "warning", 2, "appears in log", "It reaches score")


def test_nothing_of_the_jobs_runs_twice(job):
    calls = []

    @functools.partial(jax.jit, static_argnames="name")
    def step(w, x, name):
        calls.append(name)
        jax.debug.callback(lambda: calls.append("callback"))
        return descend(forward)(w, x)

    job.watch(step)(ONES, NEGATIVE, "traced")
    jax.effects_barrier()
    the_fault(job, "nan", "warning", 1, "appears in log", "The gradients that were applied were finite")
    assert calls == ["traced", "callback"]


def test_an_effect_with_a_result_ends_the_replay(job):
    calls = []

    def step(w, x):
        x = jax.experimental.io_callback(lambda x: calls.append(1) or x, x, x)
        return descend(infinite_slope)(w, x)

    job.watch(jax.jit(step))(ONES, NEGATIVE)  # fault
    the_fault(job, "nan", "error", 1, "appears in step", "io_callback has an effect")
    assert calls == [1]


def test_donated_arguments_are_not_copied_where_memory_is_short(job, monkeypatch):
    monkeypatch.setattr("stepscope.jax.reader.has_room_for", lambda *_, **__: False)
    step = job.watch(jax.jit(descend(infinite_slope), donate_argnums=0))
    step(step(jnp.array(ONES), GOOD)[0], NEGATIVE)  # fault
    the_fault(job, "nan", "error", 2, "results for w", "no room for a copy")


def parallel(w, x):
    value, slope = jax.value_and_grad(infinite_slope)(w, x * (1 + jax.lax.axis_index("batch")))
    return w - 0.01 * jax.lax.pmean(slope, "batch"), jax.lax.pmean(value, "batch")


def test_pmap(job):
    step = jax.pmap(parallel, axis_name="batch")
    assert_identical(job.watch(step)(ONES, GOOD), step(ONES, GOOD))
    job.watch(step)(ONES, NEGATIVE)
    the_fault(job, "nan", "error", 2, "appears in sqrt", "(the first at [1, 0])", "counts the devices")


@pytest.mark.parametrize("kind", ["shard_map", "Auto", "Explicit"])
def test_a_mesh(job, kind):
    mesh = jax.make_mesh(
        (2,), ("batch",), (getattr(jax.sharding.AxisType, kind, jax.sharding.AxisType.Auto),)
    )
    with jax.set_mesh(mesh):
        step, place = descend(infinite_slope), P("batch")
        if kind == "shard_map":
            step = jax.shard_map(parallel, in_specs=(P(), place), out_specs=P())
        step = job.watch(jax.jit(step, donate_argnums=0))
        w = jax.device_put(ONES, NamedSharding(mesh, P() if kind == "shard_map" else place))
        for x in (GOOD, NEGATIVE):
            w, _ = step(w, jax.device_put(x, NamedSharding(mesh, place)))
    the_fault(job, "nan", "error", 2, "appears in sqrt")


def test_a_watched_function_is_still_that_function(job):
    step = jax.jit(descend(forward))
    watched = job.watch(step)
    assert (
        watched.__name__ == "step" and watched.lower(ONES, GOOD).as_text() == step.lower(ONES, GOOD).as_text()
    )
    assert jax.eval_shape(watched, ONES, GOOD)[1].shape == ()
    with pytest.raises(TypeError, match="incompatible shapes"):
        watched(ONES, np.ones((3, 3), np.float32))
    with pytest.raises(TypeError, match=r"job.watch\(jax.jit\(step\)\)"):
        job.watch(descend(forward))
    assert not told(job)


def test_no_copy_outlives_its_step(job):
    step, shape = job.watch(jax.jit(descend(forward), donate_argnums=0)), (3, 7)
    w = jnp.ones(shape)
    for _ in range(3):
        w, _ = step(w, np.ones(shape, np.float32))
        assert sum(each.shape == shape for each in jax.live_arrays()) == 1


def test_an_interrupt_does_not_lose_a_donated_state(job, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    step = job.watch(jax.jit(descend(forward), donate_argnums=0))
    w, _ = step(jnp.array(ONES), GOOD)
    monkeypatch.setattr(jax, "block_until_ready", interrupt)
    with pytest.raises(KeyboardInterrupt):
        for _ in range(3):
            w, _ = step(w, GOOD)
    assert np.allclose(w, 0.98, atol=1e-3)
