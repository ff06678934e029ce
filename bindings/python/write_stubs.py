"""Writes the type stubs of the modules that a type checker cannot read.

usage: write_stubs.py FOLDER_THAT_HOLDS_THE_PACKAGE
"""

import inspect
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from nanobind.stubgen import StubGen


def declare(name: str, function: Callable[..., Any]) -> str:
    signature = inspect.signature(function)
    parameters = [each.replace(annotation=object) for each in signature.parameters.values()]
    typed = signature.replace(parameters=parameters, return_annotation=Any)
    return f'def {name}{typed}:\n    """{function.__doc__}"""\n'.replace("typing.", "")


def main() -> None:
    sys.path.insert(0, sys.argv[1])
    package = Path(sys.argv[1], "jitkern")

    core = import_module("jitkern._core")
    generator = StubGen(core)
    generator.put(core)
    # A slot has no signature of its own.
    call = "*args: object, **kwargs: object) -> object"
    (package / "_core.pyi").write_text(generator.get().replace("*args, **kwargs)", call))

    functions = import_module("jitkern._operators").FUNCTIONS
    header = f"from typing import Any\n\n__all__ = {sorted(functions)}\n"
    declarations = [declare(*item) for item in functions.items()]
    (package / "_operators.pyi").write_text("\n".join([header, *declarations]))


if __name__ == "__main__":
    main()
