"""The provider gives what was written, also for values at the ends of their range."""

import numpy as np
import pytest
from onnx_support import assert_agrees, parse, regions, session
from support import normal

F, H, I64 = np.float32, np.float16, np.int64
LOWEST = np.finfo(F).min


@pytest.mark.parametrize(
    ("body", "arrays"),
    [
        ("y = ReduceL2(x, a)", {"a": I64([0])}),
        ("y = Gemm<alpha = 0.001>(x, x)", {}),
        ("s = MatMul(x, x) t = Div(s, c) p = Softmax(t) y = MatMul(p, x)", {"c": H(8)}),
        ("s = Mul(x, x) m = ReduceMean(s, a) r = Sqrt(m) y = Div(x, r)", {"a": I64([0])}),
        ("s = MatMul(x, x) t = Transpose(s) u = Reshape(t, a) y = Sqrt(u)", {"a": I64([4])}),
        ("y = Pow(x, e)", {"e": F(1.4004)}),
    ],
)
def test_f16_is_computed_in_float(body, arrays):
    x = H([[300, 3], [400, 4]])
    as_float = {name: F(a) if a.dtype == H else a for name, a in arrays.items()}
    wanted = session(parse(f"(float[2,N] x) => (y) {{ {body} }}", **as_float)).run(
        None, {"x": F(x)}
    )[0]
    result = session(parse(f"(float16[2,N] x) => (y) {{ {body} }}", **arrays)).run(None, {"x": x})[
        0
    ]
    assert np.isfinite(result).all()
    np.testing.assert_array_equal(result, H(wanted), strict=True)


def test_f16_statistics_may_be_floats():
    model = parse(
        "(float16[N,2] x) => (y) { y = BatchNormalization(x, s, s, m, v) }",
        s=H([1, 1]),
        m=F([7e4, 0]),
        v=F([1e9, 1e-9]),
    )
    assert_agrees(model, {"x": H([[100, 0.01]])}, 2e-3)


def test_f16_is_not_rounded_beside_a_node_of_the_hosts():
    model = parse(
        "(float16[N,256] x) => (y) { h = MatMul(x, w) e = Selu(h) y = Sqrt(e) }",
        w=np.full((256, 256), 30, H),
    )
    assert not regions(assert_agrees(model, {"x": np.full((1, 256), 30, H)}, 2e-3, whole=False))


@pytest.mark.parametrize(
    "body",
    [
        "y = Gelu(x)",
        "y = com.microsoft.FastGelu(x)",
        "s = Sigmoid(x) y = Mul(x, s)",
        "a = Div(x, root) e = Erf(a) p = Add(e, one) t = Mul(x, p) y = Mul(t, half)",
        "y = Clip(x, half)",
        'y = Clip(x, "", half)',
        "y = Cast<to = 2>(x)",
        "y = Cast<to = 3>(x)",
    ],
)
def test_elementwise_operators_at_the_ends(body):
    model = parse(f"(float[N] x) => (y) {{ {body} }}", root=F(2**0.5), one=F(1), half=F(0.5))
    assert_agrees(model, {"x": F([np.nan, np.inf, -np.inf, 1e20, -1e20, 300, 255.9, -129, -1.5])})


def test_integer_sums_are_exact():
    model = parse("(int64[N] x) => (y) { y = ReduceSum(x) }")
    assert session(model).run(None, {"x": I64([2**53 + 1, 2])})[0] == [2**53 + 3]


STEPS = {
    "where": "m = Where(keep, s, low)",
    "where, infinite": "m = Where(keep, s, minus)",
    "where, twice": "n = Where(keep, s, minus) m = Where(early, n, low)",
    "where, then add": "n = Where(early, s, low) a = Where(keep, zero, low) m = Add(n, a)",
    "add": "a = Where(keep, zero, minus) m = Add(s, a)",
}
SOFTMAXES = {
    "plain": "p = Softmax(m)",
    "guarded": "w = Softmax(m) i = IsNaN(w) p = Where(i, zero, w)",
}


# The sizes take thin tiles, wide ones that skip blocks, and keys that are split.
@pytest.mark.parametrize(("queries", "keys"), [(3, 5), (70, 300), (2, 3000)])
@pytest.mark.parametrize("softmax", SOFTMAXES)
@pytest.mark.parametrize("steps", STEPS)
def test_written_out_attention_keeps_its_meaning(steps, softmax, queries, keys):
    model = parse(
        "(float[Q,8] q, float[8,K] k, float[K,8] v, bool[Q,K] keep, bool[K] early) => (y)"
        f"{{ s = MatMul(q, k) {STEPS[steps]} {SOFTMAXES[softmax]} y = MatMul(p, v) }}",
        low=LOWEST, minus=F(-np.inf), zero=F(0),
    )  # fmt: skip
    keep = np.tile(np.arange(keys) < keys // 2, (queries, 1))
    keep[-1] = False
    usual = {
        "q": normal(queries, 8),
        "k": normal(8, keys),
        "v": normal(keys, 8),
        "keep": keep,
        "early": np.arange(keys) > 0,
    }
    feeds = [usual]
    for name, place in ("q", (0, 0)), ("k", (0, -1)), ("k", (0, 1)), ("v", (-1, 0)), ("v", (1, 0)):
        for odd in np.nan, np.inf, 1e35:
            feeds.append(usual | {name: usual[name].copy()})
            feeds[-1][name][place] = odd
    assert_agrees(model, feeds, 2e-4)


def test_attention_of_values_near_the_largest_float():
    model = parse(
        "(float[1,4] q, float[4,K] k, float[K,4] v) => (y)"
        "{ s = MatMul(q, k) p = Softmax(s) y = MatMul(p, v) }"
    )
    assert_agrees(
        model, {"q": normal(1, 4) / 9, "k": normal(4, 50), "v": np.full((50, 4), 3e38, F)}
    )


def test_a_fill_of_higher_rank_keeps_its_axes():
    model = parse(
        "(float[4,4] x, bool[4,4] m) => (y)"
        "{ s = MatMul(x, x) w = Where(m, s, low) p = Softmax(w) y = MatMul(p, x) }",
        low=np.full((1, 1, 1, 1), -np.inf, F),
    )
    assert_agrees(model, {"x": normal(4, 4), "m": np.tri(4, dtype=bool)})


@pytest.mark.parametrize(
    "window", ["scale = 0.5", "left_window_size = 2", "left_window_size = 1, right_window_size = 3"]
)
def test_attention_of_opset_25(window):
    model = parse(
        f"(float[1,2,T,8] q) => (y) {{ y = Attention<{window}>(q, q, q) }}",
        25,
    )
    assert_agrees(model, {"q": normal(1, 2, 9, 8)})
