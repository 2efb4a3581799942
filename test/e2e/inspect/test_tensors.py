"""The tensor routes, against NumPy."""

import random
import warnings

import numpy as np
import pytest

from harness.paused import paused

DTYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64".split()  # noqa: SIM905
SHAPES = [(), (1,), (7,), (3, 5), (40, 130), (2, 3, 4), (4, 1, 3, 2)]


def make(seed, dtype, shape):
    rng = np.random.default_rng(seed)
    if dtype == "bool":
        return np.asarray(rng.random(shape) < 0.5)
    if "int" in dtype:
        return np.asarray(rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True))
    special = rng.choice([np.nan, np.inf, -np.inf, 0], shape)
    return np.where(rng.random(shape) < 0.1, special, rng.normal(size=shape)).astype(dtype)


def weight(step):
    return (np.arange(12, dtype=np.float32).reshape(3, 4) * step) ** 2


ZOO = {f"{t}_{i}": make(i, t, shape) for t in DTYPES for i, shape in enumerate(SHAPES)}
OPERANDS = {
    "a": make(1, "float64", (4, 6)),
    "b": np.random.default_rng(2).normal(size=(4, 6)),
    "row": np.linspace(-2, 3, 6),
    "column": np.arange(-1, 3).reshape(4, 1),
    "n": np.random.default_rng(3).integers(-9, 9, (4, 6)),
}
OTHERS = {
    "large": make(9, "float32", (700, 1100)),
    "empty": np.zeros((0, 3), np.float32),
    "huge": np.array([[1e308, -1e308, 1e300]]),
    "clean": np.ones((2, 2)),
}
TENSORS = {**ZOO, **OPERANDS, **OTHERS}


def one_step(job, step):
    job.parameter("fc.weight", weight(step))
    job.parameter("counts", np.array([200, 3, 2**62], np.uint64) + np.uint64(10 - step))
    job.parameter("growing", np.ones(step))
    job.tensor("use/Add", 1.0, "fc.weight", "counts", "growing")
    for name, value in TENSORS.items():
        job.tensor(f"zoo/{name}", value)


@pytest.fixture(scope="module")
def job(shared_server):
    with paused(shared_server, one_step, at=2) as job, np.errstate(all="ignore"):
        yield job


def random_index(rng, shape):
    def bound(size):
        return rng.choice(["", rng.randint(-size - 2, size + 2)])

    items = [
        str(rng.randrange(-size, size))
        if rng.random() < 0.25
        else f"{bound(size)}:{bound(size)}:{rng.choice(['', '', 2, 3, -1, -2])}"
        for size in shape
    ]
    cut = rng.randint(0, len(items))
    items[cut : rng.randint(cut, len(items))] = ["..."]
    if rng.random() < 0.2:
        items.insert(rng.randint(0, len(items)), "None")
    return f"[{', '.join(items)}]"


def sliced_cases(seed, count):
    rng = random.Random(seed)
    for _ in range(count):
        name = rng.choice(list(ZOO))
        index = random_index(rng, ZOO[name].shape) if rng.random() < 0.8 else "[...]"
        yield {"tensor": name, "slice": index}, np.asarray(eval(f"x{index}", {"x": ZOO[name]}))


def as_json(array):
    def spell(item):
        if isinstance(item, list):
            return [spell(each) for each in item]
        return "NaN" if item != item else {np.inf: "Infinity", -np.inf: "-Infinity"}.get(item, item)

    return spell(array.tolist())


def test_slices_are_numpys(job):
    for operand, expected in sliced_cases(1, 400):
        saved = job.array(**operand)
        assert (saved.dtype, saved.shape, saved.tobytes()) == (
            expected.dtype,
            expected.shape,
            expected.tobytes(),
        )
        reply = job.get("/tensor/values", elide_over=0, **operand)
        assert (reply["dtype"], reply["shape"]) == (expected.dtype.name, list(expected.shape))
        assert reply["values"] == as_json(expected), operand


