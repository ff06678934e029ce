"""Programs from the text of a graph, and kernels by name."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from jitkern import _core
from jitkern._attributes import to_attributes
from jitkern._options import compile_options


def compile(
    text: str,
    inputs: Mapping[str, Any],
    constants: Mapping[str, object] | None = None,
    *,
    outputs: str | Sequence[str],
    precision: str = "exact",
    padding: str = "exact",
) -> _core.Program:
    """Compiles statements such as "h = matmul(x, w); y = gelu(h)".

    Args:
        text: `name = formula`, between semicolons or newlines.
        inputs: each one's shape, or its (shape, dtype); a bare shape means float32. None is a size
            that may change from call to call.
        constants: arrays, which are copied; or the `weights` of a `Linear`, which are shared.
        outputs: the names of the values that a call returns.
        precision: "int8" runs the products by constants on 8-bit integers.
        padding: "skip" gives zeros for the tokens that attention's mask hides, and skips them.
    """
    options = compile_options(precision=precision, padding=padding)
    graph = _core.Graph()
    for name, declared in inputs.items():
        graph.input(name, *_shape_and_dtype(name, declared))
    for name, value in (constants or {}).items():
        graph.constant(name, value)
    graph.define(text)
    names = [outputs] if isinstance(outputs, str) else list(outputs)
    for name in names:
        graph.output(name)
    return graph.compile(len(names) > 1, unsigned=[False] * len(names), options=options)


def _is_shape(sizes: object) -> bool:
    return isinstance(sizes, tuple | list) and all(isinstance(n, Integral | None) for n in sizes)


def _shape_and_dtype(name: str, declared: Any) -> tuple[Sequence[int | None], object]:
    if _is_shape(declared):
        return declared, np.float32
    if isinstance(declared, tuple | list) and len(declared) == 2 and _is_shape(declared[0]):
        return declared[0], declared[1]
    raise TypeError(
        f"input {name} must be declared by a shape such as (None, 384), or by (shape, dtype)"
    )


def call(
    name: str, inputs: Sequence[object], outputs: Sequence[object], **attributes: object
) -> None:
    """Runs a kernel exactly as the catalog declares it, on one thread.

    This reaches what the functions leave out, such as LayerNorm's mean and variance. None stands
    for an optional operand that is left out.
    """
    for operands in (inputs, outputs):
        if not isinstance(operands, tuple | list):
            raise TypeError(f"inputs and outputs must be lists, not {type(operands).__name__}")
    _core.call(name, list(inputs), list(outputs), to_attributes(attributes))
