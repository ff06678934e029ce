"""Applies a graph operator to the values of a trace."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeGuard

from numpy.typing import NDArray

from jitkern._core import Symbol

if TYPE_CHECKING:
    from jitkern._trace import Trace
    from jitkern._value import Value

Array = NDArray[Any]


def is_value(operand: object) -> TypeGuard[Value]:
    return isinstance(operand, Symbol)


def trace_of(name: str, inputs: Sequence[object]) -> Trace:
    for operand in inputs:
        if is_value(operand):
            return operand._trace
    given = ", ".join(type(operand).__name__ for operand in inputs)
    raise TypeError(f"{name} takes NumPy arrays or objects with DLPack, not ({given})")


def apply(name: str, inputs: Sequence[object], keywords: Mapping[str, object] | None = None) -> Any:
    """Records an operator. Gives its result, or a tuple if it has several."""
    return trace_of(name, inputs).apply(name, inputs, keywords or {})


def refuse_out(out: object) -> None:
    if out is not None:
        raise TypeError(
            "out cannot be used inside a fused function, nor can an array be changed in place by a"
            " value; assign the result, as in a = a + x"
        )
