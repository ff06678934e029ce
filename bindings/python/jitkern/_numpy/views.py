"""Functions that arrange elements anew."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from jitkern._apply import apply, is_value, refuse_out, trace_of
from jitkern._core import Graph, Node
from jitkern._numpy import dtypes

if TYPE_CHECKING:
    from jitkern._value import Value

# Past the end of any axis, and small enough for the graph's arithmetic on sizes.
_FAR = 2**40


def view(name: str, x: Value, **keywords: object) -> Value:
    return x._viewed_as(apply(name, (x,), keywords))


def _integers(one_or_many: Any) -> list[int]:
    many = one_or_many if np.ndim(one_or_many) else [one_or_many]
    return [operator.index(each) for each in many]


def normalize_axes(axis: Any, ndim: int) -> list[int]:
    """One axis or several, counted from the start."""
    given = _integers(axis)
    for each in given:
        if not -ndim <= each < ndim:
            raise ValueError(f"axis {each} is outside a value of {ndim} axes")
    axes = [each % ndim for each in given]
    if len(set(axes)) < len(axes):
        raise ValueError(f"{axis} names an axis twice")
    return axes


def reshape(x: Value, shape: Any) -> Value:
    """Unless x is empty, where NumPy gives it a meaning, a size of 0 keeps that axis."""
    sizes = _integers(shape)

    def with_zeros(graph: Graph, node: Node) -> Node:
        return graph.apply("reshape", [node], {"sizes": str(sizes), "allowzero": 1})[0]

    if 0 in sizes and -1 not in sizes:
        x = x._trace.replace_if_empty(x, range(x.ndim), with_zeros)
    return view("reshape", x, sizes=sizes)


def ravel(x: Value) -> Value:
    return reshape(x, -1)


def transpose(x: Value, axes: Any = None) -> Value:
    order = range(x.ndim)[::-1] if axes is None else normalize_axes(axes, x.ndim)
    return view("transpose", x, order=order)


def swapaxes(x: Value, axis1: int, axis2: int) -> Value:
    (first,), (second,) = normalize_axes(axis1, x.ndim), normalize_axes(axis2, x.ndim)
    order = list(range(x.ndim))
    order[first], order[second] = second, first
    return transpose(x, order)


def moveaxis(x: Value, source: Any, destination: Any) -> Value:
    moved, places = normalize_axes(source, x.ndim), normalize_axes(destination, x.ndim)
    order = [axis for axis in range(x.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return transpose(x, order)


def expand_dims(x: Value, axis: Any) -> Value:
    axes = _integers(axis)
    return view("unsqueeze", x, axes=axes) if axes else x._viewed_as(x)


def squeeze(x: Value, axis: Any = None) -> Value:
    if axis is None:
        axis = [place for place, size in enumerate(x.shape) if size == 1]
    axes = normalize_axes(axis, x.ndim)
    return view("squeeze", x, axes=axes) if axes else x._viewed_as(x)


def broadcast_to(x: Value, shape: Any) -> Value:
    sizes = tuple(_integers(shape))
    result = view("expand", x, sizes=sizes)
    if result.shape != sizes:
        raise ValueError(f"shape {x.shape} does not broadcast to {sizes}")
    return result


def slice_axis(x: Value, axis: int, part: slice) -> Value:
    start, stop, step = (
        None if bound is None else max(-_FAR, min(operator.index(bound), _FAR))
        for bound in (part.start, part.stop, part.step)
    )
    if step is not None and step < 0:
        # Going backwards, the graph moves a start that is before the axis onto its first element.
        x = view("slice", x, axis=axis, step=-1)
        start, stop = (None if bound is None else -1 - bound for bound in (start, stop))
        step = -step
    return view("slice", x, axis=axis, start=start, stop=stop, step=step)


def flip(x: Value, axis: Any = None) -> Value:
    result = x._viewed_as(x)
    for each in range(x.ndim) if axis is None else normalize_axes(axis, x.ndim):
        result = slice_axis(result, each, slice(None, None, -1))
    return result


def split(x: Value, indices_or_sections: Any, axis: int = 0) -> list[Value]:
    (axis,) = normalize_axes(axis, x.ndim)
    cuts = indices_or_sections
    if np.ndim(cuts) == 0:
        size, rest = divmod(x.shape[axis], cuts)
        if rest or cuts < 0:
            raise ValueError(f"axis {axis} of {x.shape} has no {cuts} equal parts")
        cuts = [size * part for part in range(1, cuts)]
    return [slice_axis(x, axis, slice(*ends)) for ends in itertools.pairwise([None, *cuts, None])]


def _of_one_dtype(arrays: Sequence[object]) -> list[Value]:
    parts = [each if is_value(each) else np.asarray(dtypes.as_operand(each)) for each in arrays]
    trace, dtype = trace_of("concatenate", parts), dtypes.common_dtype(*parts)
    return [dtypes.to_value(trace, part, dtype) for part in parts]


def concatenate(arrays: Sequence[object], axis: int | None = 0, out: None = None) -> Value:
    refuse_out(out)
    parts = _of_one_dtype(arrays)
    if axis is None:
        parts, axis = [ravel(part) for part in parts], 0
    return apply("concat", parts, {"axis": axis})


def stack(arrays: Sequence[object], axis: int = 0, out: None = None) -> Value:
    return concatenate([expand_dims(part, axis) for part in _of_one_dtype(arrays)], axis, out)
