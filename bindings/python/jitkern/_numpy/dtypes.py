"""NumPy's promotion of dtypes. Its rules are found by asking it, so none is copied here."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from jitkern._apply import apply, is_value
from jitkern._core import as_array, dtype_name, is_array

if TYPE_CHECKING:
    from jitkern._trace import Trace
    from jitkern._value import Value

DType = np.dtype[Any]

BOOL = np.dtype(np.bool_)
INT64 = np.dtype(np.int64)


def is_float(dtype: DType) -> bool:
    return dtype.kind == "f" or dtype.name == "bfloat16"


def is_python_number(operand: object) -> bool:
    """These alone take the dtype of what they meet."""
    return isinstance(operand, int | float) and not isinstance(operand, np.generic)


def as_operand(operand: object) -> Any:
    """A value, a Python number or a NumPy array."""
    if is_value(operand) or is_python_number(operand):
        return operand
    return as_array(operand, "an operand") if is_array(operand) else np.asarray(operand)


def sample(operand: Any) -> Any:
    """What NumPy promotes as it would the operand, with one element."""
    if is_python_number(operand) or not (is_value(operand) or operand.ndim):
        return operand
    return np.ones((1,) * operand.ndim, operand.dtype)


def result_dtype(function: Callable[..., Any], *operands: Any, **keywords: Any) -> DType:
    """That of NumPy's result. What NumPy refuses is refused here."""
    try:
        with np.errstate(all="ignore"):
            return np.asarray(function(*map(sample, operands), **keywords)).dtype
    except OverflowError as error:
        raise ValueError(f"{error}; widen the array with astype first") from None


def common_dtype(*operands: Any) -> DType:
    """What they are promoted to together, whatever the size of a Python integer."""
    zeroed = [0 if type(operand) is int else operand for operand in operands]
    arrays_first = sorted(zeroed, key=is_python_number)
    return result_dtype(lambda *samples: functools.reduce(np.maximum, samples), *arrays_first)


def astype(x: Value, dtype: Any) -> Value:
    return apply("cast", (x,), {"to": dtype})


def convert(operand: Any, dtype: DType) -> Any:
    """An operand for an operator on `dtype`. A scalar becomes a number, which goes in the code."""
    try:
        dtype_name(dtype)
    except TypeError:
        raise TypeError(
            f"NumPy would compute this in {dtype}, which jitkern lacks; convert an operand first,"
            " with astype(np.int64) or astype(np.float32)"
        ) from None
    if is_value(operand):
        is_held = operand._node_dtype == dtype
        return operand._standing_for(dtype) if is_held else astype(operand, dtype)
    with np.errstate(all="ignore"):
        array = np.asarray(operand).astype(dtype, copy=False)
    return array.item() if array.ndim == 0 else array


def to_value(trace: Trace, operand: Any, dtype: DType) -> Value:
    """The same, as a value."""
    converted = convert(operand, dtype)
    return converted if is_value(converted) else trace.constant(np.asarray(converted, dtype))
