"""A model under construction, which knows its values' shapes and how far they may be off."""

import dataclasses
import math
import random

import numpy as np
import onnx
from onnx import helper, numpy_helper

CALLS = 4
FLOATS = ["float32", "float16", "float64"]
INTEGERS = ["int64", "int32", "int8", "uint8"]
ROUNDING = {"float16": 1e-3, "float32": 4e-7, "float64": 1e-15}
MOST_ELEMENTS = 40_000
WITH_AXES = range(1, 9)  # the ranks of all but scalars
LARGE = [2**24 + 1, 2**31 - 1, -(2**31), 2**40 + 1, 2**53 + 1, 2**63 - 1, -(2**63)]


class Unfit(Exception):
    """The step that was drawn does not suit the values that were drawn for it."""


def require(condition):
    if not condition:
        raise Unfit


def fixed(size):
    """A size is a tuple, with a number for each call."""
    return (size,) * CALLS


def each(function, *sizes):
    return tuple(map(function, *sizes))


def is_fixed(size):
    return len(set(size)) == 1


def product(shape):
    return each(lambda *sizes: math.prod(sizes), fixed(1), *shape)


def broadcast(*shapes):
    try:
        calls = [
            np.broadcast_shapes(*([s[i] for s in own] for own in shapes)) for i in range(CALLS)
        ]
    except ValueError:
        raise Unfit from None
    return list(zip(*calls, strict=True))


@dataclasses.dataclass(eq=False)
class Value:
    name: str
    dtype: str
    shape: list
    peak: float = 4  # bounds the finite magnitudes
    error: float = 0  # bounds the difference between two right results; 0 for the same bits
    wild: bool = False  # may hold NaN and infinities, or large integers

    @property
    def rank(self):
        return len(self.shape)

    @property
    def is_float(self):
        return self.dtype in FLOATS


