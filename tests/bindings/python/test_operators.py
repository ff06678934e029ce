"""The functions that are made from the library's tables."""

import inspect
import math
import pickle

import jitkern as jk
import ml_dtypes
import numpy as np
import pytest
from support import assert_close, integers, normal, sigmoid, softmax

erf = np.vectorize(math.erf)


def rms_norm(x, epsilon=1e-5):
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + epsilon)


def layer_norm(x, epsilon=1e-5):
    return rms_norm(x - x.mean(-1, keepdims=True), epsilon)


UNARY = {
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": sigmoid,
    "silu": lambda x: x * sigmoid(x),
    "gelu": lambda x: x * (1 + erf(x / math.sqrt(2))) / 2,
    "erf": erf,
    "neg": np.negative,
    "softmax": softmax,
    "log_softmax": lambda x: np.log(softmax(x)),
    "layer_norm": layer_norm,
    "rms_norm": rms_norm,
    "row_sum": lambda x: x.sum(-1, keepdims=True),
} | {name: getattr(np, name) for name in "abs ceil cos exp floor round sin square tanh".split()}
BINARY = {"sub": np.subtract, "mul": np.multiply, "div": np.divide} | {
    name: getattr(np, name) for name in "add minimum maximum less greater_equal".split()
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", UNARY)
def test_unary(name, dtype):
    for shape in (2, 3, 37), (5, 2, 100), (1, 4, 1), (19,):
        x = normal(*shape, dtype=dtype)
        assert_close(getattr(jk, name)(x), UNARY[name](x.astype(np.float64)), dtype=dtype)


@pytest.mark.parametrize("name", BINARY)
def test_binary_broadcasts(name):
    for first, second in (
        ((3, 4), (3, 4)),
        ((3, 4), (4,)),
        ((3, 1), (1, 4)),
        ((1,), (5,)),
        ((), (2,)),
    ):
        a, b = normal(*first), normal(*second)
        assert_close(getattr(jk, name)(a, b), BINARY[name](a, b))
    assert_close(getattr(jk, name)(0.3, b), BINARY[name](0.3, b))


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_narrow_floats(dtype):
    x = normal(3, 40, dtype=dtype)
    assert_close(jk.sigmoid(x), sigmoid(x.astype(np.float64)), 2**-8, dtype)
    assert_close(jk.cast(x, np.float32), x.astype(np.float32), 0)


def test_integers_are_exact():
    a = np.int64([2**60 + 1, -3])
    assert jk.add(a, a).tolist() == [2**61 + 2, -6]
    assert jk.add(a, 2**53 + 1).tolist() == [2**60 + 2**53 + 2, 2**53 - 2]


@pytest.mark.parametrize(("dtype", "tie"), [(np.float16, 2049), (ml_dtypes.bfloat16, 257)])
def test_doubles_are_rounded_once(dtype, tie):
    x = np.repeat([tie + 1e-7, tie + 2 - 1e-7, -tie - 1e-7], 13)
    wanted = np.sign(x) * (tie + 1)
    assert_close(jk.cast(x, dtype), wanted, 0, dtype)
    assert_close(jk.fuse(lambda x: x.astype(dtype).astype(np.float32))(x), wanted, 0)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_large_angles_among_small_ones(dtype):
    x = normal(5, 203, dtype=dtype)
    x.flat[::29] *= np.geomspace(1e5, np.finfo(dtype).max / 9, 35)
    exact = x.astype(np.float64)
    sine, cosine = jk.fuse(lambda x: (np.sin(x), np.cos(x) + x * 0))(x)
    assert_close(sine, np.sin(exact), 2 * np.finfo(dtype).eps, dtype)
    assert_close(cosine, np.cos(exact), 2 * np.finfo(dtype).eps, dtype)
    waves = jk.fuse(lambda x: jk.layer_norm(np.sin(x) * 1e30) + jk.softmax(np.cos(x)))
    assert_close(waves(x), layer_norm(np.sin(exact) * 1e30) + softmax(np.cos(exact)), dtype=dtype)


@pytest.mark.parametrize("width", [2, 16, 45, 384, 5000])
@pytest.mark.parametrize("norm", [rms_norm, layer_norm])
def test_norms_of_large_rows_in_place(norm, width):
    x = normal(11, width) * np.float32([1, 1e20, 1, 1, 1e37, 1, 1, 1, 1, 1e25, 1e10])[:, None]
    fused = getattr(jk, norm.__name__)
    # The second is costly enough to be stored between the passes.
    for before in (lambda x: x), (lambda x: x / (np.tanh(x) + 3)):
        y = x.copy()
        jk.fuse(lambda x, before=before: fused(before(x)))(y, out=y)
        assert_close(y, norm(before(x.astype(np.float64))), 1e-4)


def test_shapes():
    x = normal(2, 3, 4)
    assert_close(jk.reshape(x, (0, -1)), x.reshape(2, 12), 0)
    assert_close(jk.transpose(x, [2, 0, 1]), x.transpose(2, 0, 1), 0)
    assert_close(jk.slice(x, -1, 1, 4, step=2), x[..., 1:4:2], 0)
    assert_close(jk.concat(x, x, axis=1), np.concatenate([x, x], 1), 0)
    assert_close(jk.concat([x, x]), np.concatenate([x, x], -1), 0)
    assert_close(jk.reduce_mean(x, axes=(0, 2)), x.mean((0, 2), keepdims=True))
    assert_close(jk.softmax(x, axis=1), softmax(x, 1))
    assert_close(jk.clip(x, -0.5, 0.25), x.clip(-0.5, 0.25), 0)
    for got, wanted in zip(jk.split(x, [1, 3], axis=-1), np.split(x, [1], -1), strict=True):
        assert_close(got, wanted, 0)


def test_gather():
    table, indices = normal(9, 5), integers(-9, 9, 2, 3)
    assert_close(jk.gather(table, indices), table[indices], 0)
    with pytest.raises(IndexError, match="9"):
        jk.gather(table, np.int64([9]))


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_matmul(dtype):
    a, b = normal(2, 5, 7, dtype=dtype), normal(7, 3, dtype=dtype)
    assert_close(jk.matmul(a, b), a @ b, dtype=dtype)


def test_optional_inputs_and_attributes():
    x, scale, bias = normal(4, 20), normal(20), normal(20)
    assert_close(jk.layer_norm(x, scale, bias, epsilon=0.5), layer_norm(x, 0.5) * scale + bias)
    assert_close(jk.layer_norm(x, None, None, np.float32(2)), layer_norm(x, 2))
    assert_close(jk.layer_norm(scale=scale, x=x), layer_norm(x) * scale)
    assert_close(jk.layer_norm(x, bias=bias), layer_norm(x) + bias)
    assert_close(jk.seq_pool(x, type="avg"), x.mean(0))


def test_several_results():
    gates, cell = normal(3, 20), normal(3, 5)
    candidate, i, f, o = np.split(gates, 4, -1)
    new_cell = np.tanh(candidate) * sigmoid(i) + cell * sigmoid(f)
    ct, ht = jk.lstm_ct_ht(gates, cell, out=(cell, None))
    assert ct is cell
    assert_close(ct, new_cell)
    assert_close(ht, np.tanh(new_cell) * sigmoid(o))
    with pytest.raises(ValueError, match="out must hold 2"):
        jk.lstm_ct_ht(gates, cell, out=cell)


def test_attribute_that_keeps_changing():
    x = normal(2, 8)
    for step in range(1, 300):
        assert_close(jk.rms_norm(x, epsilon=step), rms_norm(x, step))


def test_indices():
    x = normal(4, 9)
    assert_close(jk.arg_max(x), x.argmax(-1), 0, np.int32)
    with pytest.raises(IndexError, match="outside"):
        jk.emb_seq_pool(x, np.int64([[4]]))


def test_images_and_lines():
    x = normal(2, 4, 3, 5)
    assert_close(jk.resize(x, scales=(2, 0.5), coordinates="asymmetric"), x.repeat(2, 2)[..., :4:2])
    assert_close(jk.instance_norm(x), layer_norm(x.reshape(2, 4, -1), 1e-5).reshape(x.shape))
    assert_close(jk.group_norm(x, groups=2), layer_norm(x.reshape(2, 2, -1), 1e-5).reshape(x.shape))
    assert_close(jk.arg_min(x, axis=1), x.argmin(1), 0, np.int32)
    assert_close(jk.cumsum(x, axis=2), x.cumsum(2))
    assert_close(jk.elu(x), np.where(x < 0, np.expm1(x), x))


def test_call_reaches_optional_outputs():
    x = normal(4, 20)
    y, variance = np.empty_like(x), normal(4)
    jk.call("LayerNorm", [x], [y, None, variance], epsilon=0.5)
    assert_close(y, layer_norm(x, 0.5))
    assert_close(variance, x.var(-1))
    with pytest.raises(ValueError, match="did you mean"):
        jk.call("sigmod", [x], [y])


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda x: jk.add(x, x[:, :3]), ValueError, r"\[4, 8\].*\[4, 3\]"),
        (lambda x: jk.add(x, x.astype(np.float64)), ValueError, "f32.*f64"),
        (lambda x: jk.add(x), TypeError, "missing"),
        (lambda x: jk.add(x, "1"), TypeError, "not str"),
        (lambda x: jk.layer_norm(x, eps=1), TypeError, "epsilon.*'eps'"),
        (lambda x: jk.layer_norm(x, epsilon=b"1"), TypeError, "epsilon must be"),
        (lambda x: jk.seq_pool(x, type="mean"), ValueError, "avg"),
    ],
)
def test_mistakes(mistake, error, message):
    with pytest.raises(error, match=message):
        mistake(normal(4, 8))


