"""Products, norms, windows and attention, as single operators."""

import dataclasses

import numpy as np
import onnx

from random_onnx.model import (
    ROUNDING,
    WITH_AXES,
    broadcast,
    each,
    fixed,
    is_fixed,
    product,
    require,
)

SINGLE = ["float32", "float16"]
MICROSOFT = "com.microsoft"


def of_sums(a, b, terms):
    """The traits of sums of so many products."""
    terms = max(*terms, 1)
    peak = terms * a.peak * b.peak
    return {"peak": peak, "gain": terms * max(a.peak, b.peak), "error": peak * ROUNDING["float32"]}


def weights(m, dtype, shape):
    """Small enough for the result to be of use to later steps."""
    if not all(map(is_fixed, shape)) or m.chance(0.3):
        return m.fresh(dtype, shape, m.chance(0.1))
    sizes = [size[0] for size in shape]
    return m.constant(m.elements(dtype, sizes) / (4 * max(*sizes, 1)), dtype)


def matmul(m):
    a = m.pick(SINGLE, WITH_AXES)
    leading = m.one_of([], [], m.stretchable(a.shape[:-2]))
    columns = [m.size()] * bool(leading or m.chance(0.9))
    b = weights(m, a.dtype, [*leading, a.shape[-1], *columns])
    shape = broadcast(a.shape[:-2], leading) + a.shape[-2:-1] + columns
    m.add("MatMul", [a, b], shape=shape, **of_sums(a, b, a.shape[-1]))


def wide_matmul(m):
    """It has the weights that make a region worth taking beside the host's nodes."""
    a = m.pick(["float32"], range(1, 4), tame=True)
    require(is_fixed(a.shape[-1]) and m.chance(0.5))
    for columns in 256, 256, 4:
        b = m.constant(
            m.elements(a.dtype, [a.shape[-1][0], columns]) / (4 * a.shape[-1][0] + 1), a.dtype
        )
        a = m.add(
            "MatMul",
            [a, b],
            shape=[*a.shape[:-1], fixed(columns)],
            **of_sums(a, b, a.shape[-1]) | {"gain": 1},
        )


def gemm(m):
    a = m.pick(SINGLE, [2])
    attributes = {"transA": m.one_of(0, 1), "transB": m.one_of(0, 1)}
    attributes |= {name: m.one_of(None, 0.5, -1.0, 0.0) for name in ("alpha", "beta")}
    rows, depth = a.shape[::-1] if attributes["transA"] else a.shape
    shape = [rows, m.size()]
    b = weights(m, a.dtype, [shape[1], depth] if attributes["transB"] else [depth, shape[1]])
    c = (
        m.fresh(a.dtype, m.one_of(shape, shape[1:], [rows, fixed(1)], []))
        if m.chance(0.7)
        else None
    )
    traits = of_sums(a, b, depth)
    m.add("Gemm", [a, b, c], attributes, shape=shape, **traits | {"peak": traits["peak"] + 4})


def matmul_integer(m):
    a = m.pick(["uint8"], WITH_AXES)
    # The host leaves sums of nothing unwritten.
    require(is_fixed(a.shape[-1]) and a.shape[-1][0] > 0)
    columns = m.rng.randint(0, 20)
    b = m.constant(m.numbers.integers(-60, 60, (a.shape[-1][0], columns)), "int8")
    zeros = [m.fresh("uint8", []), m.constant(m.elements("int8", m.one_of([], [columns])), "int8")]
    m.add(
        "MatMulInteger",
        [a, b, *zeros[: m.rng.randint(0, 2)]],
        shape=[*a.shape[:-1], fixed(columns)],
        dtype="int32",
        gain=1,
    )


def dequantize(m):
    x = m.pick(["int8", "uint8"])
    axis, place = m.axis(x.rank) if m.opset >= 13 and m.chance(0.5) else (None, None)
    shape = [] if axis is None else [x.shape[place]]
    operands = [x, m.fresh("float32", shape), m.fresh(x.dtype, shape) if m.chance(0.6) else None]
    m.add("DequantizeLinear", operands, {"axis": axis}, dtype="float32", peak=1100, gain=1)


