"""Comparisons, logic and choices.

A graph's comparison gives 1 or 0 in its operands' dtype. Such a node stands for NumPy's bools, and
is converted only where another dtype is needed, so that it stays in its operands' kernel.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from jitkern._apply import apply, is_value, refuse_out, trace_of
from jitkern._numpy import dtypes
from jitkern._numpy.dtypes import BOOL, as_operand, convert, is_float

if TYPE_CHECKING:
    from jitkern._value import Value

# Signed dtypes that hold every value that a trace can have in these.
_COMPARED_AS: dict[str, dtypes.DType] = {"int16": np.dtype(np.int32), "uint64": dtypes.INT64}


def compare(name: str, x: Any, y: Any) -> Value:
    dtype = dtypes.common_dtype(x, y)
    dtype = _COMPARED_AS.get(dtype.name, dtype)
    if any(_is_outside(operand, dtype) for operand in (x, y)):
        dtype = np.dtype(np.float64)
        x, y = (_infinity_like(each) if _is_scalar(each) else each for each in (x, y))
    return apply(name, (convert(x, dtype), convert(y, dtype)))._standing_for(BOOL)


def _is_scalar(operand: Any) -> bool:
    return not is_value(operand) and np.ndim(operand) == 0


def _is_outside(operand: Any, dtype: dtypes.DType) -> bool:
    if is_value(operand) or dtype.kind not in "iu":
        return False
    if np.ndim(operand) > 0:
        if operand.dtype == np.uint64:
            raise TypeError("jitkern has no uint64; convert the array with astype(np.int64)")
        return False
    return not np.iinfo(dtype).min <= int(operand) <= np.iinfo(dtype).max


def _infinity_like(number: Any) -> float:
    return math.inf if number > 0 else -math.inf


def truth(x: Any) -> Any:
    """Whether each element is other than 0."""
    if not is_value(x):
        return np.asarray(x).astype(BOOL)
    return x if x.dtype == BOOL else compare("not_equal", x, 0)


def combine(name: str, x: Any, y: Any) -> Value:
    """An operator that keeps 0 and 1 among themselves, on the truth of x and y."""
    operands = [truth(x), truth(y)]
    held = (each._node_dtype for each in operands if is_value(each))
    dtype = next(filter(is_float, held), BOOL)
    return apply(name, [convert(each, dtype) for each in operands])._standing_for(BOOL)


def logical_not(x: Value) -> Value:
    return apply("equal", (x, 0))._standing_for(BOOL)


def isnan(x: Value) -> Value:
    return compare("not_equal", x, x)


def isinf(x: Value) -> Value:
    return compare("equal", apply("abs", (x,)), math.inf)


def isfinite(x: Value) -> Value:
    return compare("less", apply("abs", (x,)), math.inf)


def where(condition: object, x: object = None, y: object = None) -> Value:
    if x is None or y is None:
        raise TypeError("the shape of a result cannot depend on data; write np.where(c, x, y)")
    condition, x, y = as_operand(condition), as_operand(x), as_operand(y)
    trace = trace_of("where", (condition, x, y))
    dtype = dtypes.result_dtype(np.where, condition, x, y)
    choices = [convert(x, dtype), convert(y, dtype)]
    if not any(map(is_value, choices)):
        choices[0] = np.asarray(choices[0], dtype)  # numbers alone have no dtype
    if not is_value(condition):
        condition = truth(condition)
    return trace.apply("where", (condition, *choices), {})


def clip(
    x: object,
    a_min: object = None,
    a_max: object = None,
    out: None = None,
    *,
    min: object = None,
    max: object = None,
) -> Value:
    refuse_out(out)
    x = as_operand(x)
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    given = {"maximum": low, "minimum": high}
    bounds = {name: as_operand(bound) for name, bound in given.items() if bound is not None}
    dtype = dtypes.common_dtype(x, *bounds.values())
    result = dtypes.to_value(trace_of("clip", [x, low, high]), x, dtype)
    for name, bound in bounds.items():
        if _excludes_nothing(bound, name, np.result_type(x)):
            continue
        if _is_outside(bound, dtype):
            raise ValueError(f"{bound} is outside {dtype}; widen the array with astype first")
        result = apply(name, (result, convert(bound, dtype)))
    return result


def _excludes_nothing(bound: Any, name: str, dtype: dtypes.DType) -> bool:
    """NumPy drops such a bound of clip."""
    if type(bound) is not int or dtype.kind not in "iu":
        return False
    return bound <= np.iinfo(dtype).min if name == "maximum" else bound >= np.iinfo(dtype).max
