"""Elementwise operators and reductions."""

import math

import numpy as np

from random_onnx.model import (
    FLOATS,
    INTEGERS,
    ROUNDING,
    WITH_AXES,
    broadcast,
    fixed,
    onnx_type,
    product,
    require,
)

NUMBERS = [*FLOATS, *INTEGERS]
# Each stays within 1 of its operand's magnitude, and has a slope below 2. With its first opset.
SMOOTH = {
    "Tanh": 11, "Sigmoid": 11, "Erf": 11, "Sin": 11, "Cos": 11, "Softplus": 11, "LeakyRelu": 11,
    "Elu": 11, "HardSigmoid": 11, "HardSwish": 14, "Gelu": 20, "Swish": 24,
}  # fmt: skip


def smooth(m):
    kind = m.one_of(*SMOOTH)
    require(m.opset >= SMOOTH[kind])
    x = m.pick(["float32", "float16"] if kind not in ("Tanh", "Sin") else FLOATS, tame=True)
    attributes = (
        {"alpha": m.one_of(None, 0.5, -0.25)}
        if kind in ("LeakyRelu", "Elu", "HardSigmoid", "Swish")
        else {}
    )
    if kind == "Gelu":
        attributes = {"approximate": m.one_of("none", "tanh")}
    m.add(kind, [x], attributes, peak=x.peak + 1, gain=2)


def exact(m):
    kind = m.one_of("Abs", "Neg", "Relu", "Identity", "Dropout", "Sign")
    floats_only = kind == "Dropout" or (kind == "Relu" and m.opset < 14)
    dtypes = FLOATS if floats_only else [*FLOATS, "int32", "int8"] + ["int64"] * (kind != "Relu")
    x = m.pick(dtypes, exact=kind == "Sign")
    require(not (kind == "Sign" and x.wild and x.dtype == "float16"))  # the host loses a NaN
    m.add(kind, [x], **({"peak": 1} if kind == "Sign" else {}))


def rounding(m):
    x = m.pick(FLOATS, exact=True)
    m.add(m.one_of("Floor", "Ceil", "Round"), [x], peak=x.peak + 1)


def exponential(m):
    x = m.pick(FLOATS, tame=True)
    require(x.peak <= 4)
    m.add("Exp", [x], peak=math.exp(x.peak), gain=math.exp(x.peak + x.error))


def positive(m, x):
    """At least a half."""
    return m.add("Add", [m.add("Abs", [x]), m.constant(0.5, x.dtype)], peak=x.peak + 1, gain=1)


def of_positive(m):
    x = positive(m, m.pick(FLOATS))
    kind = m.one_of("Sqrt", "Log", "Reciprocal", "Pow")
    if kind != "Pow":
        return m.add(kind, [x], peak=max(x.peak, 2), gain=5)
    exponent = m.one_of(2, 3, 1, 0, -1, 0.5, 1.5)
    whole = m.opset >= 12 and exponent == int(exponent) and m.chance(0.3)
    dtype = m.one_of("int64", "float32") if whole else x.dtype
    peak = max(x.peak, 2) ** max(abs(exponent), 1)
    return m.add(kind, [x, m.constant(exponent, dtype)], peak=2 * peak, gain=3 * peak)


def binary(m):
    kind = m.one_of("Add", "Add", "Sub", "Mul", "Mul")
    x = m.pick(NUMBERS if m.opset >= 14 else [*FLOATS, "int32", "int64"])
    pair = m.rng.sample([x, m.partner(x)], 2)
    peaks = [value.peak for value in pair]
    traits = (
        {"peak": math.prod(peaks), "gain": max(peaks)}
        if kind == "Mul"
        else {"peak": sum(peaks), "gain": 1}
    )
    m.add(kind, pair, shape=broadcast(*(value.shape for value in pair)), **traits)


