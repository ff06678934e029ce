"""Records what a Python function does with its arrays, and replays that into graphs."""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from jitkern._attributes import to_attributes
from jitkern._core import Graph, Node, PackedWeights, Program, Symbol, as_array, is_array

Array = NDArray[Any]
# Adds nodes to a graph, given those that it has.
_Step = Callable[[Graph, list[Node]], list[Node]]

# NumPy's names for the operators that ours differ from.
_UFUNCS = {
    "absolute": "abs",
    "divide": "div",
    "multiply": "mul",
    "negative": "neg",
    "power": "pow",
    "rint": "round",
    "subtract": "sub",
}


def apply(name: str, inputs: Sequence[object], keywords: Mapping[str, object]) -> Any:
    """Records an operator. Gives its result, or a tuple if it has several."""
    for value in inputs:
        if isinstance(value, Value):
            return value._trace.apply(name, inputs, keywords)
    given = ", ".join(type(value).__name__ for value in inputs)
    raise TypeError(f"{name} takes NumPy arrays or objects with DLPack, not ({given})")


def refuse_out(out: object) -> None:
    if out is not None:
        raise TypeError("out cannot be used inside a fused function")


def _binary(name: str) -> Callable[[Value, object], Value]:
    return lambda self, other: apply(name, (self, other), {})


def _reflected(name: str) -> Callable[[Value, object], Value]:
    return lambda self, other: apply(name, (other, self), {})


def _reduction(name: str) -> Callable[..., Value]:
    def reduce(self: Value, axis: Any = None, keepdims: bool = False) -> Value:
        axes = range(self.ndim) if axis is None else np.atleast_1d(axis).tolist()
        result = apply(name, (self,), {"axes": axes})
        return result if keepdims else result._squeeze(axes)

    return reduce


