"""A function for each graph operator and each kernel, made from the library's own tables."""

import re
from collections.abc import Iterator, Sequence
from inspect import Parameter, Signature
from typing import Any

import numpy as np

from jitkern import _core
from jitkern._apply import apply
from jitkern._function import Function

# The words of a kernel's name: LSTMCtHt is lstm_ct_ht, and VAdd is add.
_WORD = re.compile(
    r"RoPE|MatMul|AdamW|NCHW16C|[HA](?:Sum|Max)|[A-Z][a-z]+\d?|[A-Z]\d|[A-Z]+(?![a-z\d])"
)


def _snake_case(name: str) -> str:
    return "_".join(_WORD.findall(name.removeprefix("V"))).lower()


def _parameters(
    inputs: Sequence[_core.Operand], variadic: bool, defaults: dict[str, object]
) -> Iterator[Parameter]:
    kind = Parameter.POSITIONAL_OR_KEYWORD
    for operand in inputs[: len(inputs) - variadic]:
        yield Parameter(operand.name, kind, default=None if operand.optional else Parameter.empty)
    if variadic:
        yield Parameter(inputs[-1].name, Parameter.VAR_POSITIONAL)
    for name, default in defaults.items():
        yield Parameter(name, Parameter.KEYWORD_ONLY if variadic else kind, default=default)
    yield Parameter("out", Parameter.KEYWORD_ONLY, default=None)


def _define(
    name: str,
    summary: str,
    inputs: Sequence[_core.Operand],
    variadic: bool,
    defaults: dict[str, object],
) -> Function:
    signature = Signature(list(_parameters(inputs, variadic, defaults)))

    def operator(*args: object, **kwargs: object) -> Any:
        try:
            given = signature.bind(*args, **kwargs).arguments
        except TypeError as error:
            raise TypeError(f"{name}{signature}: {error}") from None
        operands = [given.pop(operand.name, None) for operand in inputs]
        if variadic:
            operands += operands.pop() or ()
        if variadic and len(args) == 1 and isinstance(args[0], tuple | list):
            operands = list(args[0])  # as NumPy's concat takes them
        while operands and operands[-1] is None:
            operands.pop()
        for place, operand in enumerate(inputs[: len(operands)]):
            if operands[place] is None and operand.name == "scale":  # left out before a bias
                operands[place] = np.ones((), getattr(operands[0], "dtype", None))
            elif operands[place] is None and operand.optional:
                operands[place] = 0
        return apply(name, operands, given)

    operator.__name__ = operator.__qualname__ = name
    operator.__doc__ = summary
    operator.__signature__ = signature  # type: ignore[attr-defined]
    return Function(operator)


def _define_all() -> dict[str, Function]:
    functions = {}
    for kernel in _core.kernels():
        name = _snake_case(kernel.name)
        defaults: dict[str, object] = {each.name: each.value for each in kernel.attributes}
        summary = f"{kernel.summary}\n\n{kernel.signature}"
        functions[name] = _define(name, summary, kernel.inputs, False, defaults)
    # As in the text of a graph, an operator hides the kernel of its name.
    for row in _core.operators():
        defaults = dict.fromkeys(row.attributes)
        functions[row.name] = _define(row.name, row.summary, row.inputs, row.variadic, defaults)
    return functions


FUNCTIONS = _define_all()
# _attention.py has a better one for arrays, which copies no slice of a cache.
FUNCTIONS.pop("attention", None)

globals().update(FUNCTIONS)
__all__ = sorted(FUNCTIONS)
