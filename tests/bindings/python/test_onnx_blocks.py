"""Quantized tables and weights with a scale for each block."""

import numpy as np
import onnx
import pytest
from onnx_support import assert_agrees, is_whole, parse, regions, session

RNG = np.random.default_rng(0)
K, N, BLOCK = 72, 1000, 16
BLOCKS = -(-K // BLOCK)
WEIGHTS = f"w = DequantizeLinear<axis=0, block_size={BLOCK}>"


def codes(dtype, *shape):
    count = 2 ** int(dtype[-1])
    array = RNG.integers(0, count, shape) - count // 2 * dtype.startswith("int")
    element = getattr(onnx.TensorProto, dtype.upper())
    return array.astype(onnx.helper.tensor_dtype_to_np_dtype(element))


@pytest.mark.parametrize("dtype", ["int4", "uint4", "int8", "uint8"])
@pytest.mark.parametrize("has_zero_points", [False, True])
def test_weights_are_multiplied_as_they_are_packed(dtype, has_zero_points):
    q, s = codes(dtype, K, N), RNG.uniform(-0.01, 0.01, (BLOCKS, N)).astype(np.float32)
    z = codes(dtype, BLOCKS, N) if has_zero_points else np.zeros((BLOCKS, N))
    # The host has Selu, so that the product is not in the first region.
    model = parse(
        f"(float[M, {K}] x) => (y) {{ {WEIGHTS}(q, s{', z' * has_zero_points})"
        " a = Selu(x) y = MatMul(a, w) }",
        q=q,
        s=s,
        **{"z": z} if has_zero_points else {},
    )
    assert not regions(session(model, whole=False))
    own = session(model, whole=False, precision="int8")
    # Each group of these is exact in 8 bits.
    x = RNG.integers(0, 2, (5, K)).astype(np.float32)
    assert [sorted(part) for part in regions(own)] == [["DequantizeLinear", "MatMul"]]
    zeros, scales = (np.repeat(each.astype(float), BLOCK, 0)[:K] for each in (z, s))
    wanted = 1.0507009873554805 * x @ ((q.astype(float) - zeros) * scales)
    np.testing.assert_allclose(own.run(None, {"x": x})[0], wanted, atol=1e-4)


@pytest.mark.parametrize("reader", ["Add(x, w)", "Mul(w, x)"])
def test_other_large_weights_stay_with_the_host(reader):
    arrays = {"q": codes("int4", K, N), "s": np.ones((BLOCKS, N), np.float32)}
    model = parse(f"(float[{K}, {N}] x) => (y) {{ {WEIGHTS}(q, s) y = {reader} }}", **arrays)
    assert not is_whole(session(model, whole=False, precision="int8"))


def test_a_table_may_also_be_the_weights_of_a_product():
    model = parse(
        """(int64[M] ids) => (rows, y) {
            table = Reshape(q, shape)
            rows = com.microsoft.GatherBlockQuantized<bits=4, block_size=16>(table, ids, s)
            y = com.microsoft.MatMulNBits<K=32, N=50, bits=4, block_size=16>(rows, q, s)
        }""",
        q=codes("uint8", 50, 2, 8),
        shape=[50, 16],
        s=RNG.uniform(-0.1, 0.1, (50, 2)).astype(np.float32),
    )
    assert_agrees(model, {"ids": np.array([3, -1, 49, 3])})
