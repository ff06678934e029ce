"""Operators that move elements, and arithmetic on shapes."""

import numpy as np
from onnx import numpy_helper

from random_onnx.model import (
    FLOATS,
    LARGE,
    WITH_AXES,
    broadcast,
    each,
    fixed,
    is_fixed,
    product,
    require,
)

WIDE = [*FLOATS, "int32", "int64"]


def reshape(m):
    x = m.pick()
    shape = list(x.shape)
    for _ in range(m.rng.randint(1, 2)):
        place, step = m.rng.randint(0, len(shape)), m.one_of("merge", "split", "unit", "swap")
        if step == "merge":
            shape[place : place + 2] = [product(shape[place : place + 2])]
        elif step == "split" and place < len(shape) and not any(n % 2 for n in shape[place]):
            shape[place : place + 1] = m.rng.sample(
                [fixed(2), each(lambda n: n // 2, shape[place])], 2
            )
        elif step == "swap":
            shape[place : place + 2] = shape[place : place + 2][::-1]
        else:
            shape.insert(place, fixed(1))
    allows_zero = m.one_of(None, None, 1) if m.opset >= 14 else None
    written = [
        fixed(0) if not allows_zero and x.shape[i : i + 1] == [size] and m.chance(0.5) else size
        for i, size in enumerate(shape)
    ]
    if shape and m.chance(0.5):
        written[m.rng.randrange(len(shape))] = fixed(-1)
    m.add("Reshape", [x, m.sizes(written)], {"allowzero": allows_zero}, shape=shape)


def flatten(m):
    x = m.pick()
    axis = m.rng.randint(-x.rank, x.rank)
    m.add("Flatten", [x], {"axis": axis}, shape=[product(x.shape[:axis]), product(x.shape[axis:])])


def transpose(m):
    x = m.pick(ranks=WITH_AXES)
    order = m.rng.sample(range(x.rank), x.rank) if m.chance(0.9) else None
    m.add(
        "Transpose",
        [x],
        {"perm": order},
        shape=[x.shape[i] for i in order] if order else x.shape[::-1],
    )


def squeeze(m):
    x = m.pick()
    units = [i for i, size in enumerate(x.shape) if size == fixed(1)]
    if m.chance(0.2):
        require(all(is_fixed(size) or 1 not in size for size in x.shape))
        places, axes = units, None
    else:
        require(units)
        places = m.rng.sample(units, m.rng.randint(1, len(units)))
        axes = [place - x.rank * m.chance(0.5) for place in places]
    m.add(
        *m.with_axes("Squeeze", x, axes, 13),
        shape=[s for i, s in enumerate(x.shape) if i not in places],
    )


def unsqueeze(m):
    x = m.pick()
    rank = x.rank + m.rng.randint(1, 2)
    places, sizes = m.rng.sample(range(rank), rank - x.rank), iter(x.shape)
    shape = [fixed(1) if i in places else next(sizes) for i in range(rank)]
    m.add(
        *m.with_axes("Unsqueeze", x, [place - rank * m.chance(0.5) for place in places], 13),
        shape=shape,
    )


def expand(m):
    x = m.pick()
    wanted = m.shape(m.one_of(0, 0, 1)) + [
        m.one_of(fixed(1), m.size() if s == fixed(1) else s) for s in x.shape
    ]
    m.add("Expand", [x, m.sizes(wanted)], shape=broadcast(x.shape, wanted))


def tile(m):
    x = m.pick(ranks=WITH_AXES)
    times = [m.one_of(fixed(1), fixed(1), fixed(2), m.size()) for _ in x.shape]
    m.add(
        "Tile",
        [x, m.sizes(times)],
        shape=[product(pair) for pair in zip(x.shape, times, strict=True)],
    )


def slice_length(size, start, end, step):
    if step < 0 and end in (2**31 - 1, 2**63 - 1):
        end = -size - 1  # as the host reads it
    low, high = (0, size) if step > 0 else (-1, size - 1)
    start = min(max(start + size * (start < 0), 0), high)
    return len(range(start, min(max(end + size * (end < 0), low), high), step))


def slices(m):
    x = m.pick(ranks=WITH_AXES)
    places = m.rng.sample(range(x.rank), m.rng.randint(1, min(x.rank, 2)))

    def bound():
        return m.rng.choices(
            [fixed(m.rng.randint(-5, 5)), fixed(m.one_of(*LARGE)), m.size()], [5, 3, 2]
        )[0]

    starts = [m.one_of(fixed(0), bound()) for _ in places]
    ends = [m.one_of(fixed(2**63 - 1), bound(), bound()) for _ in places]
    steps = [m.one_of(1, 1, 1, 1, 2, 3, -1, -2, 2**40 + 1) for _ in places]
    shape = list(x.shape)
    for place, start, end, step in zip(places, starts, ends, steps, strict=True):
        require(step > 0 or 0 not in shape[place])  # or the host may abort
        shape[place] = each(slice_length, shape[place], start, end, fixed(step))
    axes = m.constant([place - x.rank * m.chance(0.5) for place in places])
    m.add("Slice", [x, m.sizes(starts), m.sizes(ends), axes, m.constant(steps)], shape=shape)


def replaced(shape, place, *sizes):
    return [*shape[:place], *sizes, *shape[place + 1 :]]


def concat(m):
    x = m.pick(ranks=WITH_AXES)
    axis, place = m.axis(x.rank)
    parts = [x]
    for _ in range(m.rng.randint(0, 2)):
        alike = [
            v
            for v in m.values
            if v.dtype == x.dtype
            and v.rank == x.rank
            and replaced(v.shape, place) == replaced(x.shape, place)
        ]
        new = not alike or m.chance(0.5)
        parts.append(
            m.fresh(x.dtype, replaced(x.shape, place, m.size())) if new else m.one_of(*alike)
        )
    m.rng.shuffle(parts)
    total = each(lambda *sizes: sum(sizes), *(part.shape[place] for part in parts))
    m.add("Concat", parts, {"axis": axis}, shape=replaced(x.shape, place, total))


def split(m):
    x = m.pick(ranks=WITH_AXES)
    axis, place = m.axis(x.rank)
    size, operands, attributes = x.shape[place], [x], {"axis": axis}
    if m.chance(0.5):
        first = each(lambda n: (n + 1) // 2, size)
        attributes["num_outputs"] = 2 if m.opset >= 18 else None
    else:
        first = fixed(m.rng.randint(0, min(size)))
    lengths = [first, each(lambda n, k: n - k, size, first)]
    if "num_outputs" not in attributes and m.opset >= 13:
        operands.append(m.sizes(lengths))
    elif "num_outputs" not in attributes:
        require(is_fixed(size))
        attributes["split"] = [length[0] for length in lengths]
    parts = [m.result([x], replaced(x.shape, place, length)) for length in lengths]
    m.node("Split", operands, parts, **attributes)
    m.results += map(m.offer, parts)


def pad(m):
    x = m.pick([*WIDE, "uint8"], WITH_AXES)
    mode = m.one_of("constant", "constant", "edge", "reflect", "wrap" if m.opset >= 19 else "edge")
    pads = [
        m.rng.choices([*map(fixed, (0, 1, 2, 5, -1)), m.size()], [12, 4, 3, 1, 2, 1])[0]
        for _ in 2 * x.shape
    ]
    shape = [each(lambda *n: sum(n), s, pads[i], pads[x.rank + i]) for i, s in enumerate(x.shape)]
    require(min(map(min, shape)) >= 0)
    value = m.fresh(x.dtype, []) if m.chance(0.5) else None
    m.add("Pad", [x, m.sizes(pads), value], {"mode": mode}, shape=shape)


def indices(m, length, shape, dtypes=("int64", "int32")):
    """Into an axis of that length, from either end."""

    def make(own, call):
        return m.numbers.integers(-length[call], max(length[call], 1), own)

    dtype = m.one_of(*dtypes)
    if all(map(is_fixed, shape)) and m.chance(0.5):
        return m.constant(make([size[0] for size in shape], length.index(min(length))), dtype)
    return m.input(dtype, shape, make, wild=True)


def gather(m):
    x = m.pick(ranks=WITH_AXES)
    axis, place = m.axis(x.rank)
    own = indices(m, x.shape[place], m.shape(m.one_of(0, 1, 1, 2)))
    m.add("Gather", [x, own], {"axis": axis}, shape=replaced(x.shape, place, *own.shape))


def gather_elements(m):
    x = m.pick(ranks=WITH_AXES)
    axis, place = m.axis(x.rank)
    shape = [size if m.chance(0.8) else each(min, size, m.size()) for size in x.shape]
    own = indices(m, x.shape[place], replaced(shape, place, m.size()))
    m.add("GatherElements", [x, own], {"axis": axis}, shape=own.shape)


def gather_nd(m):
    x = m.pick(ranks=WITH_AXES)
    depth, leading = m.rng.randint(1, min(x.rank, 3)), m.shape(m.one_of(0, 1, 2))
    shortest = each(min, x.shape[0], *x.shape[:depth])
    own = indices(m, shortest, [*leading, fixed(depth)], ["int64"])
    m.add("GatherND", [x, own], shape=leading + x.shape[depth:])


def trilu(m):
    require(m.opset >= 14)
    x = m.pick(WIDE, range(2, 9))
    diagonal = m.one_of(None, m.fresh("int64", []), m.constant(2**40))
    m.add("Trilu", [x, diagonal], {"upper": m.one_of(None, 0)})


def shape_of(m):
    x = m.pick()
    if m.chance(0.3):
        return m.add("Size", [x], shape=[], dtype="int64")
    start, end = (
        m.rng.randint(-5, 5) if m.opset >= 15 and m.chance(0.4) else None for _ in range(2)
    )
    return m.add(
        "Shape",
        [x],
        {"start": start, "end": end},
        shape=[fixed(len(x.shape[start:end]))],
        dtype="int64",
    )


def constant_of_shape(m):
    dtype, shape = m.one_of(m.float_type, "int64", "int32", "bool"), m.shape()
    value = numpy_helper.from_array(m.elements(dtype, [1]))
    m.add("ConstantOfShape", [m.sizes(shape)], {"value": value}, shape=shape, dtype=dtype)


def ranges(m):
    start, length, step = (
        m.one_of(0, 0, 3, -2, 2**24 + 1, 2**53 + 1),
        m.size(),
        m.one_of(1, 1, 2, -1),
    )
    count = m.inner("Reshape", m.size_value(length), m.constant(np.zeros(0)))
    operands = [m.constant(start), m.inner("Add", count, m.constant(start)), m.constant(step)]
    m.add(
        "Range",
        operands,
        shape=[each(lambda n: len(range(0, n, step)), length)],
        dtype="int64",
        gain=1,
    )


STEPS = [
    reshape,
    reshape,
    flatten,
    transpose,
    transpose,
    squeeze,
    unsqueeze,
    expand,
    tile,
    slices,
    slices,
    concat,
    concat,
    split,
    pad,
    gather,
    gather_elements,
    gather_nd,
    trilu,
    shape_of,
    constant_of_shape,
    ranges,
]
