"""What the compiler rewrites, written out as exporters do, and near misses of each."""

import math

import numpy as np

from random_onnx.layers import SINGLE, of_norm, spread_rows
from random_onnx.model import FLOATS, ROUNDING, WITH_AXES, broadcast, fixed, require


class Pattern:
    """Writes a formula of x. Any choice in it may miss."""

    def __init__(self, m, x):
        self.m, self.x, self.rank = m, x, x.rank

    def usually(self, right, *wrong):
        return self.m.one_of(*wrong) if self.m.chance(0.08) else right

    def number(self, value):
        """It may have axes of size 1, even more than x has."""
        rank = self.usually(0, 1, self.x.rank + 1)
        self.rank = max(self.rank, rank)
        return self.m.constant(np.full([1] * rank, value), self.x.dtype)

    def near(self, value):
        return self.number(self.usually(value, value * 1.01, value * 0.5))

    def either_way(self, kind, a, b):
        return self.m.inner(kind, *self.m.rng.sample([a, b], 2))

    def reduce(self, kind, value, axis):
        since = 13 if kind == "ReduceSum" else 18
        kind, operands, attributes = self.m.with_axes(kind, value, [axis], since)
        return self.m.inner(kind, *operands, **attributes)

    def finish(self, y, shape=None, **traits):
        shape = self.x.shape if shape is None else shape
        shape = [fixed(1)] * (self.rank - len(shape)) + shape
        y.dtype, y.shape = self.x.dtype, shape
        traits = {"gain": 1, "wild": self.x.wild} | traits
        traits["error"] = traits.get("error", 0) + traits["gain"] * self.x.error
        self.m.add("Identity", [y], **traits)


def softmax(m):
    x = m.pick(FLOATS, WITH_AXES, tame=True)
    require(x.peak < 9)
    p, axis = Pattern(m, x), m.one_of(-1, -1, -x.rank)
    centred = m.inner("Sub", x, p.reduce("ReduceMax", x, p.usually(axis, -x.rank, -1)))
    e = m.inner("Exp", centred)
    total = p.reduce(p.usually("ReduceSum", "ReduceMax"), e, axis)
    y = (
        m.inner("Div", e, total)
        if m.chance(0.7)
        else p.either_way("Mul", e, m.inner("Reciprocal", total))
    )
    require(x.dtype != "float16" or x.peak <= 4)
    p.finish(y, peak=1, gain=2, error=20 * ROUNDING[x.dtype])


def norm(m):
    x, epsilon = spread_rows(m)
    require(x.peak < 100)
    p, axis = Pattern(m, x), m.one_of(-1, -1, -1, -x.rank)
    d = (
        m.inner("Sub", x, p.reduce("ReduceMean", x, p.usually(axis, -x.rank)))
        if m.chance(0.6)
        else x
    )
    square = m.inner("Pow", d, p.number(2)) if m.chance(0.5) else m.inner("Mul", d, d)
    mean = p.reduce(p.usually("ReduceMean", "ReduceMax"), square, axis)
    root = m.inner("Sqrt", p.either_way("Add", mean, p.number(epsilon)))
    top = p.usually(d, x)
    top = p.either_way("Mul", top, m.fresh(x.dtype, x.shape[-1:])) if m.chance(0.3) else top
    y = (
        m.inner("Div", top, root)
        if m.chance(0.6)
        else p.either_way("Mul", top, m.inner("Reciprocal", root))
    )
    p.finish(y, **of_norm(x, (4 * x.peak) ** 2 * np.ones(1)))


