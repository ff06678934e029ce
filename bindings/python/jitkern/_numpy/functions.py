"""NumPy's functions that are not ufuncs."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from jitkern._apply import apply, is_value
from jitkern._numpy import dtypes, logic, products, reductions, ufuncs, views

if TYPE_CHECKING:
    from jitkern._value import Value


def _full_like(x: Value, fill_value: object, dtype: Any = None) -> Value:
    result = x.dtype if dtype is None else np.dtype(dtype)
    fill = dtypes.to_value(x._trace, dtypes.as_operand(fill_value), result)
    return apply("where", (x, fill, fill))


def _result_type(*operands: Any) -> dtypes.DType:
    return np.result_type(*(dtypes.sample(each) if is_value(each) else each for each in operands))


_FUNCTIONS: dict[object, Callable[..., Any]] = {
    np.all: reductions.all_,
    np.amax: reductions.max_,
    np.amin: reductions.min_,
    np.any: reductions.any_,
    np.argmax: reductions.argmax,
    np.argmin: reductions.argmin,
    np.around: ufuncs.round_,
    np.broadcast_to: views.broadcast_to,
    np.clip: logic.clip,
    np.concatenate: views.concatenate,
    np.count_nonzero: reductions.count_nonzero,
    np.cumsum: reductions.cumsum,
    np.dot: products.dot,
    np.expand_dims: views.expand_dims,
    np.flip: views.flip,
    np.full_like: _full_like,
    np.max: reductions.max_,
    np.mean: reductions.mean,
    np.min: reductions.min_,
    np.moveaxis: views.moveaxis,
    np.ndim: lambda x: x.ndim,
    np.ones_like: lambda x, dtype=None: _full_like(x, 1, dtype),
    np.ravel: views.ravel,
    np.reshape: views.reshape,
    np.result_type: _result_type,
    np.round: ufuncs.round_,
    np.shape: lambda x: x.shape,
    np.size: lambda x, axis=None: x.size if axis is None else x.shape[axis],
    np.split: views.split,
    np.squeeze: views.squeeze,
    np.stack: views.stack,
    np.std: reductions.std,
    np.sum: reductions.sum_,
    np.swapaxes: views.swapaxes,
    np.transpose: views.transpose,
    np.var: reductions.var,
    np.where: logic.where,
    np.zeros_like: lambda x, dtype=None: _full_like(x, 0, dtype),
}


def call(function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    name = f"{function.__module__}.{function.__name__}".removeprefix("numpy.")
    if function not in _FUNCTIONS:
        known = ", ".join(sorted({getattr(each, "__name__", "") for each in _FUNCTIONS}))
        raise TypeError(f"np.{name} cannot be fused; write it with {known}, or call it outside")
    signature = inspect.signature(_FUNCTIONS[function])
    try:
        signature.bind(*args, **kwargs)
    except TypeError as error:
        taken = ", ".join(signature.parameters)
        raise TypeError(f"np.{name} takes ({taken}) in a fused function: {error}") from None
    return _FUNCTIONS[function](*args, **kwargs)
