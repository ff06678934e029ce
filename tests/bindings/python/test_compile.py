import jitkern as jk
import numpy as np
import pytest
from support import assert_close, integers, normal


def test_dense_layer():
    w = normal(12, 5)
    original = w.copy()
    program = jk.compile(
        "y = tanh(matmul(x, w))",
        inputs={"x": ((None, 12), np.float32)},
        constants={"w": w},
        outputs=["y"],
    )
    w[...] = 0
    for rows in 3, 1, 0, 700:
        x = normal(rows, 12)
        assert_close(program(x), np.tanh(x @ original))
    assert program.kernel_count == 1
    assert "matmul" in program.explain()
    assert program.inputs == {"x": ((None, 12), np.float32)}
    assert program.outputs == {"y": ((None, 5), np.float32)}


def test_several_inputs_and_outputs():
    inputs = {"a": ((None,), "f64"), "b": ([], float)}
    program = jk.compile("sum = a + b\r\nproduct = a * b", inputs, outputs=("product", "sum"))
    a, b = np.arange(4.0), np.array(3.0)
    for product, total in program(a, b), program(a, b=b), program(b=b, a=a):
        assert_close(product, a * b, 0, np.float64)
        assert_close(total, a + b, 0, np.float64)


def test_packed_constant():
    layer = jk.Linear(normal(24, 64), format="q4_0")
    program = jk.compile(
        "y = matmul(gather(w, ids), w, transpose_b = true)",
        {"ids": ((None,), np.int64)},
        {"w": layer.weights},
        outputs="y",
    )
    ids = integers(0, 24, 5)
    assert_close(program(ids), layer(layer.rows(ids)), 1e-4)


@pytest.mark.parametrize(
    ("text", "declared", "error", "message"),
    [
        ("y = x +", (4,), ValueError, "line 1"),
        ("y = é", (4,), ValueError, "line 1"),
        ("z = x", (4,), ValueError, "y"),
        ("y = x", (-1,), ValueError, "x"),
        ("y = x", 4, TypeError, "shape"),
        ("y = x", (4.0,), TypeError, "shape"),
        ("y = x", ((4,), np.complex64), TypeError, "complex64"),
    ],
)
def test_bad_graph(text, declared, error, message):
    with pytest.raises(error, match=message):
        jk.compile(text, {"x": declared}, outputs="y")


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda p: p(), TypeError, r"\['x'\], but was given 0"),
        (lambda p: p(normal(4), normal(4)), TypeError, "given 2"),
        (lambda p: p(z=normal(4)), TypeError, "x is missing"),
        (lambda p: p(np.ones(4)), TypeError, "x is float64, but must be float32"),
        (lambda p: p(normal(5)), ValueError, r"x has shape \[5\]"),
    ],
)
def test_bad_call(call, error, message):
    with pytest.raises(error, match=message):
        call(jk.compile("y = -x", {"x": (4,)}, outputs="y"))