class Value(Symbol):
    """Stands for an array while `fuse` traces a function.

    It takes jitkern's operators, Python's arithmetic and comparisons, NumPy's ufuncs of the same
    meaning, and indices made of slices, integers and `...`.
    """

    def __init__(self, trace: Trace, index: int, shape: tuple[int, ...], dtype: np.dtype[Any]):
        super().__init__()
        self._trace = trace
        self._index = index
        self._shape = shape
        self.dtype = dtype
        self.ndim = len(shape)

    @property
    def shape(self) -> tuple[int, ...]:
        """A function that reads this is traced again for each new shape."""
        self._trace.reads_sizes = True
        return self._shape

    @property
    def T(self) -> Value:
        return apply("transpose", (self,), {})

    def astype(self, dtype: object) -> Value:
        return apply("cast", (self,), {"to": dtype})

    def reshape(self, *sizes: Any) -> Value:
        """As `jitkern.reshape`, where 0 keeps an axis."""
        return apply("reshape", (self,), {"sizes": np.ravel(sizes).tolist()})

    sum, mean = _reduction("reduce_sum"), _reduction("reduce_mean")
    max, min = _reduction("reduce_max"), _reduction("reduce_min")

    __add__, __radd__ = _binary("add"), _reflected("add")
    __sub__, __rsub__ = _binary("sub"), _reflected("sub")
    __mul__, __rmul__ = _binary("mul"), _reflected("mul")
    __truediv__, __rtruediv__ = _binary("div"), _reflected("div")
    __pow__, __rpow__ = _binary("pow"), _reflected("pow")
    __matmul__, __rmatmul__ = _binary("matmul"), _reflected("matmul")
    __lt__, __le__ = _binary("less"), _binary("less_equal")
    __gt__, __ge__ = _binary("greater"), _binary("greater_equal")
    __eq__, __ne__ = _binary("equal"), _binary("not_equal")  # type: ignore[assignment]

    def __neg__(self) -> Value:
        return apply("neg", (self,), {})

    def __abs__(self) -> Value:
        return apply("abs", (self,), {})

    def __getitem__(self, index: Any) -> Value:
        parts = list(index) if isinstance(index, tuple) else [index]
        gaps = [place for place, part in enumerate(parts) if part is Ellipsis]
        if len(gaps) > 1 or len(parts) - len(gaps) > self.ndim:
            raise IndexError(f"too many indices for a value of {self.ndim} axes")
        for place in gaps:
            parts[place : place + 1] = [slice(None)] * (self.ndim - len(parts) + 1)
        result, dropped = self, []
        for axis, part in enumerate(parts):
            if not isinstance(part, slice):
                place = operator.index(part)
                if not -self.shape[axis] <= place < self.shape[axis]:
                    raise IndexError(f"index {place} is outside axis {axis} of {self.shape}")
                part = slice(place, place + 1 or None)
                dropped.append(axis)
            if part != slice(None):
                result = result._slice(axis, part)
        return result._squeeze(dropped)

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *inputs: object, **extra: object
    ) -> Any:
        if method != "__call__" or extra:
            return NotImplemented
        return apply(_UFUNCS.get(ufunc.__name__, ufunc.__name__), inputs, {})

    def __array__(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError("a value has no data while fuse traces; use jitkern's functions on it")

    def __bool__(self) -> NoReturn:
        raise TypeError("a value has no data while fuse traces; choose with where or switch")

    def __repr__(self) -> str:
        return f"Value(shape={self._shape}, dtype={self.dtype})"

    def _slice(self, axis: int, part: slice) -> Value:
        far = np.iinfo(np.int64).max
        step = 1 if part.step is None else part.step
        first, last = (0, far) if step > 0 else (-1, -far)
        start = first if part.start is None else part.start
        stop = last if part.stop is None else part.stop
        return apply("slice", (self,), {"axis": axis, "start": start, "stop": stop, "step": step})

    def _squeeze(self, axes: Sequence[int]) -> Value:
        return apply("squeeze", (self,), {"axes": axes}) if axes else self


class Trace:
    """One run of a function. It builds a graph of the real sizes as it goes, so that a mistake is
    raised by the line that makes it."""

    def __init__(
        self,
        function: Callable[..., Any],
        arrays: list[Array],
        args: tuple[object, ...],
        kwargs: dict[str, object],
    ) -> None:
        self.reads_sizes = False
        self._shapes = [array.shape for array in arrays]
        self._inputs: list[tuple[str, np.dtype[Any]]] = []
        self._steps: list[_Step] = []
        self._graph: Graph | None = Graph()
        self._nodes: list[Node] = []
        # By id. Holding the object keeps its id from being reused.
        self._constants: dict[int, tuple[object, Value]] = {}
        try:
            rest = iter(arrays)
            names = _positional_names(function)
            args = tuple(self._declare(next(names), value, rest) for value in args)
            kwargs = {name: self._declare(name, value, rest) for name, value in kwargs.items()}
            result = function(*args, **kwargs)
            self._returns_tuple = isinstance(result, tuple | list)
            results = result if self._returns_tuple else [result]
            self._outputs = [self._value(value, "a result")._index for value in results]
        finally:
            self._graph = None
            self._constants.clear()

    def serves(self, arrays: list[Array]) -> bool:
        return not self.reads_sizes or self._shapes == [array.shape for array in arrays]

    def compile(self, shapes: Sequence[Sequence[int | None]]) -> Program:
        graph = Graph()
        nodes = [
            graph.input(name, shape, dtype)
            for (name, dtype), shape in zip(self._inputs, shapes, strict=True)
        ]
        for step in self._steps:
            nodes += step(graph, nodes)
        for index in self._outputs:
            graph.output(nodes[index])
        return graph.compile(self._returns_tuple)

    def apply(self, name: str, inputs: Sequence[object], keywords: Mapping[str, object]) -> Any:
        attributes = to_attributes(keywords)
        operands = [
            Node(float(value))
            if isinstance(value, Real)
            else self._value(value, f"an input of {name}")._index
            for value in inputs
        ]

        def step(graph: Graph, nodes: list[Node]) -> list[Node]:
            given = [each if isinstance(each, Node) else nodes[each] for each in operands]
            return graph.apply(name, given, attributes)

        results = self._record(step)
        return results[0] if len(results) == 1 else tuple(results)

    def _live_graph(self) -> Graph:
        if self._graph is None:
            raise ValueError("a value is used after the fused function that made it has returned")
        return self._graph

    def _add(self, node: Node) -> Value:
        self._nodes.append(node)
        return Value(self, len(self._nodes) - 1, *self._live_graph().type_of(node))

    def _record(self, step: _Step) -> list[Value]:
        nodes = step(self._live_graph(), self._nodes)
        self._steps.append(step)
        return [self._add(node) for node in nodes]

    def _declare(self, name: str, value: Any, arrays: Iterator[Array]) -> Any:
        """Replaces the arrays in an argument, in the order that the dispatcher found them."""
        if is_array(value):
            array = next(arrays)
            self._inputs.append((name, array.dtype))
            return self._add(self._live_graph().input(name, array.shape, array.dtype))
        if type(value) in (tuple, list):
            parts = (self._declare(f"{name}.{i}", part, arrays) for i, part in enumerate(value))
            return type(value)(parts)
        return value

    def _value(self, value: object, role: str) -> Value:
        if isinstance(value, Value):
            if value._trace is not self:
                raise ValueError(f"{role} belongs to another fused function")
            return value
        if id(value) not in self._constants:
            name = f"constant.{len(self._constants)}"
            if isinstance(value, PackedWeights):
                (constant,) = self._record(lambda graph, _: [graph.constant(name, value)])
            else:
                # Programs that are compiled later see what the first one saw.
                copy = as_array(value, role).copy()
                (constant,) = self._record(lambda graph, _: [graph.lend(name, copy)])
            self._constants[id(value)] = value, constant
        return self._constants[id(value)][1]


def _positional_names(function: Callable[..., Any]) -> Iterator[str]:
    """What messages call the arguments."""
    count = 0
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
            count += 1
            yield parameter.name
    while True:
        count += 1
        yield f"argument.{count}"