def codes_of(m, dtype, shape):
    """A constant of any type of 4 or 8 bits."""
    element, count = getattr(onnx.TensorProto, dtype.upper()), 2 ** int(dtype[-1])
    array = m.numbers.integers(0, count, shape) - count // 2 * dtype.startswith("int")
    return m.constant(array, onnx.helper.tensor_dtype_to_np_dtype(element))


def dequantize_blocks(m):
    require(m.opset >= 21)
    x = m.pick(["int8", "uint8"], WITH_AXES)
    (axis, place), block, shape = m.axis(x.rank), m.one_of(2, 3, 4), list(x.shape)
    shape[place] = each(lambda size: -(-size // block), shape[place])
    operands = [x, m.fresh("float32", shape), m.fresh(x.dtype, shape) if m.chance(0.6) else None]
    attributes = {"axis": axis, "block_size": block}
    m.add("DequantizeLinear", operands, attributes, dtype="float32", peak=1100, gain=1)


def gather_blocks(m):
    dtype = m.one_of("uint8", "int4", "uint4")
    bits = m.one_of(4, 8) if dtype == "uint8" else 4
    per_element = 8 // bits if dtype == "uint8" else 1
    rows, width = m.one_of(1, 5, 17), m.one_of(16, 24, 48, 64) + (dtype != "uint8") * m.one_of(0, 1)
    blocks = -(-width // 16)
    table = codes_of(m, dtype, [rows, width // per_element])
    scales = m.constant(m.elements("float32", [rows, blocks]) / 2**bits, m.one_of(*SINGLE))
    zeros = codes_of(m, dtype, [rows, -(-blocks // per_element)]) if m.chance(0.5) else None
    ids = m.input(
        m.one_of("int32", "int64"),
        m.shape(m.rng.randint(0, 2)),
        lambda shape, _: m.numbers.integers(-rows - 1, rows + 1, shape),
        wild=True,
    )
    y = m.result([scales], [*ids.shape, fixed(width)], peak=4, gain=0)
    operands = [table, ids, scales, zeros]
    m.node("GatherBlockQuantized", operands, [y], domain=MICROSOFT, bits=bits, block_size=16)
    m.results.append(m.offer(y))


def spread_rows(m, ranks=WITH_AXES):
    """A value whose rows a norm does not magnify, with an epsilon that sees to it."""
    x = m.pick(SINGLE, ranks, tame=True)
    return x, m.one_of(0.25, 1.0)


def of_norm(x, length):
    peak = 4 * min(max(length) ** 0.5, 4 * x.peak) + 4
    return {
        "peak": peak,
        "gain": 8 * peak,
        "error": 8 * (x.peak + 1) ** 2 * ROUNDING["float32"] * peak,
    }


def norm(m):
    kind = m.one_of("LayerNormalization", "RMSNormalization")
    require(m.opset >= (17 if kind == "LayerNormalization" else 23))
    x, epsilon = spread_rows(m)
    axis, place = m.axis(x.rank)
    count = m.rng.randint(1, 2) if kind == "LayerNormalization" else 1
    operands = [x, *(m.fresh(x.dtype, x.shape[place:]) for _ in range(count))]
    m.add(
        kind, operands, {"axis": axis, "epsilon": epsilon}, **of_norm(x, product(x.shape[place:]))
    )


def skip_norm(m):
    x, epsilon = spread_rows(m, [2, 3])
    kind = m.one_of("SkipLayerNormalization", "SkipSimplifiedLayerNormalization")
    vectors = [
        m.fresh(x.dtype, x.shape[-1:]) for _ in range(m.rng.randint(1, 2 if "Simp" in kind else 3))
    ]
    skip = m.fresh(x.dtype, m.one_of(x.shape, x.shape[-2:]))
    traits = of_norm(dataclasses.replace(x, peak=x.peak + 8), x.shape[-1])
    m.add(kind, [x, skip, *vectors], {"domain": MICROSOFT, "epsilon": epsilon}, **traits)


def quantized_matmul(m):
    a = m.pick(["float32"], WITH_AXES, tame=True)
    require(is_fixed(a.shape[-1]) and a.shape[-1][0] > 0)
    k, n, bits = a.shape[-1][0], m.one_of(1, 5, 17), m.one_of(4, 8)
    codes = m.constant(m.numbers.integers(0, 256, (n, -(-k // 16), 2 * bits)), "uint8")
    scales = m.constant(m.elements(a.dtype, [n, -(-k // 16)]) / (k * 2**bits), a.dtype)
    attributes = {"domain": MICROSOFT, "K": k, "N": n, "bits": bits, "block_size": 16}
    traits = of_sums(a, dataclasses.replace(scales, peak=4 / k), a.shape[-1])
    m.add("MatMulNBits", [a, codes, scales], attributes, shape=[*a.shape[:-1], fixed(n)], **traits)


def quantize(m):
    x = m.pick(["float32"], tame=True, exact=True)
    outputs = [m.result([x], dtype="uint8"), m.result([x], [], gain=0), m.result([x], [], "uint8")]
    m.node("DynamicQuantizeLinear", [x], outputs)
    m.results += map(m.offer, outputs)


def rotary(m):
    require(m.opset >= 23)
    batch, tokens, heads, turned = m.size(), m.size(), m.one_of(1, 3), m.one_of(4, 8)
    flat = m.chance(0.5)
    x = m.input(
        "float32",
        [batch, tokens, fixed(heads * 8)] if flat else [batch, fixed(heads), tokens, fixed(8)],
    )
    places = (
        m.input(
            "int64", [batch, tokens], lambda shape, _: m.numbers.integers(0, 20, shape), wild=True
        )
        if m.chance(0.5)
        else None
    )
    angles = [
        m.fresh(x.dtype, [*([fixed(20)] if places else [batch, tokens]), fixed(turned // 2)])
        for _ in range(2)
    ]
    attributes = {
        "num_heads": heads if flat else None,
        "interleaved": m.one_of(0, 1),
        "rotary_embedding_dim": turned % 8,
    }
    m.add("RotaryEmbedding", [x, *angles, places], attributes, peak=32, gain=4)


def batch_norm(m):
    x = m.pick(SINGLE, range(2, 6))
    statistics = [m.fresh(x.dtype, x.shape[1:2]) for _ in range(3)]
    variance = m.input(x.dtype, x.shape[1:2], lambda shape, _: m.numbers.uniform(1, 4, shape))
    m.add(
        "BatchNormalization",
        [x, *statistics, variance],
        peak=4 * x.peak + 20,
        gain=4,
        error=80 * ROUNDING[x.dtype],
    )


def windows(m, x, dilates):
    """The attributes, and the sizes of the result after its channels."""
    axes = x.rank - 2
    kernel = [m.rng.randint(1, 3) for _ in range(axes)]
    strides = [m.one_of(1, 1, 2, 4) for _ in range(axes)]
    dilations = [m.one_of(1, 1, 2) if dilates else 1 for _ in range(axes)]
    attributes = {
        "kernel_shape": kernel,
        "strides": strides,
        "dilations": dilations if dilates else None,
    }
    if m.chance(0.2):
        attributes["auto_pad"] = m.one_of("SAME_UPPER", "SAME_LOWER")
        return attributes, [
            each(lambda n, s: -(-n // s), size, fixed(s))
            for size, s in zip(x.shape[2:], strides, strict=True)
        ]
    pads = attributes["pads"] = [m.rng.randrange(size) for size in 2 * kernel]
    sizes = []
    for i, size in enumerate(x.shape[2:]):
        spare = pads[i] + pads[axes + i] - (kernel[i] - 1) * dilations[i] - 1
        # The host rounds towards 0.
        sizes.append(
            each(
                lambda n, k, s: max(int((n + k) / s) + 1, 0), size, fixed(spare), fixed(strides[i])
            )
        )
    return attributes, sizes


def conv(m):
    x = m.pick(SINGLE, [3, 4], tame=True)
    require(is_fixed(x.shape[1]) and x.shape[1][0] > 0)
    channels = x.shape[1][0]
    attributes, sizes = windows(m, x, dilates=True)
    group = attributes["group"] = m.one_of(1, 1, channels)
    filters = fixed(group * m.one_of(1, 2, 5))
    w = weights(
        m, x.dtype, [filters, fixed(channels // group), *map(fixed, attributes["kernel_shape"])]
    )
    require(not w.wild)
    traits = of_sums(x, w, product(w.shape[1:]))
    bias = m.fresh(x.dtype, [filters]) if m.chance(0.5) else None
    m.add(
        "Conv",
        [x, w, bias],
        attributes,
        shape=[x.shape[0], filters, *sizes],
        **traits | {"peak": traits["peak"] + 4},
    )


def pool(m):
    kind, x = (
        m.one_of("MaxPool", "AveragePool", "GlobalAveragePool"),
        m.pick(SINGLE, [3, 4], tame=True),
    )
    attributes, sizes = (
        ({}, [fixed(1)] * (x.rank - 2)) if "Global" in kind else windows(m, x, dilates=False)
    )
    # With whole blocks of channels, the host divides by the size of an empty result.
    require(0 not in product(sizes) or all(channels % 4 for channels in x.shape[1]))
    if kind == "AveragePool":
        attributes["count_include_pad"] = m.one_of(0, 1)
    traits = {} if kind == "MaxPool" else {"gain": 1, "error": 4 * x.peak * ROUNDING["float32"]}
    m.add(kind, [x], attributes, shape=x.shape[:2] + sizes, **traits)


def attention(m):
    require(m.opset >= 23 and m.float_type == "float32")
    batch, queries, keys, size = m.size(), m.size(), m.size(), fixed(m.one_of(2, 8))
    kv_heads = m.one_of(1, 2)
    heads = fixed(kv_heads * m.one_of(1, 3))
    q = m.input("float32", [batch, heads, queries, size])
    k, v = (m.input("float32", [batch, fixed(kv_heads), keys, size]) for _ in range(2))
    past = m.size() if m.chance(0.4) else None
    cache = (
        [m.input("float32", [batch, fixed(kv_heads), past, size]) for _ in range(2)] if past else []
    )
    total = each(lambda a, b: a + b, keys, past or fixed(0))
    attributes = {
        "is_causal": m.one_of(0, 1),
        "scale": m.one_of(None, 0.25),
        "softcap": m.one_of(None, 5.0),
    }
    if m.opset >= 25:
        attributes["left_window_size"] = m.one_of(None, None, 20)

    def make_mask(shape, _):
        """Every query sees the first key, since the host's value for none is not ONNX's."""
        mask = m.elements(dtype, shape)
        mask[..., :1] = True
        return mask

    dtype, leading = m.one_of("bool", "float32"), m.one_of([], [batch, fixed(1)], [fixed(1), heads])
    mask = m.input(dtype, [*leading, queries, total], make_mask) if m.chance(0.6) else None
    y = m.result([v], q.shape, gain=0, error=500 * ROUNDING["float32"])
    presents = [m.result([k], [*k.shape[:2], total, size]) for _ in cache]
    m.node("Attention", [q, k, v, mask, *cache], [y, *presents], **attributes)
    m.results += map(m.offer, [y, *presents])


def recurrent(m):
    kind, x = m.one_of("LSTM", "GRU"), m.pick(["float32"], [3], tame=True)
    # The host aborts on an empty batch.
    require(is_fixed(x.shape[2]) and 0 not in product(x.shape))
    hidden, direction = m.one_of(1, 3), m.one_of("forward", "reverse", "bidirectional")
    sides, gates = 1 + (direction == "bidirectional"), hidden * (4 if kind == "LSTM" else 3)
    w, r = (
        m.constant(m.elements(x.dtype, [sides, gates, k]) / (8 * k), x.dtype)
        for k in (x.shape[2][0], hidden)
    )

    def make_lengths(shape, call):
        return m.numbers.integers(0, x.shape[0][call] + 1, shape)

    lengths = m.input("int32", x.shape[1:2], make_lengths, wild=True) if m.chance(0.5) else None
    state = [fixed(sides), x.shape[1], fixed(hidden)]
    first = (
        m.input(x.dtype, state, lambda shape, _: np.tanh(m.elements(x.dtype, shape)))
        if m.chance(0.5)
        else None
    )
    traits = {"peak": 1, "gain": 4, "error": 20 * (x.peak + 1) * ROUNDING[x.dtype]}
    outputs = [m.result([x], [x.shape[0], *state], **traits), m.result([x], state, **traits)]
    m.node(kind, [x, w, r, None, lengths, first], outputs, hidden_size=hidden, direction=direction)
    m.results += map(m.offer, outputs)


STEPS = [
    matmul, matmul, wide_matmul, gemm, matmul_integer, dequantize, norm, batch_norm, conv, pool,
    attention, recurrent, skip_norm, quantized_matmul, quantize, rotary, dequantize_blocks,
    gather_blocks,
]  # fmt: skip