def check_summary(reply, array):
    x = array.astype(np.float64)
    finite = x[np.isfinite(x)]
    exact = array[np.isfinite(x)]
    mean = reply["statistics"].pop("mean")
    assert reply["statistics"] == {
        "count": x.size,
        "nan": np.isnan(x).sum(),
        "neg_inf": np.isneginf(x).sum(),
        "pos_inf": np.isposinf(x).sum(),
        "negative": (finite < 0).sum(),
        "zero": (finite == 0).sum(),
        "positive": (finite > 0).sum(),
        "min": exact.min().item() if finite.size else None,
        "max": exact.max().item() if finite.size else None,
    }
    tests = {"nan": np.isnan, "pos_inf": np.isposinf, "neg_inf": np.isneginf}
    assert reply["first"] == {kind: np.argwhere(test(x))[:10].tolist() for kind, test in tests.items()}
    assert reply["in_ranges"] == (((x >= -np.inf) & (x <= -1)) | ((x >= 0) & (x <= 0.5))).sum()
    if not finite.size:
        assert (mean, reply["std"], reply["histogram"]) == (None, None, [])
        return
    scale = np.abs(finite).max()
    assert mean == pytest.approx(finite.mean(), abs=1e-9 * scale)
    assert reply["std"] == pytest.approx(finite.std(), abs=1e-9 * scale)
    assert sum(reply["histogram"]) == finite.size
    if np.ptp(finite):  # a value on an edge may fall to either side
        edges = np.linspace(finite.min(), finite.max(), 8)[1:, None]
        below = np.cumsum(reply["histogram"])
        assert ((finite < edges - 1e-9 * scale).sum(1) <= below).all()
        assert ((finite <= edges + 1e-9 * scale).sum(1) >= below).all()


def test_summaries_are_numpys(job):
    large = TENSORS["large"]
    cases = [({"tensor": "large"}, large), ({"tensor": "large", "slice": "[::-1, 5::2]"}, large[::-1, 5::2])]
    for operand, expected in [*sliced_cases(2, 300), *cases]:
        check_summary(job.get("/tensor", bins=7, range=["-inf,-1", "0,0.5"], **operand), expected)


def test_the_largest_values_do_not_overflow_a_summary(job):
    reply = job.get("/tensor", tensor="huge", bins=3)
    assert reply["histogram"] == [1, 1, 1]
    assert reply["std"] == pytest.approx((TENSORS["huge"] / 1e308).std() * 1e308)


def test_an_empty_tensor_is_no_missing_one(job):
    reply = job.get("/tensor", tensor="empty", values=True)
    assert (reply["shape"], reply["values"], reply["statistics"]["count"]) == ([0, 3], [], 0)


def test_long_axes_are_elided(job):
    rows = job.get("/tensor/values", tensor="large", edge=2)["values"]
    corners = as_json(TENSORS["large"][np.ix_([0, 1, -2, -1], [0, 1, -2, -1])])
    expected = [[*row[:2], "...", *row[2:]] for row in corners]
    assert rows == [*expected[:2], "...", *expected[2:]]


def test_values_as_text_keep_every_digit(job):
    assert job.get("/tensor/values", tensor="uint64_2", text=True)["values"] == list(
        map(str, ZOO["uint64_2"])
    )


def test_a_parameter_has_a_previous_value_and_a_difference(job):
    head = job.get("/tensor", tensor="fc.weight")
    assert (head["name"], head["step"], head["has_previous"]) == ("use/fc.weight:0", 2, True)
    np.testing.assert_array_equal(job.array(tensor="fc.weight", view="previous"), weight(1))
    np.testing.assert_array_equal(job.array(tensor="weight:0", view="difference"), weight(2) - weight(1))
    assert job.get("/tensor/values", tensor="counts", view="difference")["values"] == [-1, -1, -1]
    assert not job.get("/tensor", tensor="clean")["has_previous"]
    for name in "clean", "growing":
        assert job.refusal("/tensor", tensor=name, view="difference")[:2] == (404, "NO_PREVIOUS")


def worst(block):
    flat = block.ravel("K")  # of equals, the first in storage wins
    return np.nan if np.isnan(flat).any() else flat[np.abs(flat).argmax()]


