"""The provider runs whatever the host runs, whatever the model declares of its shapes."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx_support import assert_agrees, parse, plain, regions, session
from support import integers, normal

F, I64 = np.float32, np.int64


def decoder(layers, batch, past):
    """With a cache whose sizes have these names, and a function that makes its inputs."""
    inputs, outputs, body = ["float[B,T,16] x0", "float[B,1,T,K] mask"], [f"x{layers}"], ""
    weights = {"split": I64([0, 0, 2, -1]), "join": I64([0, 0, 16])}
    for i in range(layers):
        for t in "qkv":
            weights[f"w{t}{i}"] = normal(16, 16) / 4
            body += f"{t}a{i} = MatMul(x{i}, w{t}{i}) {t}b{i} = Reshape({t}a{i}, split) "
            body += f"{t}{i} = Transpose<perm = [0,2,1,3]>({t}b{i}) "
        for t in "kv":
            inputs.append(f"float[{batch},2,{past},8] past_{t}{i}")
            outputs.append(f"all_{t}{i}")
            body += f"all_{t}{i} = Concat<axis = 2>(past_{t}{i}, {t}{i}) "
        body += f"""kt{i} = Transpose<perm = [0,1,3,2]>(all_k{i})  s{i} = MatMul(q{i}, kt{i})
            m{i} = Add(s{i}, mask)  p{i} = Softmax(m{i})  a{i} = MatMul(p{i}, all_v{i})
            b{i} = Transpose<perm = [0,2,1,3]>(a{i})  c{i} = Reshape(b{i}, join)
            x{i + 1} = Tanh(c{i}) """

    def feed(batch, tokens, past):
        cache = {f"past_{t}{i}": normal(batch, 2, past, 8) for t in "kv" for i in range(layers)}
        return cache | {
            "x0": normal(batch, tokens, 16),
            "mask": normal(batch, 1, tokens, past + tokens),
        }

    return parse(f"({','.join(inputs)}) => ({','.join(outputs)}) {{ {body} }}", **weights), feed


@pytest.mark.parametrize("names", ["BP", "??"])
def test_a_deep_decoder_is_one_region(names):
    model, feed = decoder(126, *names)
    assert len(regions(assert_agrees(model, [feed(2, 3, 0), feed(1, 1, 5)], 1e-4))) == 1


def test_a_long_chain_is_taken():
    body = " ".join(f"y{i + 1} = Add(y{i}, c{i})" for i in range(1100))
    model = parse(
        f"(float[4] y0) => (y1100) {{ {body} }}", **{f"c{i}": normal(4) for i in range(1100)}
    )
    assert_agrees(model, {"y0": normal(4)}, 1e-4)


def test_a_region_past_a_limit_is_split():
    body = "h = MatMul(x, w) " + " ".join(f"y{i} = Add(h, c{i})" for i in range(1100))
    outputs = ",".join(f"y{i}" for i in range(1100))
    weights = {f"c{i}": normal(1) for i in range(1100)}
    model = parse(
        f"(float[N,256] x) => ({outputs}) {{ {body} }}", w=normal(256, 256) / 16, **weights
    )
    assert "MatMul" in regions(assert_agrees(model, {"x": normal(2, 256)}, 1e-4, whole=False))[0]


def test_a_region_that_nothing_reads_is_left():
    model = parse("(float[N,256] x) => (y) { y = Celu(x) z = MatMul(y, w) }", w=normal(256, 256))
    assert not regions(assert_agrees(model, {"x": normal(3, 256)}, whole=False))


def weights(*shape):
    return normal(*shape) / 32


# A node that packs its weights, the sizes of its input after the first, and those weights.
PACKED = {
    "MatMul(t, w)": lambda: ([256], {"w": weights(256, 256)}),
    "Gemm<transB = 1>(t, w, b)": lambda: ([256], {"w": weights(256, 256), "b": weights(256)}),
    "Conv<pads = [1,1,1,1]>(t, w, b)": lambda: (
        [90, 3, 3],
        {"w": weights(90, 90, 3, 3), "b": weights(90)},
    ),
    "LSTM<hidden_size = 128>(t, w, r)": lambda: (
        [2, 8],
        {"w": weights(1, 512, 8), "r": weights(1, 512, 128)},
    ),
    "com.microsoft.MatMulNBits<K = 512, N = 256, bits = 4, block_size = 32>(t, w, s)": lambda: (
        [512],
        {"w": integers(0, 256, 256, 16, 16, dtype=np.uint8), "s": weights(256, 16) / 8},
    ),
}


@pytest.mark.parametrize("node", PACKED)
def test_a_stale_shape_is_compiled_again_from_the_packed_weights(node):
    sizes, arrays = PACKED[node]()
    rest = ",".join(map(str, sizes))
    text = f"(float[N,{rest}] x) => (y) <float[1,{rest}] t> {{ t = Celu(x) y = {node} }}"
    feeds = [{"x": normal(n, *sizes)} for n in (3, 1, 5)]
    assert regions(assert_agrees(parse(text, **arrays), feeds, 1e-4, whole=False))


def test_integer_weights_are_packed_once_too():
    model = parse("(uint8[N,256] x, int32[N,1] z) => (y) { t = MatMulInteger(x, w) y = Add(t, z) }",
                  w=integers(-60, 60, 256, 256, dtype=np.int8))  # fmt: skip
    x = integers(0, 256, 3, 256, dtype=np.uint8)
    assert_agrees(model, [{"x": x, "z": np.ones((n, 1), np.int32)} for n in (3, 1)])


def test_weights_that_are_packed_with_a_computed_bias_are_kept():
    model = parse(
        "(float[N,9,5] x, float[M,9,5] z) => (y) { a = Conv(x, w) b = DequantizeLinear(q, s)"
        " c = Conv(x, w, b) d = Add(a, c) y = Add(d, z) }",
        w=normal(9, 9, 1),
        q=integers(-9, 9, 9, dtype=np.int8),
        s=F(0.5),
    )
    assert_agrees(model, [{"x": normal(3, 9, 5), "z": normal(n, 9, 5)} for n in (3, 1)])


@pytest.mark.parametrize("width", ["W", 1])
@pytest.mark.parametrize(("filters", "kernel"), [(100, (3, 3)), (2, (401, 1)), (300, (3, 1))])
def test_a_convolution_of_a_column_leaves_its_weights_to_other_images(width, filters, kernel):
    pads = [size // 2 for size in kernel] * 2
    model = parse(
        f"(float[N,90,H,V] x) => (y) <float[1,90,H,{width}] t>"
        f"{{ t = Celu(x) y = Conv<pads = {pads}>(t, w) }}",
        w=weights(filters, 90, *kernel),
    )
    feeds = [{"x": normal(2, 90, 5, columns)} for columns in (1, 3)]
    assert regions(assert_agrees(model, feeds, 1e-4, whole=False))


def test_a_body_that_the_host_copies_is_left():
    body = "g (float[N,256] x) => (float[N,256] h) { h = MatMul(x, w) }"
    model = parse(
        f"(seq(float[N,256]) s) => (y) {{ t = SequenceMap<body = {body}>(s)"
        " y = ConcatFromSequence<axis = 0>(t) }",
        w=normal(256, 256) / 16,
    )
    assert_agrees(model, {"s": [normal(2, 256), normal(1, 256)]}, 1e-4, whole=False)


def test_gemm_takes_a_vector_as_the_host_does():
    model = parse("(float[] x) => (y) { y = Gemm(x, w) }", w=normal(4, 3))
    assert_agrees(model, [{"x": normal(2, 4)}, {"x": normal(4)}])


def test_an_external_table_is_read_from_its_file(tmp_path):
    model = parse(
        "(int64[N] i) => (y) { e = Gather(t, i) y = Add(e, b) }", b=normal(300), t=normal(2000, 300)
    )
    onnx.save(
        onnx.load_from_string(model),
        tmp_path / "m.onnx",
        save_as_external_data=True,
        location="weights",
    )
    own = session(tmp_path / "m.onnx")
    feed = {"i": I64([0, 1999, 7])}
    np.testing.assert_array_equal(own.run(None, feed)[0], plain(model).run(None, feed)[0])
    assert str(tmp_path / "weights") in Path("/proc/self/maps").read_text()


def test_a_loop_whose_state_grows():
    body = """g (int64 i, bool c, float[1,256] s) => (bool d, float[2,256] n) {
        d = Identity(c)  h = MatMul(s, w)  n = Concat<axis = 0>(s, h) }"""
    model = parse(f"(float[N,256] x) => (y) {{ y = Loop<body = {body}>(count, go, x) }}",
                  w=normal(256, 256) / 16, count=I64(4), go=True)  # fmt: skip
    assert_agrees(model, {"x": normal(1, 256)}, 1e-4, whole=False)


def test_ranks_may_be_unknown_or_other_than_declared():
    model = parse("(float[] x, float s) => (y) { h = Mul(x, s) y = Softmax(h) }")
    shapes = [(3,), (2, 3), (1, 2, 3, 4), (2, 0, 3), (2, 1, 2, 1, 2, 3)]
    assert_agrees(
        model, [{"x": normal(*shape), "s": normal(*s)} for shape in shapes for s in ((), (1,))]
    )


def test_many_threads_with_more_cases_than_are_kept():
    model = parse("(float[A,B,C,D] x, float[A,B,C,D] z) => (y) { y = Sub(x, z) }")
    own, x = session(model), normal(2, 3, 2, 3)
    others = [
        normal(*(size if i >> axis & 1 else 1 for axis, size in enumerate(x.shape)))
        for i in range(16)
    ] * 6
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda z: own.run(None, {"x": x, "z": z})[0], others)
    for z, result in zip(others, results, strict=True):
        np.testing.assert_array_equal(result, x - z)


def test_one_more_program_serves_all_calls_that_break_the_same_assumption():
    model = parse("(float[N] a, float[N] b) => (y, z) { y = Exp(a) z = Neg(b) }")
    script = f"""import sys, numpy as np, jitkern.onnxruntime as plugin