def activation(m):
    x = m.pick(SINGLE, tame=True)
    require(x.peak < 20)
    p, kind = Pattern(m, x), m.one_of("Erf", "Tanh", "Sigmoid")
    if kind == "Sigmoid":
        y = p.either_way("Mul", x, m.inner(kind, p.usually(x, m.inner("Neg", x))))
        return p.finish(y, peak=x.peak, gain=2, error=4 * x.peak * ROUNDING[x.dtype])
    if kind == "Erf":
        argument = m.inner("Div", x, p.near(math.sqrt(2)))
    else:
        cube = p.either_way("Mul", m.inner("Pow", x, p.number(p.usually(3, 2))), p.near(0.044715))
        argument = p.either_way("Mul", p.either_way("Add", x, cube), p.near(math.sqrt(2 / math.pi)))
    factors = m.rng.sample(
        [x, p.near(0.5), p.either_way("Add", m.inner(kind, argument), p.near(1))], 3
    )
    y = p.either_way("Mul", m.inner("Mul", *factors[:2]), factors[2])
    return p.finish(y, peak=1.1 * x.peak, gain=2, error=4 * x.peak * ROUNDING[x.dtype])


def attention(m):
    dtype = m.float_type
    require(dtype in SINGLE)
    leading = m.shape(m.one_of(0, 1, 2, 2))
    queries, size = m.size(), fixed(m.one_of(1, 4, 8))
    keys = m.size() if m.chance(0.9) else fixed(m.one_of(40, 150))
    # Where a weight underflows, its product with an infinity is open. So scores stay near.
    wild = size != fixed(8) and m.chance(0.6)
    shared = [m.one_of(own, own, own, fixed(1)) for own in leading]

    def operand(shape):
        return m.input(dtype, shape, wild=wild and m.chance(0.6))

    q, k, v = (
        operand([*leading, queries, size]),
        operand([*shared, size, keys]),
        operand([*shared, keys, size]),
    )
    p, shape = Pattern(m, q), [*leading, queries, keys]
    s = m.inner("MatMul", m.inner("Mul", q, p.number(0.5)) if m.chance(0.3) else q, k)
    lowest = np.finfo(dtype).min

    def mask_shape():
        own = [m.one_of(size, size, fixed(1)) for size in shape[m.rng.randint(0, len(shape) - 1) :]]
        return own if m.chance(0.9) else m.stretchable(shape)

    def make_hidden(own, _):
        """Often a run of keys at the end, as padding and causality hide."""
        if own and m.chance(0.4):
            return np.broadcast_to(np.arange(own[-1]) >= m.rng.randint(0, own[-1]), own)
        return ~m.elements("bool", own)

    # In f16 a finite fill does not absorb a score, and the host rounds their sum.
    fills = [-np.inf, lowest, -1e9, -1e4] if dtype == "float32" else [-np.inf]
    for _ in range(m.rng.randint(0, 4)):
        step, fill = m.one_of("Mul", "Div", "Add", "Add", "Where", "Where"), m.one_of(*fills)
        if step in ("Mul", "Div"):
            s = m.inner(step, s, p.number(p.usually(0.5 if step == "Mul" else 2, -1)))
            continue
        own = mask_shape()
        shape = broadcast(shape, own)
        if step == "Add":
            fill = fill if fill < -1e30 else 3
            mask = m.input(
                dtype, own, lambda *a, fill=fill: np.where(make_hidden(*a), fill, 0), peak=math.inf
            )
            s = p.either_way("Add", s, mask)
        elif m.chance(0.5):
            s = m.inner("Where", m.input("bool", own, make_hidden), p.number(fill), s)
        else:
            s = m.inner(
                "Where", m.input("bool", own, lambda *a: ~make_hidden(*a)), s, p.number(fill)
            )
    weights = m.inner("Softmax", s, axis=p.usually(-1, -2))
    if m.chance(0.3):
        weights = m.inner("Where", m.inner("IsNaN", weights), p.number(p.usually(0, 0.5)), weights)
    require(shape[-1] == keys)
    peak = 4 * max(*keys, 1)
    p.finish(
        m.inner("MatMul", weights, v),
        [*shape[:-1], size],
        peak=peak,
        wild=True,
        error=600 * ROUNDING[dtype],
    )


STEPS = [softmax, norm, activation, attention, attention]