@pytest.mark.parametrize(
    ("name", "rows", "columns", "transpose"),
    [
        ("float32_4", 1, 1, False),
        ("float64_4", 3, 2, True),
        ("float16_2", 1, 3, False),
        ("int8_0", 1, 1, False),
        ("large", 1, 1000, False),
        ("int32_4", 7, 9, True),
    ],
)
def test_a_tile_shows_the_worst_of_each_block(job, name, rows, columns, transpose):
    plane = np.atleast_2d(TENSORS[name]).astype(np.float64)
    plane = plane.T if transpose else plane
    expected = [
        [worst(plane[r : r + rows, c : c + columns]) for c in range(0, plane.shape[1], columns)]
        for r in range(0, len(plane), rows)
    ]
    options = {"block_rows": rows, "block_columns": columns, "transpose": transpose}
    for precision, dtype in ("single", np.float32), ("double", np.float64):
        reply = job.request("/tensor/tile", tensor=name, precision=precision, **options)
        shape = tuple(map(int, reply.headers["Stepscope-Shape"].split(",")))
        np.testing.assert_array_equal(
            np.frombuffer(reply.body, dtype).reshape(shape), np.array(expected, dtype)
        )
        assert reply.headers["Stepscope-Step"] == "2"


def test_a_finite_value_stays_finite_in_a_tile(job):
    assert np.isfinite(np.frombuffer(job.request("/tensor/tile", tensor="huge").body, np.float32)).all()


@pytest.mark.parametrize("direction", ["next", "previous"])
@pytest.mark.parametrize("kind", ["nonfinite", "nan", "inf", "pos_inf", "neg_inf", "zero"])
def test_find_visits_each_element_of_a_kind_and_wraps(job, kind, direction):
    x = TENSORS["float32_4"][::-1, :13]
    masks = {"nonfinite": ~np.isfinite(x), "nan": np.isnan(x), "inf": np.isinf(x), "zero": x == 0}
    mask = {**masks, "pos_inf": x == np.inf, "neg_inf": x == -np.inf}[kind]
    expected = np.argwhere(mask).tolist()[:: 1 if direction == "next" else -1]
    query = {"tensor": "float32_4", "slice": "[::-1, :13]", "kind": kind, "direction": direction}
    for turn, index in enumerate([*expected, expected[0]]):
        found = job.get("/tensor/find", **query)
        assert found == {"index": index, "value": as_json(x[tuple(index)]), "wrapped": turn == len(expected)}
        query["from"] = ",".join(map(str, index))
    assert job.get("/tensor/find", tensor="clean", kind=kind)["index"] is None


def random_expression(rng, depth):
    if not depth:
        return rng.choice([f"`{name}`" for name in OPERANDS] * 2 + ["`n`[0]", "`b`[:, -1:]", "`a`[::-1]"])
    x, y = random_expression(rng, depth - 1), random_expression(rng, rng.randrange(depth))
    number = rng.choice(["2", "0.5", "3", "1e-2", "np.pi"])
    return rng.choice(
        [
            f"({x} {rng.choice('+-*/')} {y})",
            f"({x} {rng.choice('+-*')} {number} {rng.choice('*/')} -{y})",
            f"(-{x} ** 2)",
            f"(np.sign({x}) {rng.choice(['//', '%'])} {number})",
            f"(`n` {rng.choice(['//', '%'])} `column` + {x})",
            f"(({x} {rng.choice(['<', '<=', '>', '>=', '==', '!='])} {number}) * {y})",
            f"((np.isnan({x}) | ~np.isinf({y}) & np.isfinite({x})) * 1)",
            f"np.{rng.choice(['abs', 'sqrt', 'log'])}({x})",
            f"np.exp(np.sign({x}))",
            f"({x} + `b`).{rng.choice(['min', 'max', 'mean', 'std', 'sum', 'argmin', 'argmax'])}(axis=0)",
            f"np.{rng.choice(['max', 'sum', 'argmax'])}(({x} + `b`).T, axis=-2)[:, None]",
            f"({x} + (`b` > {number}).{rng.choice(['any', 'all', 'sum', 'mean'])}({rng.choice(['', '0'])}))",
        ]
    )


