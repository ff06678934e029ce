import gc
import weakref

import jitkern as jk
import numpy as np
import pytest
from support import Tensor, assert_close, integers, normal, sigmoid, softmax


def test_traced_once_for_each_set_of_ranks_and_dtypes():
    traces = []

    @jk.fuse
    def swiglu(a, b):
        traces.append((a.ndim, a.dtype))
        return jk.silu(a) * b

    for dtype in np.float32, np.float64:
        for first, second in ((1, 8), (1, 8)), ((5, 7), (5, 7)), ((5, 1), (1, 9)), ((0, 3), (1, 3)):
            a, b = normal(*first, dtype=dtype), normal(*second, dtype=dtype)
            assert_close(swiglu(a, b), a * sigmoid(a) * b, dtype=dtype)
    swiglu(normal(3), normal(3))
    assert traces == [(2, np.float32), (2, np.float64), (1, np.float32)]
    assert swiglu.compile(normal(3), normal(3)) is swiglu.compile(normal(4), normal(4))
    assert swiglu.compile(a, b).kernel_count == 1
    assert "mul" in swiglu.explain(a, b)


# Each runs on NumPy's arrays as well as on values.
FORMULAS = [
    lambda x, y: (1 - x) * 2 / (3 + y * y) - -abs(x) + 2 / (y * y + 1),
    lambda x, y: x**2 + abs(y) ** 0.5 + 2**x,
    lambda x, y: (x < y) * x + (x >= 0) * y + (x == x) * y + (y < 0.5) * x,
    lambda x, y: np.float32(2) * np.exp(x) + np.maximum(x, y) * np.sqrt(2).item(),
    lambda x, y: np.arange(6, dtype=np.float32) - x @ y.T @ y,
    lambda x, y: x - x.mean(-1, keepdims=True) + y.max(0) + y.sum() + x.min((0, 1), keepdims=True),
    lambda x, y: x[1:, ::2] + y[:-1, 1::2],
    lambda x, y: x[..., ::-1] * y[-1] + x[0, 2],
    lambda x, y: x[:1] + y,
    lambda x, y: x.reshape(-1, 3) * y.shape[-1] ** -0.5,
    lambda x, y: (x * 9).astype(np.int32).astype("float32") + y,
    lambda x, y: x,
]


@pytest.mark.parametrize("formula", FORMULAS)
def test_agrees_with_numpy(formula):
    fused = jk.fuse(formula)
    for rows in 4, 1, 7:
        x, y = normal(rows, 6), normal(rows, 6)
        assert_close(fused(x, y), formula(x, y))


def test_reading_a_shape_traces_each_shape():
    scale = jk.fuse(lambda x: x * x.shape[0])
    for size in 2, 3, 2, 1:
        assert scale(np.ones(size)).tolist() == [size] * size


def test_other_arguments_are_fixed():
    @jk.fuse
    def shift(x, by, *, negate=False):
        return -x + by if negate is True else x + by

    x = np.float32([-0.0])
    assert [shift(x + 1, by).item() for by in (1, 2.5, np.float32(3), 1)] == [2, 3.5, 4, 2]
    assert [shift(x + 1, 0, negate=flag).item() for flag in (True, 1, False)] == [-1, 1, 1]
    assert [np.signbit(shift(x, zero)).item() for zero in (0.0, -0.0)] == [False, True]
    assert [np.signbit(shift(x, zero)).item() for zero in np.float32([0, -0.0])] == [False, True]
    assert [shift(x, one).dtype for one in (1.0, np.float64(1))] == [np.float32, np.float64]
    assert shift.compile(x, np.nan) is shift.compile(x, float("nan"))
    steps = [np.array(value, np.float32) for value in (1, 2)]
    assert shift.compile(x, steps[0]) is shift.compile(x, steps[1])
    with pytest.raises(TypeError, match="unhashable"):
        shift(x, {})


def test_arrays_by_keyword_and_in_lists():
    difference = jk.fuse(lambda a, b: a - b[0] * b[1][0])
    a, b, c = normal(5), normal(5), normal(5)
    assert_close(difference(a, [b, (Tensor(c),)]), a - b * c)
    assert_close(difference(b=[a, [b]], a=c), c - a * b)
    endless = []
    endless.append(endless)
    with pytest.raises(ValueError, match="nests"):
        difference(a, endless)


