"""NumPy's ufuncs, and so Python's operators."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from jitkern._apply import apply, is_value
from jitkern._numpy import dtypes, logic, products
from jitkern._numpy.dtypes import BOOL, is_float

if TYPE_CHECKING:
    from jitkern._value import Value

# Takes operands that have the result's dtype, and that dtype.
_Formula = Callable[..., "Value"]


def _operator(name: str) -> _Formula:
    return lambda *operands, dtype: apply(name, operands)


def _rounding(name: str) -> _Formula:
    return lambda x, dtype: apply(name, (x,)) if is_float(dtype) else x


def _logarithm(base: int) -> _Formula:
    return lambda x, dtype: apply("div", (apply("log", (x,)), math.log(base)))


def _trunc(x: Value, dtype: dtypes.DType) -> Value:
    return logic.where(x < 0, np.ceil(x), np.floor(x))


def _reciprocal(x: Value, dtype: dtypes.DType) -> Value:
    if not is_float(dtype):
        raise TypeError("the reciprocal of an integer is not supported; write 1 / x")
    return apply("div", (1, x))


def _power(x: Any, y: Any, dtype: dtypes.DType) -> Value:
    is_root = dtypes.is_python_number(y) and y == 0.5
    return apply("sqrt", (x,)) if is_root else apply("pow", (x, y))


def _divmod(x: Any, y: Any, dtype: dtypes.DType) -> tuple[Value, Value]:
    """The graph's quotient rounds towards 0, and NumPy's down."""
    if is_float(dtype):
        raise TypeError(
            "// and % take integers; for floats write np.floor(x / y) and x - y * np.floor(x / y)"
        )
    quotient = apply("div", (x, y))
    rest = logic.where(y != 0, x - quotient * y, 0)
    rounded_up = (rest != 0) & ((rest < 0) != (y < 0))
    return quotient - rounded_up, logic.where(rounded_up, rest + y, rest)


def _invert(x: Value, dtype: dtypes.DType) -> Value:
    return apply("sub", (np.invert(np.zeros((), dtype)).item(), x))


def _refuse_bits(x: Any, y: Any, dtype: dtypes.DType) -> Value:
    raise TypeError(
        f"&, | and ^ take bools, not {dtype}; compare first, as in (x != 0) & (y != 0), or take"
        " low bits with %"
    )


_SAME_NAMES = "add cos erf exp log maximum minimum sign sin sqrt square tanh".split()

_ARITHMETIC: dict[str, _Formula] = {name: _operator(name) for name in _SAME_NAMES} | {
    "absolute": _operator("abs"),
    "bitwise_and": _refuse_bits,
    "bitwise_or": _refuse_bits,
    "bitwise_xor": _refuse_bits,
    "ceil": _rounding("ceil"),
    "divide": _operator("div"),
    "exp2": lambda x, dtype: apply("pow", (2, x)),
    "fabs": _operator("abs"),
    "floor": _rounding("floor"),
    "floor_divide": lambda x, y, dtype: _divmod(x, y, dtype)[0],
    "invert": _invert,
    "log10": _logarithm(10),
    "log2": _logarithm(2),
    "multiply": _operator("mul"),
    "negative": _operator("neg"),
    "positive": lambda x, dtype: x,
    "power": _power,
    "reciprocal": _reciprocal,
    "remainder": lambda x, y, dtype: _divmod(x, y, dtype)[1],
    "rint": _rounding("round"),
    "subtract": _operator("sub"),
    "trunc": _trunc,
}

_COMPARISONS = "equal greater greater_equal less less_equal not_equal".split()

# These promote their operands themselves.
_OTHERS: dict[str, Callable[..., Value]] = {
    name: partial(logic.compare, name) for name in _COMPARISONS
} | {
    "isfinite": logic.isfinite,
    "isinf": logic.isinf,
    "isnan": logic.isnan,
    "logical_and": partial(logic.combine, "minimum"),
    "logical_not": logic.logical_not,
    "logical_or": partial(logic.combine, "maximum"),
    "logical_xor": partial(logic.combine, "not_equal"),
    "matmul": products.matmul,
}

# What arithmetic means where its result is bools. The rest leave a bool as it is.
_ON_BOOLS = {
    "add": "logical_or",
    "bitwise_and": "logical_and",
    "bitwise_or": "logical_or",
    "bitwise_xor": "logical_xor",
    "invert": "logical_not",
    "maximum": "logical_or",
    "minimum": "logical_and",
    "multiply": "logical_and",
}


def call(ufunc: np.ufunc, inputs: Sequence[object]) -> Value:
    name = ufunc.__name__
    operands = [dtypes.as_operand(each) for each in inputs]
    if name in _OTHERS:
        return _OTHERS[name](*operands)
    if name not in _ARITHMETIC:
        known = ", ".join(sorted(_ARITHMETIC | _OTHERS))
        raise TypeError(f"np.{name} cannot be fused; write it with {known}, or call it outside")
    if name in ("negative", "subtract") and all(map(_is_comparison, operands)):
        # NumPy refuses these, so they keep their meaning in a graph: (x > 0) - (x < 0).
        dtype = np.result_type(*(each._node_dtype for each in operands))
    else:
        dtype = dtypes.result_dtype(ufunc, *operands)
    if dtype == BOOL:
        return _OTHERS[_ON_BOOLS[name]](*operands) if name in _ON_BOOLS else operands[0].copy()
    return _ARITHMETIC[name](*(_convert(each, dtype, name) for each in operands), dtype=dtype)


def _is_comparison(operand: object) -> bool:
    return is_value(operand) and operand.dtype == BOOL and operand._node_dtype != BOOL


def _convert(operand: Any, dtype: dtypes.DType, name: str) -> Any:
    # A 16-bit float is computed in float, so a number need not be rounded to it.
    if dtypes.is_python_number(operand) and is_float(dtype) and name not in ("maximum", "minimum"):
        return float(operand)
    return dtypes.convert(operand, dtype)


def round_(x: Value, decimals: int = 0) -> Value:
    if decimals != 0:
        raise TypeError("round takes no decimals here; write np.round(x * 100) / 100")
    return call(np.positive if x.dtype.kind in "iu" else np.rint, (x,))