session = plugin.InferenceSession({model!r})
for n in range(3, 30):
    session.run(None, {{"a": np.ones(n, "f"), "b": np.ones(n + 1, "f")}})
    print("ran", file=sys.stderr, flush=True)"""
    environment = os.environ | {"JITKERN_VERBOSE": "1"}
    log = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True
    ).stderr
    before, _, after = log.partition("ran\n")
    assert "Graph" in before and after == "ran\n" * 26


@pytest.mark.parametrize(
    ("body", "shapes", "arrays"),
    [
        ("y = Concat<axis = 0>(x, e)", [(1, 0)], {"e": np.zeros((0, 0), F)}),
        ("y = Concat<axis = 0>(x, e)", [(0, 5), (2, 3)], {"e": np.ones((1, 3), F)}),
        ("y = Concat<axis = 1>(x, e)", [(0, 2)], {"e": np.ones((3, 0), F)}),
        ("h = Add(x, x) y = ReduceMax(h)", [(0, 0), (2, 0)], {}),
        ('y = Pad<mode = "wrap">(x, p)', [(2, 2), (1, 3), (9, 9)], {"p": I64([3, 0, 7, 5])}),
        ("y = Pad(x, p)", [(0, 2), (1, 1), (3, 3)], {"p": I64([2, -1, -1, 1])}),
        (
            "s = Shape<start = 1>(x) c = Concat<axis = 0>(s, m) y = Reshape(x, c)",
            [(2, 0), (2, 3)],
            {"m": I64([-1])},
        ),
        (
            "s = Shape<end = 1>(x) c = Concat<axis = 0>(s, m) y = Reshape<allowzero = 1>(x, c)",
            [(0, 3)],
            {"m": I64([-1])},
        ),
    ],
)
def test_sizes_that_only_the_call_tells(body, shapes, arrays):
    model = parse(f"(float[A,B] x) => (y) {{ {body} }}", **arrays)
    assert_agrees(model, [{"x": normal(*shape)} for shape in shapes])


def test_a_backward_slice_to_the_largest_integer_stays_with_the_host():
    model = parse(
        "(float[N] x) => (y) { y = Slice(x, s, e, a, s) }",
        s=I64([-1]),
        e=I64([2**63 - 1]),
        a=I64([0]),
    )
    assert not regions(assert_agrees(model, {"x": normal(3)}, whole=False))


@pytest.mark.parametrize("shift", [0, 1, 256])
def test_an_output_may_lie_over_an_input(shift):
    model = parse(
        "(float[N,256] x) => (y) { t = MatMul(x, w) y = Tanh(t) }", w=normal(256, 256) / 16
    )
    memory, own = normal(4 * 256), session(model)
    x, y = memory[: 3 * 256].reshape(3, 256), memory[shift:][: 3 * 256].reshape(3, 256)
    wanted = plain(model).run(None, {"x": x})[0]
    binding = own.io_binding()
    binding.bind_ortvalue_input("x", onnxruntime.OrtValue.ortvalue_from_numpy(x))
    binding.bind_ortvalue_output("y", onnxruntime.OrtValue.ortvalue_from_numpy(y))
    own.run_with_iobinding(binding)
    np.testing.assert_allclose(y, wanted, atol=1e-5)


def test_inputs_and_external_weights_need_no_alignment(tmp_path):
    model = parse(
        "(float[N,256] x, int64 i) => (y)"
        "{ e = Gather(t, i) c = Cast<to = 1>(e) h = MatMul(x, w) y = Add(h, c) }",
        t=np.ones(2049, np.int8),
        w=normal(256, 256) / 16,
    )
    onnx.save(onnx.load_from_string(model), tmp_path / "m.onnx", save_as_external_data=True)
    x = np.frombuffer(b"." + normal(3, 256).tobytes(), F, offset=1).reshape(3, 256)
    assert_agrees(str(tmp_path / "m.onnx"), {"x": x, "i": np.array(0)}, 1e-4)


def test_a_convolution_takes_channels_that_are_a_dynamic_sum():
    model = parse(
        "(float[1, A, L] a, float[1, B, L] b) => (y) { x = Concat<axis=1>(a, b) y = Conv(x, w) }",
        w=normal(4, 5, 3),
    )
    a, b = normal(1, 2, 9), normal(1, 3, 9)
    assert_agrees(model, [{"a": a, "b": b}, {"a": b, "b": a}])


def test_a_range_of_floats_may_end_at_a_size():
    """As the anchors of a detector do."""
    model = parse(
        """(float[N] x) => (y) {
            sizes = Shape(x) n = Gather(sizes, first) stop = Cast<to=1>(n)
            places = Range(zero, stop, one) y = Add(x, places)
        }""",
        first=0,
        zero=np.float32(0),
        one=np.float32(1),
    )
    assert_agrees(model, [{"x": np.ones(n, np.float32)} for n in (3, 0, 40)])
