import copy

import jitkern as jk
import ml_dtypes
import numpy as np
import pytest
from support import assert_close, integers, normal, sigmoid


@pytest.mark.parametrize("leading", [(), (1,), (0,), (2, 3, 5), (300,)])
def test_any_leading_axes(leading):
    w, bias, x = normal(21, 40), normal(21), normal(*leading, 40)
    assert_close(jk.Linear(w, bias, "tanh")(x), np.tanh(x @ w.T + bias))


# With the largest error of a weight, as a part of the largest weight.
@pytest.mark.parametrize(
    ("format", "compute", "error", "bits"),
    [
        ("f32", "f32", 0, 32),
        (np.float16, "f32", 2**-11, 16),
        (" BF16 ", "f32", 2**-8, 16),
        ("i8", "f32", 1 / 253, 8),
        ("i8", "I8", 1 / 253, 8),
        ("q8_0", "i8", 1 / 200, 8.5),
        ("Q4_0", "f32", 1 / 7.9, 4.5),
        ("q4_0", "i8", 1 / 7.9, 4.5),
    ],
)
def test_rounding_to_a_format(format, compute, error, bits):
    w, x = normal(64, 512), normal(3, 512)
    layer = jk.Linear(w, format=format, compute=compute)
    stored = layer.rows(range(64))
    assert abs(stored - w).max() <= error * abs(w).max()
    assert bits <= layer.nbytes * 8 / w.size <= bits * 1.15
    wanted = x @ stored.T
    tolerance = 1e-6 if compute == "f32" else 1e-2
    assert np.linalg.norm(layer(x) - wanted) <= tolerance * np.linalg.norm(wanted)


@pytest.mark.parametrize(("dtype", "format"), [(np.float16, "f16"), (ml_dtypes.bfloat16, "bf16")])
def test_narrow_weights_are_kept(dtype, format):
    w = normal(5, 16, dtype=dtype)
    for layer in jk.Linear(w), jk.Linear(w.view(np.uint8), format=format):
        assert (layer.format, layer.out_features, layer.in_features) == (format, 5, 16)
        assert_close(layer.rows([[4], [-5]]), w[[[4], [-5]]].astype(np.float32), 0)


def test_int8_with_scales():
    w, scales, x = integers(-127, 128, 7, 24, dtype=np.int8), normal(7), normal(2, 24)
    assert_close(jk.Linear(w, scales=scales)(x), x @ w.T * scales, 1e-4)


@pytest.mark.parametrize("compute", ["f32", "i8"])
def test_groups_of_matmul_nbits(compute):
    layer = jk.Linear(
        np.full((2, 3, 8), 0x77, np.uint8),
        format="groups4",
        compute=compute,
        scales=np.ones((2, 3), np.float32),
        zero_points=np.uint8([0x21, 0x03, 0x54, 0x06]),
        in_features=40,
    )
    assert_close(layer(np.ones(40, np.float32)), [208, 88])


@pytest.mark.parametrize("options", [{}, {"format": "q8_0"}, {"format": "q4_0", "compute": "i8"}])
def test_gate_and_residual(options):
    up, gate, bias, gate_bias = normal(20, 32), normal(20, 32), normal(20), normal(20)
    x, residual = normal(3, 32), normal(3, 20)
    g = jk.Linear(gate, gate_bias, **options)(x)
    wanted = g * sigmoid(g) * jk.Linear(up, bias, **options)(x) + residual
    layer = jk.Linear(up, bias, "silu", gate=gate, gate_bias=gate_bias, **options)
    assert_close(layer(x, residual=residual), wanted)
    assert_close(layer(x, residual=residual, out=residual), wanted)


def test_arguments_are_copied():
    w, bias, x = normal(4, 8), normal(4), normal(8)
    layer, wanted = jk.Linear(w, bias), w @ x + bias
    w[...], bias[...] = 0, 0
    assert_close(layer(x), wanted)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_copies_outlive_the_original(duplicate):
    x, residual = normal(3, 32), normal(3, 20)
    layer = jk.Linear(normal(20, 32), normal(20), "silu", "q8_0", gate=normal(20, 32))
    program = jk.compile("y = -x", {"x": (3, 32)}, outputs="y")
    wanted = layer(x, residual=residual)
    layer, program, function = map(duplicate, (layer, program, jk.fuse(lambda x: x + 1)))
    assert_close(layer(x, residual=residual), wanted, 0)
    assert_close(program(x), -x, 0)
    assert_close(function(x), x + 1, 0)


W = np.ones((4, 32), np.float32)


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda: jk.Linear(W[0]), ValueError, r"must be \[n, k\]"),
        (lambda: jk.Linear(W.tolist()), TypeError, "weight"),
        (lambda: jk.Linear(W.astype(np.int32)), ValueError, "i32"),
        (lambda: jk.Linear(W.astype(np.int8)), ValueError, "scales"),
        (lambda: jk.Linear(W.astype(np.uint8)), ValueError, "format"),
        (lambda: jk.Linear(W.astype(np.uint8), format="q4_0"), ValueError, "32 bytes.*18"),
        (lambda: jk.Linear(W, W[0]), ValueError, "bias"),
        (lambda: jk.Linear(W, gate=W[1:]), ValueError, "gate"),
        (lambda: jk.Linear(W, activation="gleu"), ValueError, "gleu"),
        (lambda: jk.Linear(W, activation=np.tanh), TypeError, "activation"),
        (lambda: jk.Linear(W, format="q3"), ValueError, "Q4_0.*bf16"),
        (lambda: jk.Linear(W[:, :20], format="q4_0"), ValueError, "20"),
        (lambda: jk.Linear(W, format="q4_1"), ValueError, "Q4_1"),
        (lambda: jk.Linear(W, compute="f16"), ValueError, "compute"),
        (lambda: jk.Linear(W, compute="i8"), ValueError, "compute"),
        (lambda: jk.Linear(W)(W.T), ValueError, r"\[\.\.\., 32\]"),
        (lambda: jk.Linear(W)(np.ones(32)), TypeError, "float64"),
        (lambda: jk.Linear(W)(W, residual=W), ValueError, "residual"),
        (lambda: jk.Linear(W).rows([4]), IndexError, "4"),
        (lambda: jk.Linear(W).rows([0.5]), TypeError, "integers"),
    ],
)
def test_mistakes(mistake, error, message):
    with pytest.raises(error, match=message):
        mistake()