def test_results():
    x = normal(5)
    first, second, third = jk.fuse(lambda x: (x + 1, x + 1, x))(x)
    assert not np.shares_memory(first, second) and not np.shares_memory(third, x)
    assert_close(second, x + 1)
    (only,) = jk.fuse(lambda x: (-x,))(x)
    assert_close(only, -x)


def test_captured_arrays_are_copied_at_the_trace():
    w = normal(8, 3)
    project, original = jk.fuse(lambda x: jk.relu(x @ w)), w.copy()
    assert project.compile(normal(2, 8)).kernel_count == 1
    w[...] = 0
    for x in normal(2, 8), normal(1, 8):
        assert_close(project(x), np.maximum(x @ original, 0))


def test_array_that_is_refilled_during_the_trace():
    def function(x):
        scratch = np.zeros(4, np.float32)
        for step in 1, 2, 3:
            scratch[:] = step
            x = jk.add(x, scratch) + scratch
        return x

    assert jk.fuse(function)(np.zeros(4, np.float32)).tolist() == [12] * 4


def test_nested_functions_and_methods_fuse():
    class Model:
        gain = 3

        @jk.fuse
        def scale(self, x):
            return x * self.gain

    outer = jk.fuse(lambda x: jk.softmax(Model().scale(x)))
    x = normal(3, 9)
    assert_close(Model().scale(x), x * 3)
    assert_close(outer(x), softmax(x * 3))
    assert outer.compile(x).kernel_count == 1


def test_switch():
    choose = jk.fuse(lambda i, x: jk.switch(i, x * 2, x * 3))
    x = normal(4)
    assert_close(choose(np.array(1), x), x * 3)
    with pytest.raises(IndexError):
        choose(np.array(2), x)


@pytest.mark.parametrize("options", [{}, {"format": "q4_0"}, {"format": "q8_0", "compute": "i8"}])
def test_layers_in_a_trace(options):
    up = jk.Linear(normal(32, 64), normal(32), "silu", gate=normal(32, 64), **options)
    down = jk.Linear(normal(64, 32) / 100, activation="tanh", **options)

    def block(tokens):
        x = up.rows(tokens)
        return down(up(x) / 64, residual=x)

    tokens = integers(0, 32, 2, 5)
    assert_close(jk.fuse(block)(tokens), block(tokens), 1e-4)


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x: x if x > 0 else -x, TypeError, "where"),
        (lambda x: np.asarray(x), TypeError, "no data"),
        (lambda x: None, TypeError, "a result"),
        (lambda x: x + np.ones(3, np.float32), ValueError, "broadcast"),
        (lambda x: jk.relu(x, out=x), TypeError, "out"),
        (lambda x: x[4], IndexError, "4"),
        (lambda x: x[0, 0], IndexError, "too many"),
        (lambda x: 1 / 0, ZeroDivisionError, "zero"),
        (lambda: 1, TypeError, "argument"),
    ],
)
def test_mistakes(function, error, message):
    with pytest.raises(error, match=message):
        jk.fuse(function)(normal(4))


def test_a_masked_array_is_refused():
    total, masked = jk.fuse(lambda x: x.sum()), np.ma.masked_greater(np.float32([1, 2, 100]), 9)
    assert total(masked.data) == 103
    for call in lambda: total(masked), lambda: jk.fuse(lambda x: x + masked)(masked.data):
        with pytest.raises(TypeError, match="masked array"):
            call()


def test_value_that_escapes():
    kept = []
    jk.fuse(lambda x: kept.append(x) or x)(normal(4))
    with pytest.raises(ValueError, match="has returned"):
        kept[0] + 1
    with pytest.raises(ValueError, match="another"):
        jk.fuse(lambda x: x + kept[0])(normal(4))


def test_function_is_freed():
    w = normal(4)
    function = jk.fuse(lambda x: x * w)
    function(w)
    reference = weakref.ref(function)
    del function
    gc.collect()
    assert reference() is None