def test_expressions_are_numpys(job):
    rng = random.Random(3)
    for _ in range(500):
        text = random_expression(rng, rng.randint(1, 3))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            expected = np.asarray(eval(text.replace("`", ""), {"np": np, **OPERANDS}))
        result = job.array(expr=text)
        assert (result.shape, result.dtype) == (expected.shape, expected.dtype), text
        np.testing.assert_allclose(result, expected, rtol=1e-7, atol=1e-9, err_msg=text)


def test_an_expression_may_look_back_and_be_sliced(job):
    reply = job.get(
        "/tensor", expr="(`fc.weight` - prev(`fc.weight`)).max(axis=0)", slice="[1:]", values=True
    )
    assert (reply["name"], reply["values"]) == (None, (weight(2) - weight(1)).max(axis=0)[1:].tolist())


@pytest.mark.parametrize(
    ("path", "query", "status", "words"),
    [
        ("/tensor", {}, 400, "'tensor' is missing"),
        ("/tensor", {"tensor": "lrage"}, 404, "nearest: zoo/large"),
        ("/tensor", {"tensor": "zoo"}, 404, "no tensor 'zoo'"),
        ("/tensor", {"tensor": "large:1"}, 404, "1 output, so no slot 1"),
        ("/tensor", {"tensor": "a", "graph": "x"}, 404, "no graph 'x'"),
        ("/tensor", {"tensor": "a", "rank": 3}, 400, "no rank 3"),
        ("/tensor", {"tensor": "a", "view": "next"}, 400, "now|previous|difference"),
        ("/tensor", {"tensor": "a", "slice": "[4]"}, 400, "4"),
        ("/tensor", {"tensor": "a", "range": "2,1"}, 400, "LOW,HIGH"),
        ("/tensor", {"expr": "`a` +"}, 400, "ends where a value should follow"),
        ("/tensor", {"expr": "a + 1"}, 400, "goes in backticks"),
        ("/tensor", {"expr": "`a` + `a`.T"}, 400, "[4, 6] and [6, 4]"),
        ("/tensor", {"expr": "`a` > 0 & `b` > 0"}, 400, "chained"),
        ("/tensor", {"expr": "`empty`.max()"}, 400, "no max of no elements"),
        ("/tensor", {"expr": "(" * 200 + "1" + ")" * 200}, 400, "at most 100 parts"),
        ("/tensor", {"expr": "`large`[..., None, None] + `large`"}, 400, "too much work"),
        ("/tensor/values", {"expr": "`int64_2` * `int64_2`"}, 400, "no 64-bit integer"),
        ("/tensor/values", {"expr": "`large`[..., None] + `row`", "elide_over": 0}, 400, "at most 4000000"),
        ("/tensor/tile", {"tensor": "int8_5"}, 400, "at most 2 axes"),
        ("/tensor/find", {"tensor": "a", "from": "1"}, 400, "not the index"),
        ("/tensor/find", {"tensor": "a", "from": "1,6"}, 400, "not the index"),
    ],
)
def test_a_refusal_names_its_cause(job, path, query, status, words):
    refusal = job.refusal(path, **query)
    assert refusal[0] == status
    assert words in refusal[2]


def test_operands_need_not_fit_the_cache_together_but_each_must(start_server):
    def step(job, _):
        for name, size in ("x", 200_000), ("y", 200_000), ("z", 300_000):
            job.tensor(name, np.ones(size, np.float32))

    with paused(start_server("--tensor-cache-size", "1"), step) as job:
        assert job.get("/tensor/values", expr="(`x` + `y`).sum()")["values"] == 400_000
        assert job.refusal("/tensor", tensor="z")[:2] == (413, "TOO_LARGE")


def test_a_job_that_is_gone_has_no_values(server):
    with paused(server, one_step, last=1) as job:
        job.driver.post("control", mode="terminate")
        assert job.refusal("/tensor", tensor="a")[:2] == (409, "NOT_PAUSED")
        assert job.get("/node", node="a", statistics=True)["slots"][0]["status"] == "not_paused"