def divide(m):
    x = m.pick([*FLOATS, "int32", "int64"])
    if x.is_float:
        y = positive(m, m.partner(x))
    else:
        choices = [-3, -2, 1, 2, 7, 2**24 + 1]
        y = m.input(
            x.dtype,
            m.stretchable(x.shape),
            lambda shape, _: m.numbers.choice(choices, shape),
            wild=True,
        )
    m.add("Div", [x, y], shape=broadcast(x.shape, y.shape), peak=2 * x.peak, gain=3 + 5 * x.peak)


def variadic(m):
    kind = m.one_of("Min", "Max", "Sum", "Mean")
    picks = kind in ("Min", "Max")
    x = m.pick([*FLOATS, "int32", "int64"] if picks and m.opset >= 12 else ["float32", "float16"])
    operands = [x, *(m.partner(x) for _ in range(m.rng.randint(0, 2)))]
    traits = {} if picks else {"peak": sum(value.peak for value in operands), "gain": 1}
    m.add(kind, operands, shape=broadcast(*(value.shape for value in operands)), **traits)


def clip(m):
    x = m.pick(NUMBERS if m.opset >= 12 else ["float32", "float16"], tame=True)
    bounds = [m.fresh(x.dtype, []) if m.chance(0.8) else None for _ in range(2)]
    m.add("Clip", [x, *bounds])


def prelu(m):
    x = m.pick(["float32", "float16"])
    slope = m.fresh(x.dtype, x.shape[m.rng.randint(0, x.rank) :])
    m.add("PRelu", [x, slope], peak=4 * x.peak, gain=4)


def compare(m):
    kinds = ["Less", "Greater", "Equal"] + ["LessOrEqual", "GreaterOrEqual"] * (m.opset >= 12)
    x = m.pick([*FLOATS, "int32", "int64"], exact=True)
    y = m.partner(x, exact=True)
    m.add(m.one_of(*kinds), [x, y], shape=broadcast(x.shape, y.shape), dtype="bool")


def logic(m):
    kind = m.one_of("And", "Or", "Xor", "Not", "IsNaN")
    if kind in ("Not", "IsNaN"):
        return m.add(
            kind, [m.pick(["bool"] if kind == "Not" else ["float32", "float16"])], dtype="bool"
        )
    x = m.pick(["bool"])
    y = m.partner(x)
    return m.add(kind, [x, y], shape=broadcast(x.shape, y.shape))


def where(m):
    x = m.pick([*FLOATS, "int32", "int64", "uint8"])
    operands = [m.partner(x, "bool"), *m.rng.sample([x, m.partner(x)], 2)]
    m.add("Where", operands, shape=broadcast(*(value.shape for value in operands)), dtype=x.dtype)


def cast(m):
    x, to = m.pick(), m.one_of(*NUMBERS, "bool", m.float_type)
    traits = {}
    if x.is_float and to in FLOATS:
        # The host may drop a cast to f16, and go on in float.
        traits = {"gain": 1} if x.error or to == "float16" else {"peak": x.peak * 1.01}
    elif x.is_float:
        # ONNX leaves open what a float becomes that does not fit.
        require(not x.error and (to == "bool" or (not x.wild and x.peak < 127 and to != "uint8")))
    elif to in FLOATS and x.wild:
        # It may be huge, so it is of no use to later steps.
        require(to != "float16")
        traits = {"peak": math.inf}
    m.add(
        "Cast",
        [x],
        {"to": onnx_type(to)},
        dtype=to,
        **traits | ({"gain": 1} if to in INTEGERS else {}),
    )


