"""Records what a Python function does with its arrays, and replays that into graphs."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from jitkern._apply import Array
from jitkern._attributes import to_attributes
from jitkern._core import CompileOptions, Graph, Node, PackedWeights, Program, as_array, is_array
from jitkern._value import Value

# Adds nodes to a graph, given those that it has.
_Step = Callable[[Graph, list[Node]], list[Node]]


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
        # By their place in memory, with the copy that the graph has, since the contents may change.
        self._constants: dict[Hashable, tuple[Array, Value]] = {}
        self._weights: dict[PackedWeights, Value] = {}
        try:
            rest = iter(arrays)
            names = _positional_names(function)
            args = tuple(self._declare(next(names), value, rest) for value in args)
            kwargs = {name: self._declare(name, value, rest) for name, value in kwargs.items()}
            result = function(*args, **kwargs)
            self._returns_tuple = isinstance(result, tuple | list)
            results = result if self._returns_tuple else [result]
            self._outputs = [self._output(value) for value in results]
        finally:
            self._graph = None
            self._constants.clear()
            self._weights.clear()

    def serves(self, arrays: list[Array]) -> bool:
        return not self.reads_sizes or self._shapes == [array.shape for array in arrays]

    def compile(self, shapes: Sequence[Sequence[int | None]], options: CompileOptions) -> Program:
        graph = Graph()
        nodes = [
            graph.input(name, shape, dtype)
            for (name, dtype), shape in zip(self._inputs, shapes, strict=True)
        ]
        for step in self._steps:
            nodes += step(graph, nodes)
        for index, _ in self._outputs:
            graph.output(nodes[index])
        unsigned = [dtype == np.uint64 for _, dtype in self._outputs]
        return graph.compile(self._returns_tuple, unsigned, options)

    def apply(self, name: str, inputs: Sequence[object], keywords: Mapping[str, object]) -> Any:
        attributes = to_attributes(keywords)
        operands = [self._operand(value, f"an input of {name}", inputs) for value in inputs]

        def step(graph: Graph, nodes: list[Node]) -> list[Node]:
            given = [each if isinstance(each, Node) else nodes[each] for each in operands]
            return graph.apply(name, given, attributes)

        results = self._record(step)
        return results[0] if len(results) == 1 else tuple(results)

    def replace_if_empty(
        self, x: Value, axes: Sequence[int], replacement: Callable[[Graph, Node], Node]
    ) -> Value:
        """x, or its replacement if one of these axes is empty.

        A program for all sizes then demands that none is, so an empty one gets its own program.
        """
        index = self._value(x, "an operand")._current_index()

        def step(graph: Graph, nodes: list[Node]) -> list[Node]:
            shape, _ = graph.type_of(nodes[index])
            if any(shape[axis] == 0 for axis in axes):
                return [replacement(graph, nodes[index])]
            for axis in axes:
                if shape[axis] is None:
                    first = graph.apply("slice", [nodes[index]], {"axis": axis, "stop": 1})
                    graph.apply("squeeze", first, {"axes": str([axis])})
            return [nodes[index]]

        return x._viewed_as(*self._record(step))

    def constant(self, array: Array) -> Value:
        """The array's present contents, which programs that are compiled later see too."""
        place = array.ctypes.data, array.shape, array.strides
        known = self._constants.get(place)
        if known is None or not _same_bits(known[0], array):
            name, copy = self._constant_name(), array.copy()
            (value,) = self._record(lambda graph, _: [graph.lend(name, copy)])
            known = self._constants[place] = copy, value
        return known[1].copy()

    def _constant_name(self) -> str:
        return f"constant.{len(self._nodes)}"

    def _operand(self, value: object, role: str, inputs: Sequence[object]) -> Node | int:
        """A number, or the index of a node."""
        if _is_long_integer(value) and any(getattr(x, "dtype", 0) == np.int64 for x in inputs):
            value = np.array(value, np.int64)
        if isinstance(value, Real):
            return Node(float(value))
        return self._value(value, role)._current_index()

    def _output(self, result: object) -> tuple[int, np.dtype[Any]]:
        if isinstance(result, np.generic):
            result = np.asarray(result)
        value = self._value(result, "a result")
        node = value.astype(np.bool_) if value.dtype == np.bool_ else value
        return node._current_index(), value.dtype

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
        if not isinstance(value, PackedWeights):
            return self.constant(as_array(value, role))
        if value not in self._weights:
            name = self._constant_name()
            (self._weights[value],) = self._record(lambda graph, _: [graph.constant(name, value)])
        return self._weights[value]


def _is_long_integer(value: object) -> bool:
    """Whether it is an int64 that the graph's numbers, which are doubles, may not hold."""
    return (
        isinstance(value, Integral) and abs(int(value)) > 2**53 and -(2**63) <= int(value) < 2**63
    )


def _same_bits(a: Array, b: Array) -> bool:
    bits = f"u{a.itemsize}"
    return a.dtype == b.dtype and np.array_equal(a.view(bits), b.view(bits))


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
