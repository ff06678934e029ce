"""NumPy's meaning in fused functions: known cases, and what random functions cannot show."""

import warnings

import jitkern as jk
import ml_dtypes
import numpy as np
import pytest
from support import assert_close, integers, normal

BYTES = np.arange(600).astype(np.uint8).reshape(2, 300)
LONGS = np.int64([[1, 2**53, 2**53 + 1], [-7, 2**63 - 1, -(2**63)]])
TIES = np.float32([[1, 3, 3, -0.0, 0], [2, np.nan, 9, np.nan, -9], [-np.inf] * 5])
CUBE = np.arange(60, dtype=np.float32).reshape(3, 4, 5)
EMPTY = np.zeros((0, 3), np.float32)

CASES = [
    (BYTES, lambda x: (x > 0).sum()),
    (BYTES, lambda x: x / 255),
    (BYTES, lambda x: x.sum(1)),
    (BYTES, lambda x: x.sum() / 7),
    (BYTES, lambda x: x.sum(1) > 33_600),
    (BYTES, lambda x: x.mean(0)),
    (BYTES, lambda x: (x < 300) & (x != -1)),
    (BYTES, lambda x: ~x + 200),
    (BYTES, lambda x: np.clip(x, -1, 300)),
    (BYTES, lambda x: x @ x.T),
    (LONGS, lambda x: x + (2**53 + 1)),
    (LONGS, lambda x: x == 2**53 + 1),
    (LONGS, lambda x: np.where(x > 1, 2**63 - 1, x // -2 + x % 5)),
    (LONGS, lambda x: x.argmax(1) * 10 + x.argmin(1)),
    (TIES, lambda x: x.argmax(1) * 10 + np.argmin(x, axis=-1)),
    (TIES, lambda x: x.argmax(0, keepdims=True) + x.argmin()),
    (TIES, lambda x: np.where(np.isnan(x) | (x < 0), 0.5, 2)),
    (TIES, lambda x: (x > 0) + (x > 2)),
    (CUBE, lambda x: x[-10::-1]),
    (CUBE, lambda x: x[:, 9:-9:-2]),
    (CUBE, lambda x: x.sum(axis=())),
    (CUBE, lambda x: x[None, ..., None, 1]),
    (CUBE, lambda x: x[0, :, [1, 3]]),
    (CUBE, lambda x: x[x[0, 0, :2].astype(np.int32)]),
    (CUBE, lambda x: x.transpose(2, 0, 1) + x.transpose((2, 0, 1))),
    (CUBE, lambda x: x.var(-1) + np.std(x, axis=2, ddof=1)),
    (CUBE, lambda x: np.clip(x, 3, x[0] * 2) + np.sum(x, axis=0)),
    (CUBE, lambda x: x * np.float64(0.1)),
    (CUBE, lambda x: np.stack([len(x) * row for row in x])),
    (CUBE.astype(np.float16) / 10, lambda x: x == 0.1),
    (EMPTY, lambda x: x.mean(0)),
    (EMPTY, lambda x: x.reshape(3, 0)),
    (EMPTY, lambda x: x.all(0) ^ x.any(0)),
]


def assert_as_numpy(fused, function, *arrays):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        wanted = np.asarray(function(*(array.copy() for array in arrays)))
    got = fused(*arrays)
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
    if wanted.dtype.kind == "f":
        np.testing.assert_allclose(got, wanted, 4 * np.finfo(wanted.dtype).eps)
    else:
        np.testing.assert_array_equal(got, wanted)


@pytest.mark.parametrize(("x", "function"), CASES)
def test_known_cases(x, function):
    assert_as_numpy(jk.fuse(function), function, x)


def test_empty_axis_after_others():
    mean, largest = jk.fuse(lambda x: x[2:].mean()), jk.fuse(lambda x: x[2:].argmax() + x.max())
    assert (mean(np.ones(5)), largest(np.ones(5))) == (1, 1)
    assert np.isnan(mean(np.ones(2)))
    with pytest.raises(ValueError, match="empty axis"):
        largest(np.ones(2))
    assert mean.compile(np.ones(7)) is mean.compile(np.ones(9))


def test_operations_in_place():
    def function(x):
        total = x * 2
        alias = total
        total += x.astype(np.float64)
        total /= 4
        return alias

    assert_as_numpy(jk.fuse(function), function, CUBE)


def test_sum_of_bytes_into_out():
    out = np.zeros(2, np.uint64)
    total = jk.fuse(lambda x: x.sum(1))
    total(BYTES, out=out)
    assert out.tolist() == BYTES.sum(1).tolist()
    with pytest.raises(TypeError, match="uint64"):
        total(BYTES, out=out.astype(np.int64))


def test_operators_of_the_graph_keep_their_meaning():
    x, halves = normal(4, 8), normal(8, 8, dtype=ml_dtypes.bfloat16)
    assert_close(jk.fuse(lambda x: jk.mul(x > 0, x))(x), np.maximum(x, 0), 0)
    assert_close(jk.fuse(lambda x: (x > 0) - (x < 0))(x), np.sign(x), 0)
    assert_close(jk.fuse(lambda x: x.reshape(0, 2, 4))(x), x.reshape(4, 2, 4), 0)
    assert jk.fuse(lambda x: np.clip(x @ x, 0, 1))(halves).dtype == halves.dtype


def test_comparison_as_the_mask_of_attention():
    q, places = normal(2, 5, 16), integers(0, 9, 5).astype(np.float32)
    fused = jk.fuse(lambda q, places: jk.attention(q, q, q, places[:, None] >= places))
    assert_close(fused(q, places), jk.attention(q, q, q, places[:, None] >= places))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.where((x > 0) & ~(x > 1) | np.isnan(x), x, np.clip(x, -1, 1) * (x < 2)),
        lambda x: (x - x.mean(-1)[:, None]) / np.sqrt(x.var(-1, keepdims=True) + 1e-5),
        lambda x: x > 0,
    ],
)
def test_stays_one_kernel(function):
    assert jk.fuse(function).compile(normal(4, 8)).kernel_count == 1


def change_a_view(x):
    y = x + 1
    first = y[0]
    first += 1
    return y


def assign_a_part(x):
    x[0] = 1


@pytest.mark.parametrize(
    ("function", "error", "advice"),
    [
        (lambda x: x[x > 0], TypeError, "np.where"),
        (lambda x: x[True], TypeError, "np.where"),
        (lambda x: x[[0], [1]], TypeError, "one index"),
        (lambda x: np.where(x), TypeError, r"np.where\(c, x, y\)"),
        (lambda x: x & 1, TypeError, "compare first"),
        (lambda x: x + x.astype(np.int8), TypeError, "int16.*astype"),
        (lambda x: x.sum() - 1, TypeError, "uint64.*astype"),
        (lambda x: x + 300, ValueError, "300.*astype"),
        (lambda x: x / 2 % 3, TypeError, "np.floor"),
        (lambda x: np.sort(x), TypeError, "np.sort.*outside"),
        (lambda x: np.arctan(x), TypeError, "np.arctan.*outside"),
        (lambda x: np.add.reduce(x), TypeError, "np.sum"),
        (lambda x: np.sum(x, where=x > 0), TypeError, "axis, dtype"),
        (lambda x: np.ones(300)[x], TypeError, "gather"),
        (change_a_view, ValueError, r"x = x \+ y"),
        (assign_a_part, TypeError, "np.where"),
    ],
)
def test_refusals_say_what_to_write(function, error, advice):
    with pytest.raises(error, match=advice):
        jk.fuse(function)(BYTES)
