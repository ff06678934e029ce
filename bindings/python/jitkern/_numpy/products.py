"""Matrix products."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from jitkern._apply import apply, is_value, trace_of
from jitkern._numpy import dtypes, reductions, views
from jitkern._numpy.dtypes import is_float

if TYPE_CHECKING:
    from jitkern._value import Value


def matmul(a: Any, b: Any) -> Value:
    if 0 in (np.ndim(a), np.ndim(b)):
        raise ValueError("a scalar is no matrix; multiply by it with *")
    trace = trace_of("matmul", (a, b))
    dtype = dtypes.common_dtype(a, b)
    left = dtypes.to_value(trace, a, dtype)
    if not is_float(dtype) or dtype == np.float64:
        return _sum_of_products(left, dtypes.to_value(trace, b, dtype))
    # Narrower weights are packed as they are.
    is_packed = not is_value(b) and b.ndim == 2 and is_float(b.dtype)
    return apply("matmul", (left, b if is_packed else dtypes.convert(b, dtype)))


def _sum_of_products(a: Value, b: Value) -> Value:
    """For the dtypes that GEMM lacks."""
    inner = a.shape[-1], b.shape[-min(b.ndim, 2)]
    if inner[0] != inner[1]:
        raise ValueError(f"matmul of {a.shape} and {b.shape}: the inner sizes differ")
    if b.ndim > 1:
        b = views.swapaxes(b, -1, -2)
    if a.ndim > 1 and b.ndim > 1:
        a, b = views.expand_dims(a, -2), views.expand_dims(b, -3)
    return reductions.sum_(a * b, -1, a.dtype)


def dot(a: object, b: object) -> Value:
    left, right = dtypes.as_operand(a), dtypes.as_operand(b)
    if np.ndim(right) > 2:
        raise TypeError("np.dot takes at most a matrix on the right; for stacks write a @ b")
    return matmul(left, right)