class Model:
    def __init__(self, seed):
        self.rng, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.opset = self.rng.choice([11, 12, 13, 14, 17, 18, 19, 21, 23, 24, 25])
        self.float_type = self.rng.choices(FLOATS, [7, 2, 1])[0]
        self.symbols = [
            tuple(self.rng.choices([0, 1, 2, 3, 5, 18], [1, 3, 3, 3, 2, 1], k=CALLS))
            for _ in range(3)
        ]
        self.values, self.nodes, self.inputs, self.initializers = [], [], [], []
        self.feeds = [{} for _ in range(CALLS)]
        self.results, self.read = [], set()
        self.count = 0

    def chance(self, probability):
        return self.rng.random() < probability

    def one_of(self, *choices):
        return self.rng.choice(choices)

    def name(self):
        self.count += 1
        return f"v{self.count}"

    def size(self):
        if self.chance(0.45):
            return self.rng.choice(self.symbols)
        return fixed(self.rng.choices([0, 1, 2, 3, 4, 8, 17, 33], [1, 8, 8, 8, 8, 5, 2, 1])[0])

    def shape(self, rank=None):
        rank = self.rng.choices(range(6), [1, 3, 6, 6, 4, 1])[0] if rank is None else rank
        return [self.size() for _ in range(rank)]

    def axis(self, rank):
        """As an attribute gives it, and counted from the start."""
        require(rank > 0)
        axis = self.rng.randrange(-rank, rank)
        return axis, axis % rank

    def elements(self, dtype, shape, wild=False):
        if dtype == "bool":
            return np.asarray(self.numbers.random(shape) < 0.6)
        if dtype in FLOATS:
            array = np.array(self.numbers.uniform(-4, 4, shape))
            array = np.array(np.round(array * 2) / 2) if self.chance(0.3) else array
            odd = [np.nan, np.inf, -np.inf]
        else:
            limits = np.iinfo(dtype)
            array = np.array(self.numbers.integers(max(-4, limits.min), 5, shape))
            odd = [n for n in (*LARGE, limits.min, limits.max) if limits.min <= n <= limits.max]
        if wild and array.size and self.chance(0.7):
            for _ in range(self.rng.randint(1, 3)):
                array.flat[self.rng.randrange(array.size)] = self.rng.choice(odd)
        return array.astype(dtype)

    def declare(self, size):
        """Mostly the truth, but names may be missing or used twice."""
        if is_fixed(size) and self.chance(0.93):
            return size[0]
        return self.rng.choices(["n" + "_".join(map(str, size)), None, "any"], [16, 3, 1])[0]

    def input(self, dtype, shape, make=None, **traits):
        """`make` gives the elements for a shape and the number of a call."""
        require(max(product(shape)) <= MOST_ELEMENTS)
        value = Value(self.name(), dtype, list(shape), **traits)
        declared = [*map(self.declare, shape)] if self.chance(0.97) else None
        self.inputs.append(helper.make_tensor_value_info(value.name, onnx_type(dtype), declared))
        for call, feed in enumerate(self.feeds):
            own = [size[call] for size in shape]
            made = make(own, call) if make else self.elements(dtype, own, value.wild)
            feed[value.name] = np.asarray(made, dtype)
        return self.offer(value)

    def constant(self, array, dtype="int64", **traits):
        array = np.asarray(array, dtype)
        finite = np.abs(array[np.isfinite(array)].astype(float))
        traits = {"peak": finite.max(initial=0), "wild": finite.size < array.size} | traits
        value = Value(self.name(), dtype, [*map(fixed, array.shape)], **traits)
        self.initializers.append(numpy_helper.from_array(array, value.name))
        return value

    def fresh(self, dtype, shape, wild=False):
        """A new input, or a constant."""
        require(max(product(shape)) <= MOST_ELEMENTS)
        if all(map(is_fixed, shape)) and self.chance(0.5):
            return self.constant(
                self.elements(dtype, [s[0] for s in shape], wild), dtype, wild=wild
            )
        return self.input(dtype, shape, wild=wild)

    def offer(self, value):
        """Later steps may take it."""
        if (
            value.error < 3e3 * ROUNDING.get(value.dtype, 1)
            and value.error < 0.3
            and value.peak < 300
        ):
            self.values.append(value)
        return value

    def pick(self, dtypes=None, ranks=None, tame=False, exact=False):
        """Mostly one of the last values."""
        dtypes, ranks = dtypes or [*FLOATS, *INTEGERS, "bool"], ranks or [0, *WITH_AXES]
        fitting = [
            value
            for value in self.values
            if value.dtype in dtypes and value.rank in ranks
            if not (tame and value.wild) and not (exact and value.error)
        ]
        if fitting and self.chance(0.9):
            return self.rng.choice(fitting[-2:] if self.chance(0.7) else fitting)
        floats = self.float_type in dtypes and self.chance(0.7)
        dtype = self.float_type if floats else self.rng.choice(dtypes)
        shape = self.shape()
        shape = shape if len(shape) in ranks else self.shape(min(ranks))
        return self.input(dtype, shape, wild=not tame and self.chance(0.2 if floats else 0.5))

    def stretchable(self, shape):
        """A shape that broadcasts with this one, in some calls perhaps by a size of 1."""

        def size(own):
            if own == fixed(1) and self.chance(0.2):
                return self.size()
            sometimes = tuple(n if self.chance(0.5) else 1 for n in own)
            return self.rng.choices([own, fixed(1), sometimes], [12, 5, 1])[0]

        kept = shape if self.chance(0.6) else shape[self.rng.randint(0, len(shape)) :]
        return [fixed(1)] * self.chance(0.05) + [*map(size, kept)]

    def partner(self, x, dtype=None, tame=False, exact=False):
        """A value that broadcasts with x."""
        dtype = dtype or x.dtype
        for other in self.rng.sample(self.values, min(len(self.values), 3)):
            fits = (
                other.dtype == dtype and not (tame and other.wild) and not (exact and other.error)
            )
            if fits and other.shape == x.shape[max(x.rank - other.rank, 0) :]:
                return other
        return self.fresh(dtype, self.stretchable(x.shape), not tame and self.chance(0.15))

    def node(self, kind, inputs, outputs, **attributes):
        self.read |= {value.name for value in inputs if value}
        names = [[value.name if value else "" for value in own] for own in (inputs, outputs)]
        attributes = {name: value for name, value in attributes.items() if value is not None}
        self.nodes.append(helper.make_node(kind, *names, **attributes))

    def result(self, inputs, shape=None, dtype=None, peak=None, gain=None, error=0, wild=None):
        """With a `gain` it is rounded, and magnifies its operands' errors by that much."""
        inputs = [value for value in inputs if value]
        shape, dtype = inputs[0].shape if shape is None else shape, dtype or inputs[0].dtype
        require(len(shape) <= 6 and max(product(shape)) <= MOST_ELEMENTS)
        if dtype not in FLOATS:
            moves = gain is None and all(not value.wild and not value.is_float for value in inputs)
            return Value(self.name(), dtype, list(shape), wild=dtype != "bool" and not moves)
        floats = [value for value in inputs if value.is_float]
        peak = max((value.peak for value in floats), default=4) if peak is None else peak
        errors = [value.error for value in floats]
        if gain is None:
            error += max(errors, default=0)
        else:
            error += gain * sum(errors) + max(peak, 1) * ROUNDING[dtype]
        wild = any(value.wild for value in floats) if wild is None else wild
        require(dtype != "float16" or peak < 3e4)
        return Value(self.name(), dtype, list(shape), peak, error, wild)

    def add(self, kind, inputs, attributes=None, **traits):
        value = self.result(inputs, **traits)
        self.node(kind, inputs, [value], **attributes or {})
        self.results.append(value)
        return self.offer(value)

    def inner(self, kind, *inputs, **attributes):
        """A step whose result only its own pattern takes."""
        value = Value(self.name(), "", [])
        self.node(kind, inputs, [value], **attributes)
        return value

    def with_axes(self, kind, x, axes, since, **attributes):
        """The operands and attributes of an operator whose axes became an input at some opset."""
        if axes is None or self.opset < since:
            return kind, [x], attributes | {"axes": axes}
        return kind, [x, self.constant(axes)], attributes

    def size_value(self, size):
        """As a list of one, from the shape of a value that has it."""
        if is_fixed(size):
            return self.constant(size[:1])
        holders = [(v, axis) for v in self.values for axis, s in enumerate(v.shape) if s == size]
        value, axis = self.rng.choice(holders) if holders else (self.input("bool", [size]), 0)
        return self.inner("Gather", self.inner("Shape", value), self.constant([axis]))

    def sizes(self, shape):
        if all(map(is_fixed, shape)):
            return self.constant([size[0] for size in shape])
        return self.inner("Concat", *map(self.size_value, shape), axis=0)

    def finish(self):
        """The model and its outputs. Some are also read, and nothing reads some values."""
        outputs = [
            v for v in self.results[:-1] if self.chance(0.15 if v.name in self.read else 0.9)
        ]
        outputs.append(self.results[-1])
        declared = [
            helper.make_tensor_value_info(v.name, onnx_type(v.dtype), None) for v in outputs
        ]
        graph = helper.make_graph(self.nodes, "random", self.inputs, declared, self.initializers)
        for value in self.results:
            if value not in outputs and self.chance(0.03):
                stale = [size[0] for size in value.shape]
                graph.value_info.append(
                    helper.make_tensor_value_info(value.name, onnx_type(value.dtype), stale)
                )
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10), outputs


def onnx_type(dtype):
    return onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