def reduce(m):
    kind = m.one_of("Sum", "Mean", "Max", "Min", "L1", "L2", "SumSquare")
    picks = kind in ("Max", "Min")
    x = m.pick([*FLOATS, "int32", "int64"] + ["int8", "uint8"] * (picks and m.opset >= 12))
    # The host sums integers in double, and ONNX leaves the maximum of a NaN open.
    require(not x.wild or picks != x.is_float)
    since = 13 if kind == "Sum" else 18
    places = m.rng.sample(range(x.rank), m.rng.randint(0, min(x.rank, 3)))
    axes = [place - x.rank * m.chance(0.5) for place in places] or None
    attributes = {"keepdims": m.one_of(None, 0, 1)}
    if m.opset >= since:
        attributes["noop_with_empty_axes"] = m.one_of(None, None, 1)
    if not axes and not attributes.get("noop_with_empty_axes"):
        places = range(x.rank)
    counts = product([x.shape[place] for place in places])
    kept = [fixed(1)] * (attributes["keepdims"] != 0)
    shape = [size for i, own in enumerate(x.shape) for size in (kept if i in places else [own])]
    gain = max(*counts, 1) * (2 * x.peak + 1 if kind == "SumSquare" else 1)
    # The host adds the terms one after another.
    drift = (
        gain * x.peak * (1 + max(counts) / 100) * min(ROUNDING["float32"], ROUNDING.get(x.dtype, 0))
    )
    traits = {} if picks else {"peak": gain * x.peak, "gain": gain, "error": drift}
    wild = x.wild or 0 in counts
    m.add(
        *m.with_axes("Reduce" + kind, x, axes, since, **attributes),
        shape=shape,
        wild=wild,
        **traits,
    )


def arg_extreme(m):
    """ONNX leaves the place of a NaN open."""
    x = m.pick(NUMBERS, WITH_AXES, exact=True)
    require(not (x.wild and x.is_float))
    axis, place = m.axis(x.rank)
    attributes = {"axis": axis, "keepdims": m.one_of(None, 0)}
    if m.opset >= 12:
        attributes["select_last_index"] = m.one_of(None, 1)
    kept = [fixed(1)] * (attributes["keepdims"] is None)
    shape = [*x.shape[:place], *kept, *x.shape[place + 1 :]]
    m.add(m.one_of("ArgMax", "ArgMin"), [x], attributes, shape=shape, dtype="int64", gain=1)


def cumsum(m):
    x = m.pick([*FLOATS, "int32", "int64"], WITH_AXES)
    axis, place = m.axis(x.rank)
    count = max(*x.shape[place], 1)
    operands = [x, m.constant(m.one_of(axis, [axis]), m.one_of("int32", "int64"))]
    attributes = {"exclusive": m.one_of(None, 1), "reverse": m.one_of(None, 1)}
    m.add("CumSum", operands, attributes, peak=count * x.peak, gain=count)


def softmax(m):
    kind = m.one_of("Softmax", "LogSoftmax")
    x = m.pick(FLOATS, WITH_AXES, tame=True)
    axis = m.axis(x.rank)[0] if x.rank < 2 or m.chance(0.7) else None
    peak = 1 if kind == "Softmax" else 2 * x.peak + 11
    m.add(kind, [x], {"axis": axis}, peak=peak, gain=2, error=(x.peak + 4) * ROUNDING[x.dtype])


def past_f16(m):
    """A chain whose values do not fit in f16, apart from the last."""
    x = m.pick(["float16"], tame=True)
    large, small = m.constant(30000, x.dtype), m.constant(np.float16(2**-14), x.dtype)
    y = m.inner("Mul", x, large)
    for _ in range(m.rng.randint(0, 2)):
        y = m.inner(m.one_of("Neg", "Abs", "Elu", "Selu"), y)
    y.dtype, y.shape = x.dtype, x.shape
    m.add("Mul", [y, small], peak=3 * x.peak, gain=1, error=3 * x.error, wild=False)


STEPS = [
    smooth, exact, rounding, exponential, of_positive, binary, binary, binary, divide, 
    variadic, clip, prelu, compare, logic, where, cast, cast, reduce, reduce, softmax, past_f16,
    arg_extreme, cumsum,
]  # fmt: skip
