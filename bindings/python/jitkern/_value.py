"""What a fused function gets in place of an array."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from jitkern._apply import refuse_out
from jitkern._core import Symbol
from jitkern._numpy import dtypes, functions, indexing, ufuncs, views

if TYPE_CHECKING:
    from jitkern._trace import Trace


@dataclass
class _Memory:
    """What an array and its views would share in NumPy."""

    writes: int = 0


def _methods(*numpy_functions: Callable[..., Any]) -> tuple[Callable[..., Value], ...]:
    def method(function: Callable[..., Any]) -> Callable[..., Value]:
        return lambda *args, **kwargs: functions.call(function, args, kwargs)

    return tuple(map(method, numpy_functions))


def _unary(ufunc: np.ufunc) -> Callable[[Value], Value]:
    return lambda self: ufuncs.call(ufunc, (self,))


def _binary(ufunc: np.ufunc) -> Callable[[Value, object], Value]:
    return lambda self, other: ufuncs.call(ufunc, (self, other))


def _with_reflected_and_in_place(ufunc: np.ufunc) -> tuple[Callable[[Value, object], Value], ...]:
    return (
        _binary(ufunc),
        lambda self, other: ufuncs.call(ufunc, (other, self)),
        lambda self, other: self._assign(ufuncs.call(ufunc, (self, other))),
    )


class Value(Symbol):
    """Stands for an array while `fuse` traces a function.

    Python's operators, indices, its methods and NumPy's functions mean what they do on an array.
    jitkern's operators mean what they do in a graph.
    """

    def __init__(self, trace: Trace, index: int, shape: tuple[int, ...], dtype: dtypes.DType):
        super().__init__()
        self._trace = trace
        self._index = index
        self._shape = shape
        self._node_dtype = dtype
        # Differs from the node's for the bools of a comparison, and for uint64.
        self.dtype = dtype
        self._memory = _Memory()
        self._writes_seen = 0

    @property
    def shape(self) -> tuple[int, ...]:
        """A function that reads this is traced again for each new shape."""
        self._trace.reads_sizes = True
        return self._shape

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def T(self) -> Value:
        return views.transpose(self)

    def astype(self, dtype: object, *, copy: bool = True) -> Value:
        result = dtypes.astype(self, dtype)
        return self if not copy and result.dtype == self.dtype else result

    def copy(self) -> Value:
        return self._standing_for(self.dtype)

    def flatten(self) -> Value:
        return views.ravel(self).copy()

    def reshape(self, *sizes: Any) -> Value:
        """A size of 0 keeps that axis, unless the value is empty."""
        return views.reshape(self, sizes[0] if len(sizes) == 1 else sizes)

    def transpose(self, *axes: Any) -> Value:
        return views.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    ravel, squeeze, swapaxes = _methods(np.ravel, np.squeeze, np.swapaxes)
    clip, round, dot = _methods(np.clip, np.round, np.dot)
    sum, mean, var, std = _methods(np.sum, np.mean, np.var, np.std)
    max, min, any, all = _methods(np.max, np.min, np.any, np.all)
    argmax, argmin, cumsum = _methods(np.argmax, np.argmin, np.cumsum)

    __add__, __radd__, __iadd__ = _with_reflected_and_in_place(np.add)
    __sub__, __rsub__, __isub__ = _with_reflected_and_in_place(np.subtract)
    __mul__, __rmul__, __imul__ = _with_reflected_and_in_place(np.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _with_reflected_and_in_place(np.divide)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _with_reflected_and_in_place(np.floor_divide)
    __mod__, __rmod__, __imod__ = _with_reflected_and_in_place(np.remainder)
    __rpow__, __ipow__ = _with_reflected_and_in_place(np.power)[1:]
    __matmul__, __rmatmul__, __imatmul__ = _with_reflected_and_in_place(np.matmul)
    __and__, __rand__, __iand__ = _with_reflected_and_in_place(np.bitwise_and)
    __or__, __ror__, __ior__ = _with_reflected_and_in_place(np.bitwise_or)
    __xor__, __rxor__, __ixor__ = _with_reflected_and_in_place(np.bitwise_xor)
    __lt__, __le__ = _binary(np.less), _binary(np.less_equal)
    __gt__, __ge__ = _binary(np.greater), _binary(np.greater_equal)
    __eq__, __ne__ = _binary(np.equal), _binary(np.not_equal)  # type: ignore[assignment]
    __neg__, __pos__ = _unary(np.negative), _unary(np.positive)
    __abs__, __invert__ = _unary(np.absolute), _unary(np.invert)
    __getitem__ = indexing.getitem

    def __pow__(self, exponent: object) -> Value:
        if type(exponent) is int and exponent == 2:  # for bools, its dtype is not np.power's
            return ufuncs.call(np.square, (self,))
        return ufuncs.call(np.power, (self, exponent))

    def __len__(self) -> int:
        if self.ndim == 0:
            raise TypeError("a value without axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Value]:
        return (self[place] for place in range(len(self)))

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *inputs: object, out: object = None, **options: object
    ) -> Value:
        refuse_out(out)
        if method != "__call__" or options:
            raise TypeError(
                f"np.{ufunc.__name__} takes only its operands in a fused function; write np.sum,"
                " np.max, np.where or astype for the rest"
            )
        return ufuncs.call(ufunc, inputs)

    def __array_function__(
        self,
        function: Callable[..., Any],
        types: object,
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
    ) -> Any:
        return functions.call(function, args, kwargs)

    def __setitem__(self, index: object, value: object) -> NoReturn:
        raise TypeError("part of a value cannot be assigned; write np.where or np.concatenate")

    def __array__(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError(
            "a value has no data while fuse traces; use jitkern's functions on it, such as"
            " gather(table, x) for table[x]"
        )

    def __bool__(self) -> NoReturn:
        raise TypeError("a value has no data while fuse traces; choose with where or switch")

    def __repr__(self) -> str:
        return f"Value(shape={self._shape}, dtype={self.dtype})"

    def _current_index(self) -> int:
        if self._writes_seen != self._memory.writes:
            raise ValueError(
                "a value is read after another view of it was changed in place; write"
                " x = x + y for x += y"
            )
        return self._index

    def _standing_for(self, dtype: dtypes.DType) -> Value:
        """A new array of these elements, whose dtype NumPy would call that."""
        result = Value(self._trace, self._current_index(), self._shape, self._node_dtype)
        result.dtype = dtype
        return result

    def _viewed_as(self, elements: Value) -> Value:
        view = elements._standing_for(self.dtype)
        view._memory, view._writes_seen = self._memory, self._writes_seen
        return view

    def _assign(self, result: Value) -> Value:
        """Ends an operation in place, which every name for this value then sees."""
        if self.ndim == 0:  # NumPy's scalars never change
            return result
        if result.dtype != self.dtype and np.can_cast(result.dtype, self.dtype, "same_kind"):
            result = result.astype(self.dtype)
        self._index, self._shape = result._index, result._shape
        self._node_dtype, self.dtype = result._node_dtype, result.dtype
        self._memory.writes += 1
        self._writes_seen += 1
        return self
