"""Keyword arguments as the library's attributes, which are integers, real numbers or text."""

from collections.abc import Mapping
from numbers import Integral, Real

import numpy as np

from jitkern._core import dtype_name

Attributes = dict[str, int | float | str]


def to_attributes(keywords: Mapping[str, object]) -> Attributes:
    """None leaves an attribute at its default."""
    return {name: _convert(name, value) for name, value in keywords.items() if value is not None}


def _convert(name: str, value: object) -> int | float | str:
    if isinstance(value, str):
        return dtype_name(value) if name == "to" else value  # cast takes NumPy's names too
    if isinstance(value, Integral | np.bool_):
        return int(value)
    if isinstance(value, Real):
        return float(value)
    if isinstance(value, type | np.dtype):
        return dtype_name(value)
    if isinstance(value, tuple | list | range) and all(isinstance(i, Real) for i in value):
        return str([int(i) if isinstance(i, Integral) else float(i) for i in value])
    raise TypeError(
        f"{name} must be a number, a string, a dtype or a list of numbers,"
        f" not {type(value).__name__}"
    )
