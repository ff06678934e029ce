"""What every entry point takes as an array, and as `out`."""

import gc
import sys
import tracemalloc

import jitkern as jk
import ml_dtypes
import numpy as np
import pytest
from support import OldTensor, PatchedTensor, Tensor, assert_close, normal, read_only


def misaligned(array):
    memory = np.empty(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    memory[...] = array
    return memory


LAYOUTS = {
    "dense": np.copy,
    "transposed": np.asfortranarray,
    "strided": lambda a: np.repeat(a, 2, -1)[..., ::2],
    "reversed": lambda a: a[::-1].copy()[::-1],
    "misaligned": misaligned,
    "big-endian": lambda a: a.astype(">f4"),
}
INPUTS = LAYOUTS | {
    "read-only": read_only,
    "DLPack": Tensor,
    "old DLPack": OldTensor,
    "read-only DLPack": lambda a: Tensor(read_only(a)),
    "transposed DLPack": lambda a: Tensor(np.asfortranarray(a)),
}


def call_relu(x, out=None):
    out = np.empty(np.shape(getattr(x, "array", x)), np.float32) if out is None else out
    jk.call("relu", [x], [out])
    return getattr(out, "array", out)


# Each computes relu of [rows, 8].
@pytest.fixture(params=["operator", "fuse", "compile", "Linear", "call"])
def relu(request):
    return {
        "operator": lambda: jk.relu,
        "fuse": lambda: jk.fuse(lambda x: jk.maximum(x, 0)),
        "compile": lambda: jk.compile("y = relu(x)", {"x": (None, 8)}, outputs="y"),
        "Linear": lambda: jk.Linear(np.eye(8), activation="relu"),
        "call": lambda: call_relu,
    }[request.param]()


@pytest.mark.parametrize("layout", INPUTS)
def test_input_in_any_layout(relu, layout):
    x = normal(5, 8)
    assert_close(relu(INPUTS[layout](x)), np.maximum(x, 0), 0)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_out_in_any_layout(relu, layout):
    x, out = normal(5, 8), LAYOUTS[layout](normal(5, 8))
    assert relu(x, out=out) is out
    np.testing.assert_array_equal(out, np.maximum(x, 0))


@pytest.mark.parametrize("producer", [Tensor, OldTensor])
def test_out_with_dlpack(relu, producer):
    x, out = normal(5, 8), normal(5, 8)
    relu(x, out=producer(out))
    assert_close(out, np.maximum(x, 0), 0)


def test_read_only_transpose():
    x = read_only(np.float32([[1, 2], [3, 4]])).T
    assert jk.relu(x).tolist() == [[1, 3], [2, 4]]


def test_empty(relu):
    assert relu(normal(0, 8)).shape == (0, 8)


def test_rank_zero_and_eight():
    assert_close(jk.square(np.array(3, np.float32)), 9)
    x = normal(*[2] * 8)
    assert_close(jk.square(x), x * x)
    with pytest.raises(ValueError, match="8"):
        jk.square(x[None])


def test_in_place(relu):
    x = normal(5, 8)
    wanted = np.maximum(x, 0)
    relu(x, out=x)
    assert_close(x, wanted, 0)


@pytest.mark.parametrize("function", [jk.neg, jk.fuse(lambda x: x @ -np.eye(8, dtype=np.float32))])
@pytest.mark.parametrize("shift", [0, 1])
def test_out_that_overlaps_an_input(function, shift):
    memory = normal(41, 8)
    wanted = -memory[:40]
    assert_close(function(memory[:40], out=memory[shift : 40 + shift]), wanted, 0)


@pytest.mark.parametrize(
    "out", [read_only(normal(5, 8)), Tensor(read_only(normal(5, 8))), normal(4, 8), [0.0] * 8]
)
def test_bad_out(relu, out):
    with pytest.raises((ValueError, TypeError), match="out"):
        relu(normal(5, 8), out=out)


def test_out_of_another_dtype_is_not_written(relu):
    out = np.ones((5, 8), np.float64)
    with pytest.raises((ValueError, TypeError), match="64"):
        relu(normal(5, 8), out=out)
    assert (out == 1).all()


@pytest.mark.parametrize("dtype", [np.complex64, np.uint16, object, "U3", "datetime64[s]"])
def test_unknown_dtype(relu, dtype):
    with pytest.raises(TypeError, match="jitkern takes float32"):
        relu(np.zeros((5, 8), dtype))


@pytest.mark.parametrize("x", [None, "text", [[1.0] * 8], 1.5, {}])
def test_not_an_array(relu, x):
    with pytest.raises((TypeError, ValueError)):
        relu(x)


def test_bfloat16_through_dlpack():
    x = normal(3, 8, dtype=ml_dtypes.bfloat16)
    tensor = PatchedTensor(x.view(np.uint16), PatchedTensor.DTYPE_CODE, 4)
    assert_close(jk.Linear(tensor).rows([0, 1, 2]), x.astype(np.float32), 0)


def test_memory_of_another_device(relu):
    with pytest.raises(ValueError, match="CPU"):
        relu(PatchedTensor(normal(5, 8), PatchedTensor.DEVICE_TYPE, 2))


@pytest.mark.parametrize("wrap", [np.asarray, read_only, Tensor])
def test_dense_input_is_not_copied(relu, wrap):
    x, out = wrap(normal(8192, 8)), normal(8192, 8)
    relu(x, out=out)
    tracemalloc.start()
    relu(x, out=out)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < out.nbytes / 8


def test_large_result_is_aligned_and_outlives_the_call():
    x = normal(100, 100)
    row = jk.neg(x)[0]
    gc.collect()
    jk.abs(x)
    assert row.ctypes.data % 64 == 0 and row.flags.writeable
    assert_close(row, -x[0], 0)


@pytest.mark.parametrize("wrap", [np.asarray, Tensor])
def test_no_reference_is_kept(relu, wrap):
    x, out = normal(5, 8), normal(5, 8)
    before = sys.getrefcount(x), sys.getrefcount(out)
    for _ in range(3):
        relu(wrap(x), out=wrap(out))
    assert (sys.getrefcount(x), sys.getrefcount(out)) == before


def test_a_numpy_scalar_with_dlpack_is_still_a_number():
    class Scalar(np.float32):  # as all are in NumPy 2.6
        def __dlpack__(self, **options):
            return np.array(self).__dlpack__(**options)

    x = normal(4, 20)
    assert_close(jk.layer_norm(x, epsilon=Scalar(2)), jk.layer_norm(x, epsilon=2))
