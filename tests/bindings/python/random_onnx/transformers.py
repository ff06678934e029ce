"""The operators that ONNX Runtime's optimizer of transformers writes."""

import numpy as np

from random_onnx.layers import MICROSOFT, codes_of
from random_onnx.model import ROUNDING, each, fixed, require

SIZE = 4  # of a head
LOWEST = float(np.finfo(np.float32).min)


def integers(m, shape, low, high):
    return m.input("int32", shape, lambda own, _: m.numbers.integers(low, high, own), wild=True)


def mask_of(m, batch, queries, keys, with_starts):
    """Some of its rows hide every key."""
    kind = m.one_of(None, "lengths", "bounds", "keys", "keys", "pairs")
    if kind in ("keys", "pairs"):
        return integers(m, [batch, *[queries] * (kind == "pairs"), keys], 0, 2)
    if kind is None or (kind == "bounds" and not with_starts):
        return None
    shape = [each(lambda size: size * (1 + (kind == "bounds")), batch)]

    def make(own, call):
        return m.numbers.integers(0, keys[call] + 1, own)

    return m.input("int32", shape, make, wild=True)


def attend(m, kind, operands, heads, shape, presents, masks):
    fill = m.one_of(None, -5.0, LOWEST)
    attributes = {"num_heads": heads, "mask_filter_value": fill}
    attributes |= {"unidirectional": m.one_of(0, 1), "scale": m.one_of(None, 0.25)}
    # Beside the default fill, a score keeps few bits.
    error = 0.02 if masks and fill is None else 1000 * ROUNDING["float32"]
    like = m.constant(0, "float32")
    outputs = [m.result([like], own, peak=12, gain=0, error=error) for own in (shape, *presents)]
    m.node(kind, operands, outputs, domain=MICROSOFT, **attributes)
    m.results += map(m.offer, outputs)


def sizes(m):
    batch, tokens, past = m.size(), m.size(), m.size() if m.chance(0.4) else None
    require(0 not in (*batch, *tokens))  # the host divides by them
    return m.one_of(1, 3), batch, tokens, past


def bias_of(m, batch, heads, queries, keys):
    shape = [m.one_of(batch, fixed(1)), m.one_of(fixed(heads), fixed(1)), queries, keys]
    return m.input("float32", shape) if m.chance(0.3) else None


def projected_attention(m):
    heads, batch, tokens, past = sizes(m)
    width, keys = heads * SIZE, each(lambda a, b: a + b, tokens, past or fixed(0))
    leading = [fixed(2), batch, fixed(heads)]
    cache = m.input("float32", [*leading, past, fixed(SIZE)]) if past else None
    presents = [[*leading, keys, fixed(SIZE)]] * bool(past or m.chance(0.3))
    mask = mask_of(m, batch, tokens, keys, with_starts=True)
    shape, bias = [batch, tokens, fixed(width)], m.fresh("float32", [fixed(3 * width)])
    if m.chance(0.6):
        weights = m.constant(m.elements("float32", [width, 3 * width]) / (4 * width), "float32")
        added = None if past else bias_of(m, batch, heads, tokens, keys)
        kind, operands = "Attention", [m.input("float32", shape), weights, bias, mask, cache, added]
    else:
        weights = m.constant(m.numbers.integers(-60, 60, (width, 3 * width)), "int8")
        columns = m.one_of([], [3 * width])
        scales = m.constant(0.1, "float32"), m.constant(np.full(columns, 0.01), "float32")
        zeros = m.fresh("uint8", []), m.constant(m.elements("int8", columns), "int8")
        given = zeros if m.chance(0.7) else (None, None)
        kind = "QAttention"
        operands = [m.input("uint8", shape), weights, bias, *scales, mask, *given, cache]
    attend(m, kind, operands, heads, shape, presents, mask)


def multi_head_attention(m):
    heads, batch, tokens, past = sizes(m)
    new = m.one_of(tokens, tokens, m.size())
    require(0 not in new)
    width, keys = fixed(heads * SIZE), each(lambda a, b: a + b, new, past or fixed(0))

    def by_head(count):
        return [batch, fixed(heads), count, fixed(SIZE)]

    has_heads = not past and m.chance(0.3)
    q = m.input("float32", [batch, tokens, width])
    pair = [m.input("float32", by_head(new) if has_heads else [batch, new, width]) for _ in "kv"]
    bias = m.fresh("float32", [fixed(3 * heads * SIZE)]) if m.chance(0.5) else None
    mask = mask_of(m, batch, tokens, keys, with_starts=False)
    cache = [m.input("float32", by_head(past)) for _ in "kv"] if past else []
    presents = [by_head(keys)] * 2 if past or (not has_heads and m.chance(0.3)) else []
    operands = [q, *pair, bias, mask, bias_of(m, batch, heads, tokens, keys), *cache]
    attend(m, "MultiHeadAttention", operands, heads, q.shape, presents, mask)


def embedding(m):
    shape, width, rows = m.shape(2), m.one_of(3, 8), 40
    has_segments, is_quantized = m.chance(0.6), m.chance(0.3)
    shapes = [[rows, width], [rows, width], [rows, width] * has_segments, [width], [width]]
    if is_quantized:
        dtype = m.one_of("int8", "uint8")
        tables = [codes_of(m, dtype, own) if own else None for own in shapes]
        rest = [table and m.constant(1 / 64, "float32") for table in tables]
        rest += [table and codes_of(m, dtype, []) for table in tables]
    else:
        tables = [m.fresh("float32", [*map(fixed, own)]) if own else None for own in shapes]
        places = [m.one_of(shape[0], fixed(1)), shape[1]]
        rest = [integers(m, places, 0, rows) if m.chance(0.4) else None]
    ids = integers(m, shape, 0, rows), integers(m, shape, 0, rows) if has_segments else None
    mask = integers(m, shape, 0, 3) if m.chance(0.6) else None
    traits = {"peak": 16, "gain": 0, "error": 200 * ROUNDING["float32"]}
    y, total = (m.result(ids, [*shape, fixed(width)], "float32", **traits) for _ in range(2))
    outputs = [y, m.result(ids, shape[:1], gain=1), *[total] * (not is_quantized and m.chance(0.5))]
    kind = "Q" * is_quantized + "EmbedLayerNormalization"
    m.node(kind, [*ids, *tables, mask, *rest], outputs, domain=MICROSOFT, epsilon=1.0)
    m.results += map(m.offer, outputs)


STEPS = [projected_attention, multi_head_attention, embedding]
