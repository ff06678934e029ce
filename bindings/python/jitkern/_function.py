"""Python functions as programs. src/dispatcher.cc holds what each call does."""

import contextlib
import functools
import types
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, TypeVar, overload

from jitkern._apply import Array, refuse_out
from jitkern._core import Dispatcher, Program
from jitkern._options import compile_options
from jitkern._trace import Trace

_MAX_CACHED = 256

_T = TypeVar("_T")


def _remember(cache: dict[Hashable, _T], key: Hashable, value: _T) -> _T:
    if len(cache) >= _MAX_CACHED:
        cache.clear()
    cache[key] = value
    return value


class Function(Dispatcher):
    """What `fuse` returns. A call takes the function's own arguments, and `out`."""

    __wrapped__: Callable[..., Any]

    def __init__(self, function: Callable[..., Any], **options: str) -> None:
        super().__init__()
        self._options = compile_options(**options)
        if not callable(function):
            raise TypeError(f"fuse takes a function, not {type(function).__name__}")
        functools.update_wrapper(self, function, updated=())
        self._traces: dict[Hashable, Trace] = {}
        # None where only a program for the exact shapes will do.
        self._programs: dict[Hashable, Program | None] = {}
        self._exact_programs: dict[Hashable, Program] = {}

    if TYPE_CHECKING:

        def __call__(self, *args: object, out: object = None, **kwargs: object) -> Any: ...

    def __get__(self, instance: object, owner: object = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> str:
        return self.__wrapped__.__qualname__

    def __repr__(self) -> str:
        return f"<jitkern.Function {getattr(self, '__qualname__', self.__wrapped__)}>"

    def explain(self, *args: object, **kwargs: object) -> str:
        """The kernels that a call with these arguments runs, and their IR."""
        return self.compile(*args, **kwargs).explain()

    def _inline(self, args: tuple[object, ...], kwargs: dict[str, object]) -> Any:
        """A call within another function's trace."""
        refuse_out(kwargs.get("out"))
        return self.__wrapped__(*args, **{n: value for n, value in kwargs.items() if n != "out"})

    def _trace(self, key: Hashable, arrays: list[Array], *arguments: Any) -> Trace:
        trace = self._traces.get(key)
        if trace is not None and trace.serves(arrays):
            return trace
        return _remember(self._traces, key, Trace(self.__wrapped__, arrays, *arguments))

    def _compile_general(
        self, trace_key: Hashable, key: Hashable, arrays: list[Array], *arguments: Any
    ) -> Program | None:
        """A program for all sizes. Only an axis that is declared as 1 broadcasts."""
        trace = self._trace(trace_key, arrays, *arguments)
        program = None
        if not trace.reads_sizes:
            with contextlib.suppress(ValueError):  # some operators need fixed sizes
                shapes = [[1 if n == 1 else None for n in a.shape] for a in arrays]
                program = trace.compile(shapes, self._options)
        return _remember(self._programs, key, program)

    def _compile_exact(
        self, trace_key: Hashable, key: Hashable, arrays: list[Array], *arguments: Any
    ) -> Program:
        shapes = tuple(array.shape for array in arrays)
        program = self._exact_programs.get((key, shapes))
        if program is None:
            program = self._trace(trace_key, arrays, *arguments).compile(shapes, self._options)
            _remember(self._exact_programs, (key, shapes), program)
        return program


@overload
def fuse(function: Callable[..., Any], *, precision: str = ..., padding: str = ...) -> Function: ...


@overload
def fuse(
    *, precision: str = ..., padding: str = ...
) -> Callable[[Callable[..., Any]], Function]: ...


def fuse(function: Any = ..., *, precision: str = "exact", padding: str = "exact") -> Any:
    """Compiles a function of arrays into as few passes over memory as it allows.

        @jitkern.fuse
        def swiglu(a, b):
            return jitkern.silu(a) * b

    The function runs once for each set of ranks and dtypes, on `Value`s that record what is done
    with them. It returns one of those, or a tuple. Values, dtypes and shapes are NumPy's.

    Any argument that is not an array is fixed in the code, so a new value traces again. Pass a
    number that keeps changing as an array of rank 0. An array that the function reads from
    elsewhere is copied when it is traced, and packed if it is a matmul's second operand.

    `precision` and `padding` are those of `compile`.
    """
    make = functools.partial(Function, precision=precision, padding=padding)
    return make if function is ... else make(function)