def test_each_row_of_the_tables_is_a_function():
    names = {name.replace("_", "") for name in jk.__all__}
    for row in jk._core.kernels() + jk._core.operators():
        assert row.name.removeprefix("V").replace("_", "").lower() in names
    for name in jk.__all__:
        assert getattr(jk, name).__doc__, name
    spelled = "gru_h1 gru_ht_part1 lstm_c1_h1 hsum matmul rope_interleaved adamw crf_decoding"
    assert set(spelled.split()) <= set(jk.__all__)


def test_functions_describe_and_pickle_themselves():
    assert str(inspect.signature(jk.rms_norm)) == "(x, scale=None, epsilon=1e-05, *, out=None)"
    assert pickle.loads(pickle.dumps(jk.gelu)) is jk.gelu


@pytest.mark.parametrize(("m", "k", "n"), [(0, 3, 7), (3, 0, 7), (3, 3, 0), (1, 0, 1), (0, 0, 0)])
def test_products_of_empty_matrices(m, k, n):
    a, b = normal(m, k), normal(k, n)
    assert_close(jk.fuse(lambda a, b: a @ b + 1)(a, b), a @ b + 1)
    assert_close(jk.fuse(lambda a, b: a.T @ b.T + 1)(a.T.copy(), b.T.copy()), a @ b + 1)
