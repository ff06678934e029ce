"""Microsoft's operators for decoders."""

import numpy as np

from random_onnx.layers import SINGLE
from random_onnx.model import CALLS, ROUNDING, each, fixed, require

DOMAIN = {"domain": "com.microsoft"}
POSITIONS = 64


def angles(m, dtype, pairs):
    turns = m.numbers.uniform(0, 7, (POSITIONS, pairs))
    return [m.constant(np.cos(turns), dtype), m.constant(np.sin(turns), dtype)]


def rotary_embedding(m):
    dtype, heads, size = m.float_type, m.one_of(1, 3), m.one_of(4, 16)
    require(dtype in SINGLE)
    batch, tokens, turning = m.size(), m.size(), m.one_of(0, size, size // 2)
    flat, apart = [batch, tokens, fixed(heads * size)], [batch, fixed(heads), tokens, fixed(size)]
    x = m.input(dtype, m.one_of(flat, apart))
    positions = m.input(
        "int64",
        m.one_of([batch, tokens], [fixed(1)]),
        lambda own, _: m.numbers.integers(0, 30, own),
    )
    attributes = DOMAIN | {"interleaved": m.one_of(0, 1), "rotary_embedding_dim": turning}
    attributes["num_heads"] = heads if turning or m.chance(0.5) else None
    inputs = [x, positions, *angles(m, dtype, (turning or size) // 2)]
    m.add("RotaryEmbedding", inputs, attributes, peak=6, gain=2, error=8 * ROUNDING[dtype])


def group_query_attention(m):
    dtype, kv_heads, size = m.float_type, m.one_of(1, 2), m.one_of(16, 32)
    require(dtype in SINGLE)
    heads, has_past = kv_heads * m.one_of(1, 3), m.chance(0.8)
    batch = tuple(m.one_of(1, 1, 2, 3) for _ in range(CALLS))
    earlier = tuple(m.one_of(0, 1, 5, 20) * has_past for _ in range(CALLS))
    # The host lets only a lone sequence go on by several tokens.
    tokens = each(lambda b, past: 1 if b > 1 and past else m.one_of(1, 2, 9), batch, earlier)
    total = each(int.__add__, earlier, tokens)
    room = each(lambda past, whole: m.one_of(past, past, whole, whole + 3), earlier, total)
    room = room if has_past else fixed(0)

    window = m.one_of(None, -1, 1, 4)

    def operand(*shape):
        return m.input(dtype, [batch, *shape], lambda own, _: m.numbers.uniform(-1, 1, own))

    def last_positions(own, call):
        # The host's own kernels disagree on the window of a query that is padding.
        least = tokens[call] - 1 if earlier[call] or window in (1, 4) else 0
        return m.numbers.integers(m.one_of(least, total[call] - 1), total[call], own)

    counts = m.one_of([heads, kv_heads, kv_heads], [heads + 2 * kv_heads, 0, 0])
    inputs = [operand(tokens, fixed(count * size)) if count else None for count in counts]
    inputs += [operand(fixed(kv_heads), room, fixed(size)) if has_past else None for _ in "kv"]
    inputs.append(m.input("int32", [batch], last_positions))
    if m.chance(0.5):
        inputs.append(
            m.input("int32", m.one_of([], [fixed(1)]), lambda own, i: np.full(own, total[i]))
        )
    else:
        inputs.append(m.inner("Cast", m.size_value(total), to=6))
    attributes = {
        "num_heads": heads,
        "kv_num_heads": kv_heads,
        "scale": m.one_of(None, 0.0, 0.3),
        "softcap": m.one_of(None, None, 2.0),
        "local_window_size": window,
    }
    if m.chance(0.6):
        inputs += angles(m, dtype, m.one_of(8, size // 2))
        attributes |= {"do_rotary": 1, "rotary_interleaved": m.one_of(0, 1)}
    cache = [batch, fixed(kv_heads), each(max, room, total), fixed(size)]
    outputs = [
        m.result(inputs[:1], shape, peak=2, error=error * ROUNDING[dtype])
        for shape, error in (([batch, tokens, fixed(heads * size)], 20), (cache, 4), (cache, 0))
    ]
    m.node("GroupQueryAttention", inputs, outputs, **DOMAIN, **attributes)
    m.results += map(m.offer, outputs)


STEPS = [rotary_embedding, group_query_attention]
