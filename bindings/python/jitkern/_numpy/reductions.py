"""Sums, extremes and statistics along axes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from jitkern._apply import apply, refuse_out
from jitkern._core import Graph, Node
from jitkern._numpy import dtypes, logic, views
from jitkern._numpy.dtypes import BOOL, INT64, convert, is_float

if TYPE_CHECKING:
    from jitkern._value import Value


def _axes(x: Value, axis: Any) -> list[int]:
    if axis is None:
        return list(range(x.ndim))
    if x.ndim == 0 and axis in (0, -1):
        return []
    return views.normalize_axes(axis, x.ndim)


def _reduce(name: str, x: Value, axes: Sequence[int], keepdims: bool) -> Value:
    if not axes:
        return x.copy()
    result = apply(name, (x,), {"axes": axes})
    return result if keepdims else apply("squeeze", (result,), {"axes": axes})


def _holder_of_sums(result: dtypes.DType, given: Any) -> dtypes.DType:
    """A sum of uint8 is a uint64, which int64 has room for."""
    return INT64 if given is None and result == np.uint64 else result


def sum_(
    x: Value, axis: Any = None, dtype: Any = None, out: None = None, keepdims: bool = False
) -> Value:
    refuse_out(out)
    result = dtypes.result_dtype(np.sum, x, dtype=dtype)
    if result == BOOL:
        return any_(x, axis, keepdims=keepdims)
    held = _holder_of_sums(result, dtype)
    return _reduce("reduce_sum", convert(x, held), _axes(x, axis), keepdims)._standing_for(result)


def count_nonzero(x: Value, axis: Any = None, *, keepdims: bool = False) -> Value:
    return sum_(logic.truth(x), axis, keepdims=keepdims)


def any_(x: Value, axis: Any = None, out: None = None, keepdims: bool = False) -> Value:
    refuse_out(out)
    # The maximum of nothing is the lowest number, and the minimum the highest.
    return _reduce("reduce_max", _flags(x), _axes(x, axis), keepdims) > 0


def all_(x: Value, axis: Any = None, out: None = None, keepdims: bool = False) -> Value:
    refuse_out(out)
    return _reduce("reduce_min", _flags(x), _axes(x, axis), keepdims) > 0


def _flags(x: Value) -> Value:
    flags = logic.truth(x)
    held = flags._node_dtype
    return convert(flags, held if is_float(held) else np.dtype(np.float32))


def _refuse_empty(graph: Graph, node: Node) -> NoReturn:
    raise ValueError(f"an empty axis of {graph.type_of(node)[0]} has no maximum or minimum")


def _extreme(name: str, x: Value, axis: Any, keepdims: bool) -> Value:
    axes = _axes(x, axis)
    filled = x._trace.replace_if_empty(x, axes, _refuse_empty)
    return _reduce(name, filled, axes, keepdims)._standing_for(x.dtype)


def max_(x: Value, axis: Any = None, out: None = None, keepdims: bool = False) -> Value:
    refuse_out(out)
    return _extreme("reduce_max", x, axis, keepdims)


def min_(x: Value, axis: Any = None, out: None = None, keepdims: bool = False) -> Value:
    refuse_out(out)
    return _extreme("reduce_min", x, axis, keepdims)


def _as_floats(x: Value, dtype: Any) -> Value:
    result = dtypes.result_dtype(np.mean, x, dtype=dtype)
    if not is_float(result):
        raise TypeError(f"a mean or a variance is of floats; write .astype(np.{result}) after it")
    return convert(x, result)


def mean(
    x: Value, axis: Any = None, dtype: Any = None, out: None = None, keepdims: bool = False
) -> Value:
    refuse_out(out)
    axes = _axes(x, axis)

    def not_a_number(graph: Graph, node: Node) -> Node:
        zeros = graph.apply("reduce_sum", [node], {"axes": str(axes)})
        return graph.apply("add", [*zeros, Node(math.nan)], {})[0]

    filled = x._trace.replace_if_empty(_as_floats(x, dtype), axes, not_a_number)
    return _reduce("reduce_mean", filled, axes, keepdims)


def var(
    x: Value,
    axis: Any = None,
    dtype: Any = None,
    out: None = None,
    ddof: float = 0,
    keepdims: bool = False,
) -> Value:
    refuse_out(out)
    floats = _as_floats(x, dtype)
    deviations = floats - mean(floats, axis, keepdims=True)
    squares = deviations * deviations
    if ddof == 0:
        return mean(squares, axis, keepdims=keepdims)
    count = math.prod(x.shape[each] for each in _axes(x, axis))
    return sum_(squares, axis, keepdims=keepdims) / float(max(count - ddof, 0))


def std(x: Value, *args: Any, **kwargs: Any) -> Value:
    return apply("sqrt", (var(x, *args, **kwargs),))


def cumsum(x: Value, axis: int | None = None, dtype: Any = None, out: None = None) -> Value:
    refuse_out(out)
    result = dtypes.result_dtype(np.sum, x, dtype=dtype)
    if result.itemsize == 1:
        raise TypeError(f"running sums in {result} cannot be fused; leave the dtype out")
    axes = _axes(x, axis)
    lines = x if axis is not None and axes else views.ravel(x)
    along = axes[0] if lines is x else 0
    sums = apply("cumsum", (convert(lines, _holder_of_sums(result, dtype)),), {"axis": along})
    return sums._standing_for(result)


def argmax(x: Value, axis: int | None = None, out: None = None, *, keepdims: bool = False) -> Value:
    refuse_out(out)
    return _place_of_extreme("arg_max", x, axis, keepdims)


def argmin(x: Value, axis: int | None = None, out: None = None, *, keepdims: bool = False) -> Value:
    refuse_out(out)
    return _place_of_extreme("arg_min", x, axis, keepdims)


def _place_of_extreme(name: str, x: Value, axis: int | None, keepdims: bool) -> Value:
    if isinstance(axis, tuple | list):
        raise TypeError("argmax and argmin take one axis, or None for all")
    axes = _axes(x, axis)
    rows = views.ravel(x) if len(axes) != 1 else views.moveaxis(x, axes[0], -1)
    rows = x._trace.replace_if_empty(rows, [rows.ndim - 1], _refuse_empty)
    places = dtypes.astype(apply(name, (rows,)), INT64)
    return apply("unsqueeze", (places,), {"axes": axes}) if keepdims and axes else places
